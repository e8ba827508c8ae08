package kernels

import (
	"math"
	"slices"
)

// reference computes a block from its definition, in float64.
type reference struct {
	*Block
	count int
}

// taps calls visit for each product of the convolution, with the indices of its two factors and its sum.
func (r reference) taps(visit func(x, kernel, z int)) {
	in, out := r.Input, r.unpooled()
	for z := range r.count * out.Size() {
		if r.Filters == 0 {
			visit(z, -1, z)
			continue
		}
		filter, pixel := z%out.Channels, z/out.Channels
		for tap := range r.Size[0] * r.Size[1] {
			y := pixel/out.Width%out.Height*r.Strides[0] + tap/r.Size[1] - r.Pads[0][0]
			x := pixel%out.Width*r.Strides[1] + tap%r.Size[1] - r.Pads[1][0]
			start := in.offset(z/out.Size(), y, x)
			switch {
			case y < 0 || y >= in.Height || x < 0 || x >= in.Width:
			case r.Depthwise:
				visit(start+filter, tap*r.Filters+filter, z)
			default:
				for c := range in.Channels {
					visit(start+c, (tap*in.Channels+c)*r.Filters+filter, z)
				}
			}
		}
	}
}

func valueOr(values []float32, index int, otherwise float64) float64 {
	if values == nil {
		return otherwise
	}
	return float64(values[index])
}

// unlimited returns the values before the limit.
func (r reference) unlimited(x []float32, weights Weights, addend []float32) []float64 {
	out := r.unpooled()
	z := make([]float64, r.count*out.Size())
	r.taps(func(i, k, o int) { z[o] += float64(x[i]) * valueOr(weights.Kernel, k, 1) })
	for i := range z {
		z[i] = z[i]*valueOr(weights.Scale, i%out.Channels, 1) + valueOr(weights.Shift, i%out.Channels, 0) + valueOr(addend, i, 0)
	}
	return z
}

// window returns the indices of the unpooled values of an output.
func (r reference) window(output int, places []int) []int {
	in, out := r.unpooled(), r.Output()
	pixel := output / out.Channels
	for place := range r.Pool * r.Pool {
		y, x := pixel/out.Width%out.Height*r.Pool+place/r.Pool, pixel%out.Width*r.Pool+place%r.Pool
		places = append(places, in.offset(output/out.Size(), y, x)+output%out.Channels)
	}
	return places
}

// finish returns the outputs and the gradient of z. Where a value is within margin of a limit or of
// a window's maximum, rounding decides the route, so dy is set to zero there.
func (r reference) finish(z []float64, dy []float32, margin float64) (y []float32, dz []float64) {
	y, dz = make([]float32, len(dy)), make([]float64, len(z))
	low, high := float64(r.Low), float64(r.High)
	var places []int
	for o := range y {
		places = r.window(o, places[:0])
		best := places[0]
		for _, i := range places {
			if z[i] > z[best] || math.IsNaN(z[i]) {
				best = i
			}
		}
		for _, i := range places {
			if math.Abs(z[i]-low) < margin || math.Abs(z[i]-high) < margin || (i != best && z[best]-z[i] < margin) {
				dy[o] = 0
			}
		}
		if !r.Average {
			places = append(places[:0], best)
		}
		for _, i := range places {
			y[o] += float32(min(max(z[i], low), high) / float64(len(places)))
			if z[i] > low && z[i] < high {
				dz[i] = float64(dy[o]) / float64(len(places))
			}
		}
		y[o] = float32(r.Curve.At(float64(y[o])))
	}
	return y, dz
}

func (r reference) backward(x, kernel []float32, dz []float64) (dx, dKernel, dShift []float32) {
	input, weights, shift := make([]float64, len(x)), make([]float64, len(kernel)), make([]float64, r.Output().Channels)
	r.taps(func(i, k, o int) {
		if input[i] += dz[o] * valueOr(kernel, k, 1); k >= 0 {
			weights[k] += dz[o] * float64(x[i])
		}
	})
	for i, value := range dz {
		shift[i%len(shift)] += value
	}
	return narrow(input), narrow(weights), narrow(shift)
}

func narrow(values []float64) []float32 {
	narrowed := make([]float32, len(values))
	for i, value := range values {
		narrowed[i] = float32(value)
	}
	return narrowed
}

func widenAll(lists [][]float32) [][]float64 {
	wide := make([][]float64, len(lists))
	for i, list := range lists {
		for _, value := range list {
			wide[i] = append(wide[i], float64(value))
		}
	}
	return wide
}

// layerNormalized returns a layer normalization from its definition.
func layerNormalized(n LayerNorm, x, gamma, beta []float64) (y []float64) {
	for row := range slices.Chunk(x, len(gamma)) {
		var mean, square float64
		for _, value := range row {
			mean, square = mean+value/float64(len(row)), square+value*value/float64(len(row))
		}
		for c, value := range row {
			y = append(y, (value-mean)/math.Sqrt(square-mean*mean+float64(n.Epsilon))*gamma[c]+beta[c])
		}
	}
	return y
}

// attended returns an attention from its definition.
func attended(h Attention, queries, keys, values []float64) []float64 {
	y, scores := make([]float64, len(queries)/h.KeySize*h.ValueSize), make([]float64, h.Keys)
	for query := range len(queries) / h.KeySize {
		image, head := query/h.Heads/h.Queries, query%h.Heads
		at := func(key int) int { return (image*h.Keys+key)*h.Heads + head }
		clear(scores)
		for key := range scores {
			for k := range h.KeySize {
				scores[key] += queries[query*h.KeySize+k] * keys[at(key)*h.KeySize+k] / math.Sqrt(float64(h.KeySize))
			}
		}
		largest, total := slices.Max(scores), 0.0
		for key, score := range scores {
			scores[key] = math.Exp(score - largest)
			total += scores[key]
		}
		for key, term := range scores {
			for k := range h.ValueSize {
				y[query*h.ValueSize+k] += term / total * values[at(key)*h.ValueSize+k]
			}
		}
	}
	return y
}
