package kernels

import (
	"math/bits"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// Gradients are the data of a backward pass over a batch.
type Gradients struct {
	X, Kernel []float32 // as in the forward pass
	Routes    []byte    // from the forward pass
	DY        []float32
	Addend    []float32 // if not nil, a layer normalization adds it to DX
	// The results. DX may be nil, and so may DKernel and DShift together.
	DX, DKernel, DShift []float32
}

// Backward computes the gradients of a block without a scale.
func (t *Team) Backward(b *Block, g Gradients) {
	t.exclusively(func() {
		b := b.forBatch(len(g.DY) / b.Output().Size())
		var setup, input, weights, total job
		switch {
		case b.LayerNorm != nil:
			weights, total = t.layerNormGradients(b, g)
		case b.Curve != 0:
			input = curveGradient(b.Curve, g)
		default:
			if g.DX != nil {
				setup, input = t.inputGradient(b, g)
			}
			if g.DKernel != nil {
				weights, total = t.weightGradients(b, images{b.Input, g.X}, newGradients(b, g.DY, g.Routes), g.DKernel, g.DShift)
			}
		}
		t.run(setup)
		t.run(weights, input)
		t.run(total)
	})
}

// inputGradient convolves the gradients with the reversed kernel.
func (t *Team) inputGradient(b *Block, g Gradients) (setup, convolve job) {
	dz := newGradients(b, g.DY, g.Routes)
	var from source = dz
	if b.Strides != [2]int{1, 1} {
		from = dilated{dz, b.Strides}
	}
	reverse := b.reversed()
	end := t.newSink(&reverse, Weights{})
	end.output.data = g.DX
	setup, method := t.method(&reverse, kernel{g.Kernel, true}, dz.output.count())
	return setup, method(from, dz.output.count(), &end)
}

// reversed returns the block that gives the gradient of this one's input, from that of its unpooled values
// with zeros between the strides. Its source is zero wherever it is not defined, so any size serves for its input.
func (b *Block) reversed() Block {
	reverse := NewBlock(Grid{b.Input.Height, b.Input.Width, b.Output().Channels})
	if b.Filters > 0 {
		reverse.Filters, reverse.Size, reverse.Woven = b.Input.Channels, b.Size, b.Woven
		for axis, pads := range b.Pads {
			reverse.Pads[axis] = [2]int{b.Size[axis] - 1 - pads[0], pads[0]}
		}
	}
	return reverse
}

// kernelGradient is a method for the gradient of a kernel.
type kernelGradient struct {
	tiling
	// sum writes the gradient over some patches, for the filters that dz stages, into a matrix with
	// a row for each tap and channel.
	sum func(w *worker, x source, dz gradients, from, to int, sums view)
}

// weightGradients returns a job that sums over parts of the batch, and one that adds up the parts.
func (t *Team) weightGradients(b *Block, x source, dz gradients, dKernel, dShift []float32) (parts, total job) {
	count, used := dz.output.count(), b.used()
	method := directGradient(t.set, b)
	if b.Woven {
		method = wovenGradient(b)
	} else if winogradPays(t.set, b, count) {
		method = winogradGradient(b)
	}
	pixels := count * b.Filters / b.layer().Filters * used.Height * used.Width
	b = b.layer()
	patches, rows, filters := method.patches(count), b.KernelSize()/b.Filters, t.set.Padded(b.Filters)
	width := min(filters, max(64, 8192/b.Input.Channels/64*64))
	groups := ceilDiv(filters, width)
	// The shift's gradient is one more row.
	sums := t.newPartials(min(patches, pixels/512, maxParts/groups), rows+1, filters)
	parts = job{sums.parts * groups, func(w *worker, task int) {
		part, dz := task/groups, dz
		dz.first = task % groups * width
		dz.width = min(width, filters-dz.first)
		into := sums.part(part)[dz.first:]
		dz.sums = into[rows*filters:][:dz.width]
		if clear(dz.sums); dShift == nil && dz.reader != nil {
			dz.sums = nil
		}
		method.sum(w, x, dz, part*patches/sums.parts, (part+1)*patches/sums.parts, view{data: into, row: filters})
	}}
	return parts, sums.into(dKernel, dShift, b.Filters)
}

// maxParts bounds the threads that can share one sum.
const maxParts = 32

// partials holds a matrix for each part of a sum. The number of parts follows from the shapes, and
// they are added in order, so the total does not depend on which thread computes which.
type partials struct {
	data                 []float32
	parts, rows, columns int
}

// newPartials takes a power of two of parts, which threads share evenly: at least 1, and otherwise
// at most limit and what fits in 16 MB.
func (t *Team) newPartials(limit, rows, columns int) partials {
	parts := powerOfTwo(min(limit, maxParts, 1<<22/(rows*columns)))
	return partials{t.shared.take(parts * spaced(rows*columns)), parts, rows, columns}
}

// powerOfTwo rounds down to one, but not below 1.
func powerOfTwo(n int) int { return 1 << (bits.Len(uint(max(1, n))) - 1) }

func (p partials) part(index int) []float32 { return p.data[index*spaced(p.rows*p.columns):] }

// total returns the job that adds up the parts, and passes on each row.
func (p partials) total(use func(w *worker, row int, sum []float32)) job {
	return inGroups(p.rows, 32768/(p.parts*p.columns), func(w *worker, from, to int) {
		sums, ones, zeros := p.data[from*p.columns:], w.filled(w.Lanes, nil, 1), w.zeros(w.Lanes)
		add := simd.Blend{Dst: sums, A: sums, ScaleA: ones, ScaleB: ones, Shift: zeros,
			Pixels: (to - from) * p.columns / w.Lanes, Vectors: 1, Pixel: w.Lanes}
		for part := 1; part < p.parts; part++ {
			add.B = p.part(part)[from*p.columns:]
			w.Blend(&add)
		}
		for row := from; row < to; row++ {
			use(w, row, p.data[row*p.columns:][:p.columns])
		}
	})
}

// into returns the job that adds up the parts into the gradient of a kernel and, from the last row, that of
// a shift. Either may be nil.
func (p partials) into(dKernel, dShift []float32, filters int) job {
	return p.total(func(_ *worker, row int, sum []float32) {
		if row == p.rows-1 {
			copy(dShift, sum)
		} else if dKernel != nil {
			copy(dKernel[row*filters:], sum[:filters])
		}
	})
}
