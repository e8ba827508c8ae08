package kernels

import (
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// taskValues is about how many values a task takes where it does little with each.
const taskValues = 16384

// Part is Length values of each row of a tensor, from First on. Those of the zero Tensor are zeros.
type Part struct {
	Tensor
	First, Length int
}

// Join adds a tensor with so many rows for each image, each of which has the parts side by side.
func (p *Program) Join(rows int, parts ...Part) Tensor {
	var inputs []Tensor
	length := 0
	for _, part := range parts {
		inputs, length = append(inputs, part.Tensor), length+part.Length
	}
	return p.add(rows*length, inputs, func(c crew, values tensors, y []float32) job {
		return inGroups(c.images*rows, taskValues/length, func(_ *worker, from, to int) {
			column := from * length
			for _, part := range parts {
				if row := p.sizes[part.Tensor] / rows; row > 0 {
					copyRows(y[column:], length, values[part.Tensor][from*row+part.First:], row, to-from, part.Length)
				} else {
					for i := range to - from {
						clear(y[column+i*length:][:part.Length])
					}
				}
				column += part.Length
			}
		})
	})
}

// Sum adds the sum of two tensors of one size.
func (p *Program) Sum(a, b Tensor) Tensor {
	return p.add(p.sizes[a], []Tensor{a, b}, func(_ crew, values tensors, y []float32) job {
		return inGroups(len(y), taskValues, func(w *worker, from, to int) {
			const vectors = 8
			pixel, a, b := vectors*w.Lanes, values[a], values[b]
			if pixels, ones := (to-from)/pixel, w.filled(pixel, nil, 1); pixels > 0 {
				w.Blend(&simd.Blend{Dst: y[from:to], A: a[from:], B: b[from:], ScaleA: ones, ScaleB: ones, Shift: w.zeros(pixel),
					Pixels: pixels, Vectors: vectors, Pixel: pixel})
				from += pixels * pixel
			}
			for i := from; i < to; i++ {
				y[i] = a[i] + b[i]
			}
		})
	})
}

// Sigmoid adds that function of each value. It is slow, and meant for scores and for the gates of a squeeze and excitation.
func (p *Program) Sigmoid(x Tensor) Tensor {
	return p.add(p.sizes[x], []Tensor{x}, func(_ crew, values tensors, y []float32) job {
		return inGroups(len(y), 512, func(_ *worker, from, to int) {
			for i, value := range values[x][from:to] {
				y[from+i] = float32(1 / (1 + math.Exp(-float64(value))))
			}
		})
	})
}

// Softmax adds that function of each image's values. It is slow, and meant for scores.
func (p *Program) Softmax(x Tensor) Tensor {
	size := p.sizes[x]
	return p.add(size, []Tensor{x}, func(c crew, values tensors, y []float32) job {
		return inGroups(c.images, 512/size, func(_ *worker, from, to int) {
			for start := from * size; start < to*size; start += size {
				logits, shares, sum := values[x][start:][:size], y[start:][:size], 0.0
				largest := slices.Max(logits)
				for i, logit := range logits {
					shares[i] = float32(math.Exp(float64(logit - largest)))
					sum += float64(shares[i])
				}
				for i, share := range shares {
					shares[i] = float32(float64(share) / sum)
				}
			}
		})
	})
}

// Attend adds an attention.
func (p *Program) Attend(h Attention, query, key, value Tensor) Tensor {
	return p.add(h.Queries*h.Heads*h.ValueSize, []Tensor{query, key, value}, func(c crew, values tensors, y []float32) job {
		return p.team.attend(h, h.rows(Tokens{values[query], values[key], values[value]}), y, c.threads)
	})
}

// Windows is a pooling whose windows may overlap, and reach into padding that is smaller than they are.
type Windows struct {
	Input         Grid
	Size, Strides [2]int
	Pads          [2][2]int
	Max           bool // or else the mean
	Zeros         bool // the padding counts as zeros; otherwise it does not count
}

// Pool adds a pooling.
func (p *Program) Pool(windows Windows, x Tensor) Tensor {
	in := windows.Input
	out := (&Block{Input: in, Filters: in.Channels, Size: windows.Size, Strides: windows.Strides, Pads: windows.Pads}).unpooled()
	y := p.add(out.Size(), []Tensor{x}, func(c crew, values tensors, y []float32) job {
		row := out.Width * out.Channels
		return inGroups(c.images*out.Height, taskValues/(row*windows.Size[0]*windows.Size[1]), func(w *worker, from, to int) {
			for i := from; i < to; i++ {
				windows.poolRow(w, y[i*row:][:row], values[x][i/out.Height*in.Size():], i%out.Height)
			}
		})
	})
	p.steps[len(p.steps)-1].mean = !windows.Max && windows.Size == [2]int{in.Height, in.Width} && windows.Pads == [2][2]int{}
	return y
}

// inside returns the first pixel of a window along an axis that lies in the image, and how many do.
func (s Windows) inside(axis, window, length int) (first, count int) {
	start := window*s.Strides[axis] - s.Pads[axis][0]
	return max(0, start), min(length, start+s.Size[axis]) - max(0, start)
}

func (s Windows) poolRow(w *worker, y, image []float32, row int) {
	in, area := s.Input, s.Size[0]*s.Size[1]
	top, height := s.inside(0, row, in.Height)
	for column := 0; column*in.Channels < len(y); {
		left, width := s.inside(1, column, in.Width)
		g := simd.Gathering{Dst: y[column*in.Channels:], Src: image[in.offset(0, top, left):], Pixels: 1, Channels: in.Channels,
			Height: height, Width: width, SrcStep: s.Strides[1] * in.Channels, SrcRow: in.Width * in.Channels, Factor: 1, Max: s.Max}
		if width == s.Size[1] {
			g.Pixels += (in.Width - left - width) / s.Strides[1]
		}
		switch {
		case s.Max && (!s.Zeros || height*width == area):
			g.Start = -infinity
		case !s.Max && s.Zeros:
			g.Factor /= float32(area)
		case !s.Max:
			g.Factor /= float32(height * width)
		}
		w.Gather(&g)
		column += g.Pixels
	}
}
