package kernels

import (
	"math"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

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
		dGamma, dBeta, unwanted := sums.part(part)[:channels], sums.part(part)[sums.columns:][:channels], w.take(channels)
		for pixel := part * pixels / sums.parts; pixel < (part+1)*pixels/sums.parts; pixel++ {
			x, dy, dx := g.X[pixel*channels:][:channels], g.DY[pixel*channels:][:channels], unwanted
			if g.DX != nil {
				dx = g.DX[pixel*channels:][:channels]
			}
			// The sums are taken around the first value, so that a large mean cancels nothing.
			var mean, square, drift, slope float64
			for c, value := range x {
				offset, gradient := float64(value-x[0]), float64(dy[c]*gamma[c])
				mean, square, drift, slope = mean+offset, square+offset*offset, drift+gradient, slope+gradient*offset
			}
			share := 1 / float64(channels)
			mean, drift = mean*share, drift*share
			inverse := 1 / math.Sqrt(square*share-mean*mean+float64(b.LayerNorm.Epsilon))
			center, scale, level, tilt := x[0]+float32(mean), float32(inverse), float32(drift), float32((slope*share-mean*drift)*inverse)
			for c, value := range x {
				normal := (value - center) * scale
				dx[c] = (dy[c]*gamma[c] - level - normal*tilt) * scale
				dGamma[c] += dy[c] * normal
				dBeta[c] += dy[c]
			}
		}
	}}, sums.into(g.DKernel, g.DShift, channels)
}
