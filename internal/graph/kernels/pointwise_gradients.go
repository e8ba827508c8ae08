package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// linear reports whether a block is a bare product of many pixels, as is its input gradient.
func (b *Block) linear() bool {
	return b.Pointwise() && b.Low == -infinity && b.High == infinity &&
		b.Input.Channels >= simd.AVX512.Lanes && b.Input.Height*b.Input.Width > 1
}

// linearInputGradient multiplies the gradients by the transposed kernel.
func (t *Team) linearInputGradient(b *Block, g Gradients) (setup, multiply job) {
	reverse := NewBlock(b.Output())
	reverse.Filters = b.Input.Channels
	m := t.newMatrix(&reverse)
	m.data = t.shared.take(m.size())
	return m.packTransposed(g.Kernel), t.multiplyPixels(m, t.newSink(&reverse, Weights{}))(Activations{X: g.DY, Y: g.DX})
}

// linearWeightGradients returns a job that sums over parts of the pixels, and one that adds up the parts.
func (t *Team) linearWeightGradients(b *Block, g Gradients) (parts, total job) {
	// A task has a tile of the kernel, with sides of at most this, and takes a stretch of pixels at a time.
	const side, stretch = 384, 192
	channels, filters, pixels := b.Input.Channels, t.set.Padded(b.Filters), len(g.DY)/b.Filters
	down, across := ceilDiv(channels, side), ceilDiv(filters, side)
	sums := t.newPartials(min(pixels/512, maxParts/2/(down*across)), channels+1, filters)
	return job{sums.parts * down * across, func(w *worker, task int) {
		part, band, left := task/(down*across), task/across%down, task%across*side
		top, bottom, right := band*channels/down, (band+1)*channels/down, min(filters, left+side)
		p := simd.Product{Rows: bottom - top, Runs: 1, ARow: spaced(stretch), AStep: 1, CRow: filters}
		if bottom == channels { // a further channel of ones gives the shift's gradient
			p.Rows++
		}
		p.A, p.B = w.filled(p.Rows*p.ARow, nil, 1), w.zeros(stretch*w.PanelWidth())
		start, end := part*pixels/sums.parts, (part+1)*pixels/sums.parts
		for from := start; from < end; from += stretch {
			p.Depth = min(stretch, end-from)
			w.transpose(p.A, p.ARow, g.X[from*channels+top:], channels, p.Depth, bottom-top)
			for first := left; first < right; first += w.PanelWidth() {
				p.BStep = min(w.PanelWidth(), right-first)
				copyRows(p.B, p.BStep, g.DY[from*b.Filters+first:], b.Filters, p.Depth, min(p.BStep, b.Filters-first))
				w.multiplyWide(&p, p.B, sums.part(part)[top*filters+first:], p.BStep, from > start)
			}
		}
	}}, sums.into(g.DKernel, g.DShift, b.Filters)
}
