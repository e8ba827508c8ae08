package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// Join stores what several readers need in training: the activation of one term, or of the sum of two. The
// terms have no activation of their own and no gates, and a sum has no curve.
type Join struct {
	Grid
	Terms []Deferred
	Activation
}

// Join computes a join into y. It writes the mean of each image and channel, unless means is nil.
func (t *Team) Join(j *Join, y, means []float32) {
	t.exclusively(func() {
		sum := t.deferredReader(j.Grid, j.Terms[0])
		if sum.Activation = j.Activation; len(j.Terms) > 1 {
			other := t.deferredReader(j.Grid, j.Terms[1])
			sum.other, sum.otherScale = other.data, other.scale
			for c, shift := range sum.shift {
				other.shift[c] += shift
			}
			sum.shift = other.shift
		}
		out := &outputWriter{images: images{j.Grid, y}, shift: sum.zeros, limit: Linear, ledger: t.newLedger(j.Grid, true)}
		t.run(out.eachBand(func(w *worker, a area) {
			if sum.read(w, a, out.view(a)); means != nil {
				out.write(w, a, out.view(a))
			}
		}))
		if means != nil {
			t.run(out.ledger.totals(func(i int, total moment) { means[i] = float32(total.sum / float64(j.Height*j.Width)) }))
		}
	})
}

// JoinGradients are the data of a join's backward pass.
type JoinGradients struct {
	Y, DY  []float32 // Y is needed for the limit of a sum
	DMeans []float32 // may be nil
	// DSum receives the gradient before the activation, which is the DX of each term. It may be nil if it
	// would equal DY.
	DSum []float32
	// Terms are the other results. A term needs no X if it has no normalization and is part of a sum.
	Terms []DeferredGradients
}

// JoinBackward computes the gradients of [Team.Join].
func (t *Team) JoinBackward(j *Join, g JoinGradients) {
	t.exclusively(func() {
		dy, writers := images{j.Grid, g.DY}, make([]*gradientWriter, len(j.Terms))
		for i, term := range j.Terms {
			if term.X == nil {
				term.X = g.DY
			}
			writers[i] = t.newGradientWriter(t.deferredReader(j.Grid, term), term.Norm, g.Terms[i])
		}
		first, sum := writers[0], dy
		if first.DX, first.input.Activation = g.DSum, j.Activation; g.DSum != nil {
			sum.data = g.DSum
		}
		if len(j.Terms) > 1 && j.Activation != Linear {
			first.limited, first.limitedScale, first.limitedShift = g.Y, first.input.ones, first.input.zeros
		}
		share := t.shared.filled(j.Channels, nil, 1/float32(j.Height*j.Width))
		t.run(dy.eachBand(func(w *worker, a area) {
			gradients := dy.view(a)
			if g.DMeans != nil {
				spread := w.newList(a)
				a.eachRun(j.Grid, spread, true, func(r run) {
					w.Sweep(&simd.Sweep{Stroke: simd.Mix, Dst: spread.data[r.place:], A: g.DY[r.pixel*j.Channels:], B: g.DMeans[r.pixel/a.size()*j.Channels:],
						Scale: first.input.ones, Shift: first.input.zeros, ScaleB: share, Rows: r.pixels, Columns: j.Channels,
						DstRow: spread.pixel, ARow: j.Channels, Low: -infinity, High: infinity})
				})
				gradients = spread
			}
			first.write(w, a, gradients)
			for _, other := range writers[1:] {
				other.write(w, a, sum.view(a))
			}
		}))
		var totals []job
		for _, writer := range writers {
			totals = append(totals, writer.totals())
		}
		t.run(totals...)
	})
}
