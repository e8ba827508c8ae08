package preprocessing

import (
	"image"
	"math"

	"github.com/nfnt/resize"
)

// axis describes the resizing of one side: source pixels are scaled to scaled pixels, of which
// count are kept from first on.
type axis struct{ source, scaled, first, count int }

func wholeAxis(source, scaled int) axis { return axis{source, scaled, 0, scaled} }

func (a axis) ratio() float64 { return float64(a.source) / float64(a.scaled) }

// resizer returns new pixels of rows.count by columns.count.
type resizer func(p *Pixels, rows, columns axis) *Pixels

var resizers = map[string]resizer{
	"nearest":     resizeNearest,
	"bilinear":    pillowResizer(1, triangle),
	"bicubic":     pillowResizer(2, catmullRom),
	"tf_bilinear": resizeTensorFlowBilinear,
	"lanczos":     nfntResizer(resize.Lanczos3),
	"mitchell":    nfntResizer(resize.MitchellNetravali),
}

// resize returns new pixels of the target size.
func (r *Recipe) resize(p *Pixels) *Pixels {
	height, width := r.TargetSize[0], r.TargetSize[1]
	scale := resizers[r.Interpolation]
	if p.Height == height && p.Width == width && (r.CropFraction == 0 || r.CropFraction == 1) {
		return p.clone()
	}
	switch r.ResizeMode {
	case "crop":
		rows, columns := centreCrop(p, height, width, r.CropFraction)
		return scale(p, rows, columns)
	case "pad":
		rows, columns := fitInside(p, height, width)
		return padded(scale(p, rows, columns), height, width)
	}
	return scale(p, wholeAxis(p.Height, height), wholeAxis(p.Width, width))
}

// centreCrop scales an image to cover the target size over fraction, and keeps the middle. It rounds
// as torchvision's Resize and CenterCrop do.
func centreCrop(p *Pixels, height, width int, fraction float64) (rows, columns axis) {
	if fraction == 0 {
		fraction = 1
	}
	scaledHeight, scaledWidth := int(float64(height)/fraction), int(float64(width)/fraction)
	scaledHeight, scaledWidth = max(scaledHeight, scaledWidth*p.Height/p.Width), max(scaledWidth, scaledHeight*p.Width/p.Height)
	middle := func(source, scaled, count int) axis {
		return axis{source, scaled, int(math.RoundToEven(float64(scaled-count) / 2)), count}
	}
	return middle(p.Height, scaledHeight, height), middle(p.Width, scaledWidth, width)
}

// fitInside scales an image to the largest size of its own shape that height and width hold.
func fitInside(p *Pixels, height, width int) (rows, columns axis) {
	return wholeAxis(p.Height, max(1, min(height, width*p.Height/p.Width))),
		wholeAxis(p.Width, max(1, min(width, height*p.Width/p.Height)))
}

// padded puts p in the middle of a black image.
func padded(p *Pixels, height, width int) *Pixels {
	canvas := newPixels(height, width, p.Channels)
	top, left := (height-p.Height)/2, (width-p.Width)/2
	for y := range p.Height {
		copy(canvas.row(top + y)[left*p.Channels:], p.row(y))
	}
	return canvas
}

// Thumbnail returns a smoothly reduced copy of p with no side above longestSide, or p itself if it
// is that small already.
func Thumbnail(p *Pixels, longestSide int) *Pixels {
	if max(p.Height, p.Width) <= longestSide {
		return p
	}
	rows, columns := fitInside(p, longestSide, longestSide)
	// nfnt/resize is slow on a whole photo, so the vector code does most of the reduction.
	if near := longestSide * 5 / 4; max(p.Height, p.Width) > near {
		nearRows, nearColumns := fitInside(p, near, near)
		p = resizers["bilinear"](p, nearRows, nearColumns)
	}
	return nfntResizer(resize.Bilinear)(p, wholeAxis(p.Height, rows.count), wholeAxis(p.Width, columns.count))
}

