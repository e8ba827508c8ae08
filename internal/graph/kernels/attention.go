package kernels

import (
	"math"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// Attention is softmax(query key' / √KeySize) value for each head, among the pixels of one image. The
// channels of a pixel hold the queries of all heads, then their keys, then their values.
type Attention struct{ Heads, KeySize, ValueSize int }

// attention gives each query a lane, so a softmax runs down a column and needs no sum across lanes.
// Only one panel of queries has its scores at a time.
func (t *Team) attention(b *Block) pass {
	h, tokens, channels := b.Attention, b.Input.Height*b.Input.Width, b.Input.Channels
	outputs, width, limits := h.Heads*h.ValueSize, t.set.PanelWidth(), NewBlock(b.Input)
	panels := ceilDiv(tokens, width)
	return func(a Activations) job {
		heads := len(a.X) / b.Input.Size() * h.Heads
		parts := min(panels, ceilDiv(len(t.workers), heads))
		return job{heads * parts, func(w *worker, task int) {
			image, head, part := task/parts/h.Heads, task/parts%h.Heads, task%parts
			x, y := a.X[image*b.Input.Size():], a.Y[image*tokens*outputs+head*h.ValueSize:]
			queries, scores, sums := w.zeros(h.KeySize*width), w.take(tokens*width), w.take(h.ValueSize*width)
			score := simd.Product{A: w.take(tokens * h.KeySize), B: queries, C: scores, Rows: tokens, Depth: h.KeySize, Runs: 1,
				ARow: h.KeySize, AStep: 1, BStep: width, CRow: width}
			mix := simd.Product{A: w.take(h.ValueSize * spaced(tokens)), B: scores, C: sums, Scale: w.take(width), Shift: w.zeros(width),
				Rows: h.ValueSize, Depth: tokens, Runs: 1, ARow: spaced(tokens), AStep: 1, BStep: width, CRow: width, Low: limits.Low, High: limits.High}
			copyRows(score.A, score.ARow, x[(h.Heads+head)*h.KeySize:], channels, tokens, h.KeySize)
			w.transpose(mix.A, mix.ARow, x[2*h.Heads*h.KeySize+head*h.ValueSize:], channels, tokens, h.ValueSize)
			softmax := simd.Softmax{Rows: tokens, Row: width, Factor: float32(1 / math.Sqrt(float64(h.KeySize)))}
			for panel := part * panels / parts; panel < (part+1)*panels/parts; panel++ {
				first := panel * width
				present := min(width, tokens-first)
				w.transpose(queries, width, x[first*channels+head*h.KeySize:], channels, present, h.KeySize)
				score.Vectors, mix.Vectors = w.Vectors(present), w.Vectors(present)
				w.Multiply(&score)
				for column := 0; column < present; column += w.Lanes {
					softmax.Values, softmax.Inverses = scores[column:], mix.Scale[column:]
					w.Exponentiate(&softmax)
				}
				w.Multiply(&mix)
				w.transpose(y[first*outputs:], outputs, sums, width, h.ValueSize, present)
			}
		}}
	}
}
