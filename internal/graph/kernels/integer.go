package kernels

import (
	"math"
	"unsafe"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// Integers makes the convolution of a block one of whole numbers, with exact sums. An input of channel c is
// multiplied by Factors[c], rounded, and limited to the range from -Zeros[c] to 255 - Zeros[c]. The block must
// be forward only, neither depthwise nor woven, and without pooling; it may have an addend.
type Integers struct {
	Factors []float32
	Zeros   []uint8
	// Kernels have their filters side by side, and [FitIntegers] holds for each. The block's weights have no kernel.
	Kernels [][]int8
}

// LeastIntegers is the fewest channels, and the fewest filters, of a block with [Integers].
const LeastIntegers = simd.IntegerGroup

// IntegerLoads returns, for each filter of a kernel, the share that it takes of what an integer product can add
// up without overflow. The kernel's rows are its taps times its channels.
func IntegerLoads[T int8 | float32](kernel []T, channels, filters int) []float32 {
	loads, sums := make([]float32, filters), make([]float32, 4*filters)
	for row := range len(kernel) / filters {
		channel := row % channels
		half := sums[channel/2%2*2*filters:]
		totals, magnitudes := half[:filters], half[filters:][:filters]
		for i, weight := range kernel[row*filters:][:filters] {
			totals[i] += float32(weight)
			magnitudes[i] += magnitude(float32(weight))
		}
		if (channel+1)%simd.IntegerGroup == 0 || channel+1 == channels {
			for i := range loads { // the larger of the positive and the negative sum is half of these
				loads[i] = max(loads[i], max(magnitude(sums[i])+sums[filters+i], magnitude(sums[2*filters+i])+sums[3*filters+i])/(2*simd.GroupLimit))
			}
			clear(sums)
		}
	}
	return loads
}

func magnitude(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// FitIntegers reports whether a kernel can be one of the [Integers] of a block.
func FitIntegers(kernel []int8, channels, filters int) bool {
	groups := len(kernel) / (channels * filters) * ceilDiv(channels, simd.IntegerGroup)
	if channels < LeastIntegers || filters < LeastIntegers || groups > math.MaxInt32/(2*math.MaxInt16) {
		return false
	}
	for _, load := range IntegerLoads(kernel, channels, filters) {
		if load > 1 {
			return false
		}
	}
	return true
}

// integerMatrix is the kernels of [Integers] in panels, as [simd.IntegerProduct] reads them. The channels of each
// tap are filled up to whole groups.
type integerMatrix struct {
	layout       matrix // for the filters of each panel
	set          simd.Set
	data         []int8
	pixel, depth int // the bytes of a pixel's levels, and of those under the whole kernel
	zeros        []int16
	blank        []uint8 // the levels of a pixel of zeros
	blankSums    []int32 // what each filter gives for those
}

// bytesOf takes n bytes from an arena.
func bytesOf[T int8 | uint8](a *arena, n int) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(a.take(ceilDiv(n, 4))))), n)
}

func (m *integerMatrix) at(panel int) []int8 {
	size := m.layout.width * m.depth
	return m.data[panel*size:][:size]
}

func (t *Team) packIntegers(b *Block) *integerMatrix {
	set, channels, taps := t.set.ForIntegers(), b.Input.Channels, b.Size[0]*b.Size[1]
	m := &integerMatrix{set: set, layout: matrix{Block: b, lanes: set.Lanes, width: min(set.PanelWidth(), b.Filters/set.Lanes*set.Lanes)},
		pixel: roundUp(channels, simd.IntegerGroup), blankSums: make([]int32, b.Filters)}
	m.depth, m.blank = taps*m.pixel, make([]uint8, m.pixel)
	m.data = bytesOf[int8](&t.shared, m.layout.panels()*m.layout.width*m.depth)
	copy(m.blank, b.Integers.Zeros)
	for _, zero := range b.Integers.Zeros {
		m.zeros = append(m.zeros, int16(zero))
	}
	t.run(job{m.layout.panels(), func(_ *worker, panel int) {
		first, width := m.layout.span(panel)
		piece, start, sums := m.at(panel), 0, make([]int32, width)
		clear(piece)
		for _, kernel := range b.Integers.Kernels {
			filters := len(kernel) / (taps * channels)
			left, right := max(first, start), min(first+width, start+filters)
			for row := 0; left < right && row < taps*channels; row++ {
				term, zero := row/channels*m.pixel+row%channels, int32(m.blank[row%channels])
				into := piece[(term/4*width+left-first)*4+term%4:]
				for i, weight := range kernel[row*filters+left-start:][:right-left] {
					into[4*i] = weight
					sums[left-first+i] += zero * int32(weight)
				}
			}
			start += filters
		}
		copy(m.blankSums[panel*m.layout.width:], sums[panel*m.layout.width-first:])
	}})
	return m
}

// A task takes at most so many pixels, and so many bytes of their levels, which stay in the second-level cache.
const integerRows, integerBytes = 144, 240 << 10

// integers returns the pass of a block with [Integers]. A pixel's result does not depend on how they are shared out.
func (t *Team) integers(b *Block, weights Weights) pass {
	m := t.packIntegers(b)
	panels := m.layout.panels()
	scale, shift := t.shared.filled(b.Filters, weights.Scale, 1), t.shared.filled(b.Filters, weights.Shift, 0)
	for i, sum := range m.blankSums {
		shift[i] = float32(float64(shift[i]) - float64(sum)*float64(scale[i]))
	}
	return func(a Activations) job {
		pixels, workers := len(a.Y)/b.Filters, t.sharing(a)
		bands, groups := ceilDiv(pixels, min(integerRows, max(24, integerBytes/m.depth))), 1
		if pixels >= 48*workers {
			bands = roundUp(bands, workers)
		} else if !m.layout.overlaps() { // or two tasks would write the repeated filters
			groups = min(panels, ceilDiv(workers, bands))
		}
		return job{bands * groups, func(w *worker, task int) {
			band, group := task/groups, task%groups
			from, to := band*pixels/bands, (band+1)*pixels/bands
			p := simd.IntegerProduct{Rows: to - from, CRow: b.Filters, Low: b.Low, High: b.High,
				Levels: m.windows(w, b, a.X, from, to), LevelRow: m.depth, Groups: m.depth / simd.IntegerGroup}
			for panel := group * panels / groups; panel < (group+1)*panels/groups; panel++ {
				first, width := m.layout.span(panel)
				p.Weights, p.Next, p.Vectors = m.at(panel), m.at((panel+1)%panels), width/m.set.Lanes
				if p.C, p.Scale, p.Shift = a.Y[from*b.Filters+first:], scale[first:], shift[first:]; len(a.Addend) > 0 {
					p.Addend = a.Addend[from*b.Filters+first:]
				}
				m.set.MultiplyIntegers(&p)
				for column := 0; b.Curve != 0 && column < width; column += m.set.Lanes {
					m.set.Activate(&simd.Activation{Values: p.C[column:], Rows: p.Rows, Row: p.CRow, Curve: b.Curve})
				}
			}
		}}
	}
}