// nearestSources returns the source pixel of each kept one. Pillow adds up the steps, and a product
// would round differently.
func (a axis) nearestSources(unit int) []int {
	sources := make([]int, a.count)
	step := a.ratio()
	position := step / 2
	for range a.first {
		position += step
	}
	for i := range sources {
		sources[i] = min(int(position), a.source-1) * unit
		position += step
	}
	return sources
}

func resizeNearest(p *Pixels, rows, columns axis) *Pixels {
	resized := new(Pixels)
	orientation(0).view(p).pick(resized, rows, columns)
	return resized
}

// pick sets dst to the nearest pixels of the view.
func (v view) pick(dst *Pixels, rows, columns axis) {
	const strip = 256 // columns at a time: where they are stored as rows, these stay in the cache
	dst.reshape(rows.count, columns.count, v.stored.Channels)
	across, down := columns.nearestSources(v.right), rows.nearestSources(v.down)
	for left := 0; left < len(across); left += strip {
		offsets := across[left:min(left+strip, len(across))]
		for y, rowStart := range down {
			pickPixels(dst.row(y)[left*dst.Channels:], v.stored, v.first+rowStart, offsets)
		}
	}
}

// pickPixels starts dst with the pixels that start at p.Data[base+offset].
func pickPixels(dst []uint8, p *Pixels, base int, offsets []int) {
	data := p.Data
	if p.Channels == 1 {
		for i, offset := range offsets {
			dst[i] = data[base+offset]
		}
		return
	}
	for i, offset := range offsets {
		from := base + offset
		if i+1 < len(offsets) && from+4 <= len(data) { // four bytes are one move; the next pixel covers the last
			*(*[4]uint8)(dst[3*i : 3*i+4]) = [4]uint8(data[from : from+4])
		} else {
			*(*[3]uint8)(dst[3*i:]) = [3]uint8(data[from:])
		}
	}
}

// between returns the two source pixels around kept pixel i, and the share of the second.
func (a axis) between(i int) (before, after int, share float32) {
	position := float32((float32(a.first+i)+0.5)*(float32(a.source)/float32(a.scaled))) - 0.5
	floor := math.Floor(float64(position))
	return min(max(int(floor), 0), a.source-1), min(int(floor)+1, a.source-1), position - float32(floor)
}

// resizeTensorFlowBilinear is tf.image.resize, which does not antialias, rounded to whole levels.
func resizeTensorFlowBilinear(p *Pixels, rows, columns axis) *Pixels {
	type pair struct {
		left, right int
		share       float32
	}
	pairs := make([]pair, 0, columns.count*p.Channels)
	for x := range columns.count {
		left, right, share := columns.between(x)
		for c := range p.Channels {
			pairs = append(pairs, pair{left*p.Channels + c, right*p.Channels + c, share})
		}
	}
	resized := newPixels(rows.count, columns.count, p.Channels)
	for y := range rows.count {
		above, below, share := rows.between(y)
		top, bottom, to := p.row(above), p.row(below), resized.row(y)
		for i, x := range pairs {
			upper := mix(levels[top[x.left]], levels[top[x.right]], x.share)
			lower := mix(levels[bottom[x.left]], levels[bottom[x.right]], x.share)
			to[i] = uint8(mix(upper, lower, share) + 0.5)
		}
	}
	return resized
}

// levels converts a byte faster than the processor's own instruction.
var levels = func() (table [256]float32) {
	for i := range table {
		table[i] = float32(i)
	}
	return table
}()

// mix rounds its product, so that no processor fuses it and gives another result.
func mix(a, b, shareOfB float32) float32 { return a + float32((b-a)*shareOfB) }

// nfntResizer crops before it resizes, to whole source pixels.
func nfntResizer(filter resize.InterpolationFunction) resizer {
	span := func(a axis) (from, to int) {
		return a.first * a.source / a.scaled, ((a.first+a.count)*a.source + a.scaled - 1) / a.scaled
	}
	return func(p *Pixels, rows, columns axis) *Pixels {
		top, bottom := span(rows)
		left, right := span(columns)
		resized := resize.Resize(uint(columns.count), uint(rows.count), p.imageOf(image.Rect(left, top, right, bottom)), filter)
		return opaquePixels(resized)
	}
}
