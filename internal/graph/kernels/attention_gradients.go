package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// AttendBackward computes the gradients of [Team.Attend]. It computes the scores again, a band of
// queries at a time, so they are never stored.
func (t *Team) AttendBackward(h Attention, inputs Tokens, gradient []float32, results Tokens) {
	x, dy, dx := h.rows(inputs), h.outputRows(gradient), h.rows(results)
	band := t.set.Padded(ceilDiv(h.Queries, ceilDiv(h.Queries, 144)))
	t.exclusively(func() {
		t.run(job{len(gradient) / (h.Queries * h.ValueSize), func(w *worker, task int) {
			h := h.head(task)
			matrix := func(columns int) view { return view{data: w.take(h.Keys * spaced(columns)), row: spaced(columns)} }
			shares, dScores, dKey, dValue := matrix(band), matrix(band), matrix(w.Padded(h.KeySize)), matrix(w.Padded(h.ValueSize))
			score, spread, gather := h.byKey(w, x.key), h.byKey(w, x.value), h.overKeys(w, x.key)
			for first := 0; first < h.Queries; first += band {
				count := min(band, h.Queries-first)
				h.timesQueries(w, &score, x.query, first, count, shares)
				h.timesQueries(w, &spread, dy, first, count, dScores)
				h.throughSoftmax(w, shares, dScores, count)
				h.intoQueries(w, &gather, dScores, first, count, dx.query)
				h.overQueries(w, dScores, x.query, first, count, dKey)
				h.overQueries(w, shares, dy, first, count, dValue)
			}
			copyRows(h.ofKeys(dx.key), dx.key.row, dKey.data, dKey.row, h.Keys, h.KeySize)
			copyRows(h.ofKeys(dx.value), dx.value.row, dValue.data, dValue.row, h.Keys, h.ValueSize)
		}})
	})
}

// throughSoftmax turns so many columns of scores into their softmax, and the gradients of that into those of the scores.
func (h head) throughSoftmax(w *worker, scores, gradients view, count int) {
	defer func(mark int) { w.used = mark }(w.used)
	padded, factor := w.Padded(count), h.factor()
	inverses, zeros, means := w.take(padded), w.zeros(padded), w.zeros(padded)
	h.exponentiate(w, scores, count, inverses)
	sweep := func(p simd.Sweep) {
		p.Rows, p.Columns, p.Low, p.High = h.Keys, padded, -infinity, infinity
		p.DstRow, p.ARow, p.BRow, p.ZRow = scores.row, scores.row, scores.row, scores.row
		w.Sweep(&p)
	}
	// Each gradient becomes its distance from the column's mean, times its share and the factor.
	sweep(simd.Sweep{Dst: scores.data, A: scores.data, Scale: inverses, Shift: zeros})
	sweep(simd.Sweep{Stroke: simd.Weigh, Dst: gradients.data, A: gradients.data, B: scores.data, Z: scores.data, Center: zeros, Sums: means, Products: w.zeros(padded)})
	for query := range means {
		means[query] *= -factor
	}
	sweep(simd.Sweep{Stroke: simd.Mix, Dst: gradients.data, A: gradients.data, B: scores.data, Scale: w.filled(padded, nil, factor), Shift: zeros, ScaleB: means})
}

// overQueries multiplies so many columns of a by the rows of those queries, from first on, and totals that over the bands.
func (h head) overQueries(w *worker, a, rows view, first, count int, total view) {
	defer func(mark int) { w.used = mark }(w.used)
	p := simd.Product{A: a.data, Rows: h.Keys, Depth: count, Runs: 1, ARow: a.row, AStep: 1, BStep: total.row, CRow: total.row}
	b := w.zeros(count * p.BStep)
	copyRows(b, p.BStep, h.ofQueries(rows, first), rows.row, count, rows.pixel)
	w.multiplyWide(&p, b, total.data, rows.pixel, first > 0)
}
