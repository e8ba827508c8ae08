package kernels

import (
	"math"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// Norm is the values of a batch normalization, one of each for a channel. With Gamma alone it is a scale.
type Norm struct {
	Gamma, Beta, Mean, Variance []float32
	Epsilon                     float64
	// OfBatch says that Mean and Variance are those of the batch, so that a gradient flows through them too.
	OfBatch bool
}

func (n *Norm) inverseDeviation(channel int) float64 {
	if n.Variance == nil {
		return 1
	}
	return 1 / math.Sqrt(float64(n.Variance[channel])+n.Epsilon)
}

func (n *Norm) affine(c int) (scale, shift float64) {
	if scale = float64(float32(float64(n.Gamma[c]) * n.inverseDeviation(c))); n.Mean == nil {
		return scale, 0
	}
	return scale, float64(n.Beta[c]) - float64(n.Mean[c])*scale
}

// terms returns how the gradient of the input follows from that of the result, dy, and from the input x.
// It takes the means of dy and of dy * (x - Mean).
func (n *Norm) terms(c int, means moment) (ofGradient, ofInput, shift float32) {
	inverse := n.inverseDeviation(c)
	scale := float64(n.Gamma[c]) * inverse
	if n.OfBatch {
		ofInput = float32(-scale * inverse * inverse * means.product)
		shift = float32(-scale*means.sum - float64(ofInput)*float64(n.Mean[c]))
	}
	return float32(scale), ofInput, shift
}

// Fold returns weights that also normalize.
func (n Norm) Fold(weights Weights) Weights { return weights.followedBy(len(n.Mean), n.affine) }

// Statistics writes the mean and the uncorrected variance of each channel of a batch.
func (t *Team) Statistics(grid Grid, x, mean, variance []float32) {
	t.exclusively(func() {
		batch := images{grid, x}
		// Squares are taken around the mean of the first pixels, so that a large mean cancels nothing.
		center, sample := t.shared.zeros(t.set.Padded(grid.Channels)), min(len(x)/grid.Channels, 64)
		for pixel := range sample {
			for c, value := range x[pixel*grid.Channels:][:grid.Channels] {
				center[c] += value / float32(sample)
			}
		}
		for c, m := range t.moments(batch, nil, center, center) {
			mean[c] = center[c] + float32(m.sum)
			variance[c] = float32(max(0, m.product-m.sum*m.sum))
		}
	})
}

// moment holds the means over a batch of a and of a*b, for one channel.
type moment struct{ sum, product float64 }

// moments takes b from x, less centerB, and a from other, or else from x too, less centerA.
func (t *Team) moments(x images, other source, centerA, centerB []float32) []moment {
	patches := cachedTiling(t.set, x.Grid, 1)
	count, channels := patches.patches(x.count()), x.Channels
	parts := min(count, maxParts)
	sums := make([]moment, parts*channels)
	t.run(job{parts, func(w *worker, part int) {
		patches.visit(w, part*count/parts, (part+1)*count/parts, func(w *worker, r region) {
			b := x.stage(w, r)
			a := b
			if other != nil {
				a = other.stage(w, r)
			}
			p := simd.Moments{CenterA: centerA, CenterB: centerB, Sums: w.zeros(len(centerA)), Products: w.zeros(len(centerA)),
				Pixels: r.columns, Vectors: w.Vectors(channels), Pixel: channels}
			for i := range r.rows {
				p.A, p.B = a.data[i*a.row:], b.data[i*b.row:]
				w.Accumulate(&p)
			}
			for c := range channels {
				sums[part*channels+c].add(moment{float64(p.Sums[c]), float64(p.Products[c])}, 1)
			}
		})
	}})
	means := make([]moment, channels)
	for i, m := range sums {
		means[i%channels].add(m, float64(channels)/float64(len(x.data)))
	}
	return means
}

func (m *moment) add(other moment, weight float64) {
	m.sum += other.sum * weight
	m.product += other.product * weight
}

// NormBackward computes the gradients of a block without a convolution whose weights n has folded.
// DKernel takes gamma's, and DShift beta's.
func (t *Team) NormBackward(b *Block, n Norm, g Gradients) {
	t.exclusively(func() {
		x, dz, padded := images{b.Input, g.X}, newGradients(b, g.DY, g.Routes), t.set.Padded(b.Input.Channels)
		blend := simd.Blend{ScaleA: t.shared.zeros(padded), ScaleB: t.shared.zeros(padded), Shift: t.shared.zeros(padded),
			Vectors: padded / t.set.Lanes, Pixel: x.Channels}
		pixels := float64(len(g.X) / x.Channels)
		for c, m := range t.moments(x, dz, t.shared.zeros(padded), t.shared.filled(padded, n.Mean, 0)) {
			if g.DKernel != nil {
				g.DKernel[c], g.DShift[c] = float32(m.product*n.inverseDeviation(c)*pixels), float32(m.sum*pixels)
			}
			blend.ScaleA[c], blend.ScaleB[c], blend.Shift[c] = n.terms(c, m)
		}
		if g.DX == nil {
			return
		}
		t.run(cachedTiling(t.set, x.Grid, b.Pool).each(x.count(), func(w *worker, r region) {
			p, gradient, input := blend, dz.stage(w, r), x.stage(w, r)
			for i := range r.rows {
				p.A, p.B, p.Pixels = gradient.data[i*gradient.row:], input.data[i*input.row:], r.columns
				p.Dst = g.DX[x.offset(r.image, r.top+i, r.left):][:r.columns*x.Channels]
				w.Blend(&p)
			}
		}))
	})
}
