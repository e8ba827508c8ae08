package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// LayerNorm gives the channels of each pixel a mean of 0 and a variance of 1.
type LayerNorm struct{ Epsilon float32 }

func layerNorm(b *Block, end sink) pass {
	channels := b.Input.Channels
	return func(a Activations) job {
		return inGroups(len(a.X)/channels, 16384/channels, func(w *worker, from, to int) {
			w.Standardize(&simd.Standardization{Dst: a.Y[from*channels:], Src: a.X[from*channels:], Scale: end.scale, Shift: end.shift,
				Rows: to - from, Columns: channels, Epsilon: b.LayerNorm.Epsilon})
		})
	}
}
