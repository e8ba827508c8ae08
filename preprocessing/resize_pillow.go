package preprocessing

import "math"

func triangle(x float64) float64 { return max(0, 1-math.Abs(x)) }

func catmullRom(x float64) float64 {
	switch x = math.Abs(x); {
	case x < 1:
		return (1.5*x-2.5)*x*x + 1
	case x < 2:
		return (((x-5)*x+8)*x - 4) * -0.5
	}
	return 0
}

// pillowBits is the precision of Pillow's weights.
const pillowBits = 22

// window is the weights of the source pixels, from start on, that make one resized pixel. A weight
// of zero follows them in memory, so the assembly may take them in pairs.
type window struct {
	start   int
	weights []int32
}

// windows widens the filter when it reduces, which is what antialiases.
func (a axis) windows(support float64, filter func(float64) float64) []window {
	widening := max(1, a.ratio())
	support *= widening
	exact := make([]float64, 2*int(math.Ceil(support))+2)
	fixed := make([]int32, a.count*len(exact))
	windows := make([]window, a.count)
	for i := range windows {
		centre := (float64(a.first+i) + 0.5) * a.ratio()
		start, end := max(0, int(centre-support+0.5)), min(a.source, int(centre+support+0.5))
		total := 0.0
		for k := range end - start {
			exact[k] = filter((float64(start+k) - centre + 0.5) * (1 / widening))
			total += exact[k]
		}
		windows[i] = window{start, fixed[i*len(exact):][:end-start]}
		for k := range windows[i].weights {
			windows[i].weights[k] = int32(math.Round(exact[k] / total * (1 << pillowBits)))
		}
	}
	return windows
}

// pillowResizer resizes one side and then the other, rounding after each, in Pillow's order.
func pillowResizer(support float64, filter func(float64) float64) resizer {
	return func(p *Pixels, rows, columns axis) *Pixels {
		across, down := columns.windows(support, filter), rows.windows(support, filter)
		if rowsLost := rows.source - rows.scaled; rowsLost > max(0, 2*(columns.source-columns.scaled)) {
			return resampleAcross(resampleDown(p, down, 0), across, 0, rows.count)
		}
		top, last := down[0].start, down[len(down)-1]
		return resampleDown(resampleAcross(p, across, top, last.start+len(last.weights)), down, top)
	}
}

// resampleAcross resizes the rows from top up to bottom.
func resampleAcross(p *Pixels, windows []window, top, bottom int) *Pixels {
	resized := newPixels(bottom-top, len(windows), p.Channels)
	for y := range resized.Height {
		resampleRow(resized.row(y), p.Data[(top+y)*p.stride():], windows, p.Channels)
	}
	return resized
}

// resampleDown resizes the columns of an image of which p is the part from row top on.
func resampleDown(p *Pixels, windows []window, top int) *Pixels {
	resized := newPixels(len(windows), p.Width, p.Channels)
	for y, w := range windows {
		weighRows(resized.row(y), p.Data[(w.start-top)*p.stride():], p.stride(), w.weights)
	}
	return resized
}

const pillowHalf = 1 << (pillowBits - 1)

func resampleRowPlain(dst, src []uint8, windows []window, channels int) {
	for x, w := range windows {
		from := src[w.start*channels:]
		if channels == 1 {
			weighRowsPlain(dst[x:x+1], from, 1, w.weights)
			continue
		}
		var red, green, blue int32 = pillowHalf, pillowHalf, pillowHalf
		for k, weight := range w.weights {
			rgb := from[3*k : 3*k+3]
			red, green, blue = red+int32(rgb[0])*weight, green+int32(rgb[1])*weight, blue+int32(rgb[2])*weight
		}
		dst[3*x], dst[3*x+1], dst[3*x+2] = toLevel(red>>pillowBits), toLevel(green>>pillowBits), toLevel(blue>>pillowBits)
	}
}

// weighRowsPlain sets dst[i] to the weighted sum of src[i], src[i+stride] and so on.
func weighRowsPlain(dst, src []uint8, stride int, weights []int32) {
	for i := range dst {
		sum := int32(pillowHalf)
		for k, weight := range weights {
			sum += int32(src[i+k*stride]) * weight
		}
		dst[i] = toLevel(sum >> pillowBits)
	}
}
