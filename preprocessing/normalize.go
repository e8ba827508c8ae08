package preprocessing

import (
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
)

// stdEpsilon is what Keras adds to a measured standard deviation before it divides by it.
const stdEpsilon = 1e-6

// scaling is a recipe's normalizing, in Keras' order.
type scaling struct {
	blueFirst    bool
	fixed        levelMap // preprocess_input, then rescale
	centerSample bool
	scaleSample  bool
	featurewise  levelMap
}

func newScaling(settings config.Preprocess, channels int) (scaling, error) {
	s := scaling{
		fixed:        unchanged,
		centerSample: settings.SamplewiseCenter || settings.SamplewiseStdNormalization,
		scaleSample:  settings.SamplewiseStdNormalization,
		featurewise:  standardizing(settings.Mean, settings.Std),
	}
	needsColor := false
	switch applications.PreprocessModes()[settings.PreprocessInput] {
	case "caffe":
		s.fixed, s.blueFirst, needsColor = standardizing([]float64{103.939, 116.779, 123.68}, nil), true, true
	case "torch":
		s.fixed = uniformMap(1.0/255, 0).then(standardizing([]float64{0.485, 0.456, 0.406}, []float64{0.229, 0.224, 0.225}))
		needsColor = true
	case "tf":
		s.fixed = uniformMap(1/127.5, -1)
	}
	if needsColor && channels == 1 {
		return s, schema.Errorf("preprocess.preprocess_input", "%s needs `color_mode: rgb`, got grayscale", settings.PreprocessInput)
	}
	if settings.Rescale != 0 {
		s.fixed = s.fixed.then(uniformMap(settings.Rescale, 0))
	}
	for i, values := range [][]float64{settings.Mean, settings.Std} {
		if len(values) > 1 && len(values) != channels {
			return s, schema.Errorf([]string{"preprocess.mean", "preprocess.std"}[i],
				"must be one value, or one for each channel (%s has %d), got %d values", settings.ColorMode, channels, len(values))
		}
	}
	return s, nil
}

// finish normalizes levels from 0 to 255 that are in the model's channel order already.
func (s *scaling) finish(values []float32, channels int) {
	m := s.fixed
	if s.centerSample {
		m = m.then(s.samplewise(measure(values, channels).after(m)))
	}
	m.then(s.featurewise).apply(values, channels, -math.MaxFloat32, math.MaxFloat32)
}

func (s *scaling) samplewise(image moments) levelMap {
	mean, std := image.pooled()
	if s.scaleSample {
		return standardizing([]float64{mean}, []float64{std + stdEpsilon})
	}
	return uniformMap(1, -mean)
}

// Normalize fills dst with the model's input for a prepared image. Both have the recipe's shape.
func (r *Recipe) Normalize(dst []float32, prepared *Pixels) {
	r.scaling.render(dst, prepared, warp{matrix: identity})
}

// PixelScaling returns [Recipe.Normalize] as ops for a graph. It is nil for a sample-wise recipe.
func (r *Recipe) PixelScaling() *tf.PixelScaling {
	if r.scaling.centerSample {
		return nil
	}
	spread := r.scaling.fixed.then(r.scaling.featurewise).spread(r.channels())
	return &tf.PixelScaling{Reversed: r.scaling.blueFirst, Scale: spread.scale[:r.channels()], Offset: spread.offset[:r.channels()]}
}

// Unscaled returns the recipe without its normalizing: it gives levels from 0 to 255, in RGB order.
func (r *Recipe) Unscaled() *Recipe {
	unscaled := *r
	unscaled.scaling = scaling{fixed: unchanged, featurewise: unchanged}
	return &unscaled
}

// render warps and normalizes, in one pass where no statistic of the image is needed.
func (s *scaling) render(dst []float32, p *Pixels, w warp) {
	if !s.centerSample {
		w.apply(dst, p, s.blueFirst, s.fixed.then(s.featurewise))
		return
	}
	w.apply(dst, p, s.blueFirst, unchanged)
	s.finish(dst[:len(p.Data)], p.Channels)
}

// As in Keras, featurewise_std_normalization implies featurewise_center.
func (r *Recipe) needsMean() bool { return len(r.Mean) == 0 && (r.FeaturewiseCenter || r.needsStd()) }
func (r *Recipe) needsStd() bool  { return len(r.Std) == 0 && r.FeaturewiseStdNormalization }

// NeedsFit reports whether feature-wise statistics are asked for and not yet known.
func (r *Recipe) NeedsFit() bool { return r.needsMean() || r.needsStd() }

// Statistics are the mean and the variance of each channel over Count pixels.
type Statistics struct {
	Count          float64
	Mean, Variance [3]float64
}

// Fit returns a recipe whose missing Mean and Std are those of the prepared training images, as the
// earlier steps of normalizing leave them. It keeps no image.
func (r *Recipe) Fit(prepared iter.Seq2[*Pixels, error]) (*Recipe, error) {
	if !r.NeedsFit() {
		return r, nil
	}
	statistics, err := r.Measure(prepared)
	if err != nil {
		return nil, err
	}
	return r.FitTo(statistics)
}

// Measure is the first half of [Recipe.Fit], for some of the training images.
func (r *Recipe) Measure(prepared iter.Seq2[*Pixels, error]) (Statistics, error) {
	shape := r.Shape()
	values := make([]float32, shape[0]*shape[1]*shape[2])
	all := moments{channels: shape[2]}
	for p, err := range prepared {
		if err != nil {
			return Statistics{}, err
		}
		if p.check() != nil || [3]int{p.Height, p.Width, p.Channels} != shape {
			return Statistics{}, fmt.Errorf("fitting takes prepared images, of shape %v", shape)
		}
		warp{matrix: identity}.apply(values, p, r.scaling.blueFirst, unchanged)
		image := measure(values, p.Channels).after(r.scaling.fixed)
		if r.scaling.centerSample {
			image = image.after(r.scaling.samplewise(image))
		}
		all.add(image)
	}
	return Statistics{all.count, all.mean, all.variance}, nil
}

// FitTo is the second half of [Recipe.Fit], for parts that together cover the training images.
func (r *Recipe) FitTo(parts ...Statistics) (*Recipe, error) {
	all := moments{channels: r.channels()}
	for _, part := range parts {
		if part.Count > 0 {
			all.add(moments{count: part.Count, mean: part.Mean, variance: part.Variance})
		}
	}
	if all.count == 0 {
		return nil, errors.New("feature-wise normalization needs at least one training image, got none")
	}
	settings := r.Preprocess
	for c := range all.channels {
		if r.needsMean() {
			settings.Mean = append(settings.Mean, all.mean[c])
		}
		if r.needsStd() {
			settings.Std = append(settings.Std, math.Sqrt(all.variance[c])+stdEpsilon)
		}
	}
	return NewRecipe(settings)
}
