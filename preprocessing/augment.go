package preprocessing

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// Augmenter varies training images at random. What it draws for an image depends on the seed, the
// epoch and the image's index alone. It is safe for concurrent use, and a nil Augmenter changes nothing.
type Augmenter struct {
	settings config.Augment
	seed     int64
	retouch  bool // whether anything follows the warp
}

// NewAugmenter checks an augment section. It returns nil if the section changes no image.
func NewAugmenter(settings config.Augment, seed int64) (*Augmenter, error) {
	s, err := schema.Checked(settings, "augment")
	if err != nil {
		return nil, err
	}
	if s.AlternateFlips && !s.HorizontalFlip {
		return nil, schema.Errorf("augment.alternate_flips", "needs horizontal_flip: true")
	}
	varies := func(f config.Factors) bool { return !f.IsZero() && f != config.Factors{1, 1} }
	moves := func(s config.Shift) bool { return s.Range > 0 || len(s.Choices) > 0 }
	warps := s.RotationRange > 0 || moves(s.WidthShiftRange) || moves(s.HeightShiftRange) || s.ShearRange > 0 ||
		varies(s.ZoomRange) || s.HorizontalFlip || s.VerticalFlip || s.RandomResizedCrop != nil
	retouch := s.ChannelShiftRange > 0 || varies(s.BrightnessRange) || varies(s.ContrastRange) || varies(s.SaturationRange) ||
		s.HueRange > 0 || s.GaussianNoise > 0 || s.PaddedCrop > 0 || s.Cutout > 0
	if !warps && !retouch && s.MixUp == 0 {
		return nil, nil
	}
	return &Augmenter{s, seed, retouch}, nil
}

// Apply augments a prepared image and normalizes it into dst. Both have the recipe's shape.
func (a *Augmenter) Apply(dst []float32, prepared *Pixels, r *Recipe, epoch, index int) {
	if a == nil {
		r.Normalize(dst, prepared)
		return
	}
	geometry := newDraws(a.seed, epoch, index, forGeometry)
	w := warp{a.drawMatrix(&geometry, epoch, index, prepared.Height, prepared.Width), a.settings.FillMode, a.settings.Cval}
	if !a.retouch {
		r.scaling.render(dst, prepared, w)
		return
	}
	w.apply(dst, prepared, r.scaling.blueFirst, unchanged)
	c := canvas{prepared.Height, prepared.Width, prepared.Channels, dst[:len(prepared.Data)]}
	colors, masks := newDraws(a.seed, epoch, index, forColor), newDraws(a.seed, epoch, index, forMasks)
	a.recolor(c, &colors, r.scaling.blueFirst)
	a.mask(c, &masks)
	r.scaling.finish(c.values, c.channels)
}

// motion holds the parameters of Keras' apply_affine_transform.
type motion struct {
	rotation, shear float64 // degrees
	shiftX, shiftY  float64 // pixels
	zoomX, zoomY    float64
}

func (m motion) matrix() matrix {
	sin, cos := math.Sincos(m.rotation * math.Pi / 180)
	shearSin, shearCos := math.Sincos(m.shear * math.Pi / 180)
	return matrix{cos, -sin, 0, sin, cos, 0}.times(shiftBy(m.shiftX, m.shiftY)).
		times(matrix{1, -shearSin, 0, 0, shearCos, 0}).times(scaleBy(m.zoomX, m.zoomY))
}

// drawMatrix crops, then moves, then flips.
func (a *Augmenter) drawMatrix(d *draws, epoch, index, height, width int) matrix {
	s := &a.settings
	m := motion{
		rotation: d.within(s.RotationRange), shear: d.within(s.ShearRange),
		shiftX: d.shift(s.WidthShiftRange, width), shiftY: d.shift(s.HeightShiftRange, height),
		zoomX: d.factor(s.ZoomRange), zoomY: d.factor(s.ZoomRange),
	}.matrix()
	if s.AlternateFlips {
		first := newDraws(a.seed, 0, index, forFirstFlip)
		m = m.times(scaleBy(first.sign()*float64(1-2*(epoch%2)), 1))
	} else if s.HorizontalFlip {
		m = m.times(scaleBy(d.sign(), 1))
	}
	if s.VerticalFlip {
		m = m.times(scaleBy(1, d.sign()))
	}
	if s.RandomResizedCrop != nil {
		m = drawCrop(d, s.RandomResizedCrop, height, width).times(m)
	}
	return m
}

// drawCrop keeps the whole image if ten tries find no part that fits.
func drawCrop(d *draws, crop *config.ResizedCrop, height, width int) matrix {
	for range 10 {
		area := d.between(crop.Scale[0], crop.Scale[1])
		ratio := math.Exp(d.between(math.Log(crop.Ratio[0]), math.Log(crop.Ratio[1])))
		across, down := math.Sqrt(area*ratio), math.Sqrt(area/ratio)
		if across <= 1 && down <= 1 {
			return shiftBy(d.within((1-across)*float64(width)/2), d.within((1-down)*float64(height)/2)).times(scaleBy(across, down))
		}
	}
	return identity
}

// MixUp returns which other image of the count to blend with the one at index, and the share that
// the one at index keeps of both pixels and target. A share of 1 is no blend; it is never below half,
// so every image leads one sample of each epoch.
func (a *Augmenter) MixUp(epoch, index, count int) (partner int, share float32) {
	if a == nil || a.settings.MixUp == 0 || count < 2 {
		return index, 1
	}
	d := newDraws(a.seed, epoch, index, forMixUp)
	partner = (index + 1 + d.below(count-1)) % count
	return partner, float32(1 - mathext.InvRegIncBeta(a.settings.MixUp, a.settings.MixUp, d.unit()/2))
}
