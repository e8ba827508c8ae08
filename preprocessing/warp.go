package preprocessing

import "math"

// matrix takes x, y to m[0]*x + m[1]*y + m[2], m[3]*x + m[4]*y + m[5].
type matrix [6]float64

var identity = scaleBy(1, 1)

func scaleBy(x, y float64) matrix { return matrix{x, 0, 0, 0, y, 0} }
func shiftBy(x, y float64) matrix { return matrix{1, 0, x, 0, 1, y} }

// times returns the matrix that applies n and then m.
func (m matrix) times(n matrix) matrix {
	return matrix{
		m[0]*n[0] + m[1]*n[3], m[0]*n[1] + m[1]*n[4], m[0]*n[2] + m[1]*n[5] + m[2],
		m[3]*n[0] + m[4]*n[3], m[3]*n[1] + m[4]*n[4], m[3]*n[2] + m[4]*n[5] + m[5],
	}
}

// warp samples an image bilinearly, as scipy.ndimage.affine_transform does for Keras.
type warp struct {
	matrix   matrix  // from a pixel of the result to its place in the source, both measured from the centre
	fillMode string  // what lies outside the source; "" is nearest
	cval     float64 // the level of the constant fill
}

// warpOne is a weight of 1. The four weights of a sample are integers that add up to it.
const warpOne = 1 << 14

// warpAxis says where one row of the result lies along one axis of the source. Pixel i is at
// start + i*step. If that is outside 0 to last, and the row folds, it is brought back by
// u = (position+lead) mod period; position = min(u, mirror-u) - lead.
type warpAxis struct {
	start, step                   float32
	last, lastCell                float32 // the last pixel, and the last that has one after it
	lead, period, inverse, mirror float32
}

// warpRow is all that a kernel needs for one row. The assembly reads it by field name.
type warpRow struct {
	x, y          warpAxis
	scale, offset [4]float32 // for each channel of the result; scale includes 1/warpOne
	stride        int32
	folds         bool
	blueFirst     bool
}

func newWarpAxis(size int, step float64, fillMode string) warpAxis {
	a := warpAxis{step: float32(step), last: float32(size - 1), lastCell: float32(max(0, size-2))}
	a.period, a.mirror = float32(max(1, size-1)), math.MaxFloat32 // SciPy's wrap joins the centres of the end pixels
	if fillMode == "reflect" {
		a.lead, a.period, a.mirror = 0.5, float32(2*size), float32(2*size)
	}
	a.inverse = 1 / a.period
	return a
}

// apply fills dst with the warped image, its channels reversed if blueFirst, and then mapped.
func (w warp) apply(dst []float32, p *Pixels, blueFirst bool, mapping levelMap) {
	if w.matrix == identity && !blueFirst {
		spread := mapping.spread(p.Channels)
		mapBytes(dst[:len(p.Data)], p.Data, &spread)
		return
	}
	centreX, centreY := float64(p.Width-1)/2, float64(p.Height-1)/2
	m := shiftBy(centreX, centreY).times(w.matrix).times(shiftBy(-centreX, -centreY))
	row := warpRow{
		x:         newWarpAxis(p.Width, m[0], w.fillMode),
		y:         newWarpAxis(p.Height, m[3], w.fillMode),
		stride:    int32(p.stride()),
		folds:     w.fillMode == "reflect" || w.fillMode == "wrap",
		blueFirst: blueFirst,
	}
	var constant [3]float32
	for c := range p.Channels {
		row.scale[c], row.offset[c] = float32(mapping.scale[c]/warpOne), float32(mapping.offset[c])
		constant[c] = float32(w.cval*mapping.scale[c] + mapping.offset[c])
	}
	for y := range p.Height {
		startX, startY := m[1]*float64(y)+m[2], m[4]*float64(y)+m[5]
		row.x.start, row.y.start = float32(startX), float32(startY)
		line := dst[y*p.stride():][:p.stride()]
		sampleRow(line, p, &row)
		if w.fillMode == "constant" {
			from, to := inside(0, p.Width, startX, m[0], p.Width)
			from, to = inside(from, to, startY, m[3], p.Height)
			fill(line[:from*p.Channels], constant[:p.Channels])
			fill(line[to*p.Channels:], constant[:p.Channels])
		}
	}
}

// inside narrows the pixels from, to of a row to those whose start + i*step lies within a side of
// the source.
func inside(from, to int, start, step float64, size int) (int, int) {
	const slack = 1e-9 // keeps a pixel that rounding has moved just past the edge
	enter, leave := (-slack-start)/step, (float64(size-1)+slack-start)/step
	if enter > leave {
		enter, leave = leave, enter
	}
	if !(enter < float64(to) && leave >= float64(from)) {
		return from, from
	}
	from = int(math.Ceil(max(enter, float64(from))))
	return from, max(from, int(min(leave+1, float64(to))))
}

// fill repeats one pixel over values.
func fill(values, pixel []float32) {
	for filled := copy(values, pixel); filled < len(values); {
		filled += copy(values[filled:], values[:filled])
	}
}

// locate returns the source pixel at or before pixel i of the row, and how far past it i lies.
// Conversions to float32 round each product as the assembly does.
func (a *warpAxis) locate(i float32, folds bool) (cell int, fraction float32) {
	position := float32(i*a.step) + a.start
	if folds && (position < 0 || position > a.last) {
		u := position + a.lead
		u -= float32(float32(math.Floor(float64(u*a.inverse))) * a.period)
		position = min(u, a.mirror-u) - a.lead
	}
	position = clip(position, 0, a.last)
	cell = int(clip(position, 0, a.lastCell))
	return cell, position - float32(cell)
}

func sampleRowPlain(dst []float32, p *Pixels, row *warpRow) {
	right, down := min(p.Width-1, 1)*p.Channels, min(p.Height-1, 1)*p.stride()
	for i := range p.Width {
		x, fractionX := row.x.locate(float32(i), row.folds)
		y, fractionY := row.y.locate(float32(i), row.folds)
		toRight, toBottom := int32(float32(fractionX*warpOne)+0.5), int32(float32(fractionY*warpOne)+0.5)
		bottomRight := (toRight*toBottom + warpOne/2) / warpOne
		topRight, bottomLeft := toRight-bottomRight, toBottom-bottomRight
		topLeft := warpOne - toBottom - topRight
		for c := range p.Channels {
			at := y*p.stride() + x*p.Channels + c
			if row.blueFirst {
				at += 2 - 2*c
			}
			sum := int32(p.Data[at])*topLeft + int32(p.Data[at+right])*topRight +
				int32(p.Data[at+down])*bottomLeft + int32(p.Data[at+down+right])*bottomRight
			dst[i*p.Channels+c] = float32(float32(sum)*row.scale[c]) + row.offset[c]
		}
	}
}
