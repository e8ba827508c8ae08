package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// LayerNorm gives the channels of each pixel a mean of 0 and a variance of 1. The kernel of its block
// is gamma, which may be nil, and the shift is beta.
type LayerNorm struct{ Epsilon float32 }

func (t *Team) layerNorm(b *Block, weights Weights) pass {
	channels, gamma, beta := b.Input.Channels, t.perChannel(b, weights.Kernel, 1), t.perChannel(b, weights.Shift, 0)
	return func(a Activations) job {
		return inGroups(len(a.X)/channels, 16384/channels, func(w *worker, from, to int) {
			w.Standardize(&simd.Standardization{Dst: a.Y[from*channels:], Src: a.X[from*channels:], Scale: gamma, Shift: beta,
				Rows: to - from, Columns: channels, Epsilon: b.LayerNorm.Epsilon})
		})
	}
}

// layerNormGradients returns a job that takes parts of the pixels, and one that adds up their sums.
func (t *Team) layerNormGradients(b *Block, g Gradients) (parts, total job) {
	channels, gamma := b.Input.Channels, t.perChannel(b, g.Kernel, 1)[:b.Input.Channels]
	pixels := len(g.X) / channels
	sums := t.newPartials(pixels/16, 2, t.set.Padded(channels))
	return job{sums.parts, func(w *worker, part int) {
		clear(sums.part(part)[:2*sums.columns])
		from, to := part*pixels/sums.parts, (part+1)*pixels/sums.parts
		p := simd.StandardizationGradient{Src: g.X[from*channels:], DY: g.DY[from*channels:], Addend: w.zeros(channels), Scale: gamma,
			DScale: sums.part(part), DShift: sums.part(part)[sums.columns:], Rows: to - from, Columns: channels, Epsilon: b.LayerNorm.Epsilon}
		if g.DX == nil {
			p.Dst = w.take(p.Rows * channels)
		} else {
			p.Dst = g.DX[from*channels:]
		}
		if g.Addend != nil {
			p.Addend, p.AddendRow = g.Addend[from*channels:], channels
		}
		w.Unstandardize(&p)
	}}, sums.into(g.DKernel, g.DShift, channels)
}
