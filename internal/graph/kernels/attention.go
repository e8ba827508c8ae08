package kernels

import (
	"math"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// Attention is softmax(query key' / √KeySize) value for each head, where each image has so many Queries
// and Keys. It is computed with a lane for each query, so that a softmax runs down a column and needs no
// sum across lanes.
type Attention struct{ Heads, KeySize, ValueSize, Queries, Keys int }

// Tokens are the inputs of an [Attention] for a batch, or their gradients. A token holds its heads side by side.
type Tokens struct{ Query, Key, Value []float32 }

// tokenRows are the rows of tokens, each a view whose pixels are the heads.
type tokenRows struct{ query, key, value view }

func (h Attention) rows(x Tokens) tokenRows {
	return tokenRows{view{x.Query, h.KeySize, h.Heads * h.KeySize}, view{x.Key, h.KeySize, h.Heads * h.KeySize}, h.outputRows(x.Value)}
}

func (h Attention) outputRows(y []float32) view { return view{y, h.ValueSize, h.Heads * h.ValueSize} }

// head is one head of one image.
type head struct {
	Attention
	image, number int
}

func (h Attention) head(index int) head { return head{h, index / h.Heads, index % h.Heads} }

// ofQueries returns the head's part of rows that has one for each query, from a query on.
func (h head) ofQueries(rows view, first int) []float32 {
	return rows.data[(h.image*h.Queries+first)*rows.row+h.number*rows.pixel:]
}

func (h head) ofKeys(rows view) []float32 {
	return rows.data[h.image*h.Keys*rows.row+h.number*rows.pixel:]
}

// byKey returns a product whose A has a row for each key, with a copy of the head's part of rows.
func (h head) byKey(w *worker, rows view) simd.Product {
	p := simd.Product{A: w.take(h.Keys * rows.pixel), Rows: h.Keys, Depth: rows.pixel, Runs: 1, ARow: rows.pixel, AStep: 1}
	copyRows(p.A, p.ARow, h.ofKeys(rows), rows.row, h.Keys, rows.pixel)
	return p
}

// overKeys is [head.byKey] with A transposed, so that the sum runs over the keys.
func (h head) overKeys(w *worker, rows view) simd.Product {
	p := simd.Product{A: w.take(rows.pixel * spaced(h.Keys)), Rows: rows.pixel, Depth: h.Keys, Runs: 1, ARow: spaced(h.Keys), AStep: 1}
	w.transpose(p.A, p.ARow, h.ofKeys(rows), rows.row, h.Keys, rows.pixel)
	return p
}

// timesQueries computes into c a product whose B has a column for each of count queries, from first on.
func (h head) timesQueries(w *worker, p *simd.Product, rows view, first, count int, c view) {
	defer func(mark int) { w.used = mark }(w.used)
	p.BStep, p.CRow = spaced(w.Padded(count)), c.row
	columns := w.zeros(rows.pixel * p.BStep)
	w.transpose(columns, p.BStep, h.ofQueries(rows, first), rows.row, count, rows.pixel)
	w.multiplyWide(p, columns, c.data, count, false)
}

// intoQueries computes a product whose B has a column for each of count queries, and writes their rows.
func (h head) intoQueries(w *worker, p *simd.Product, b view, first, count int, rows view) {
	defer func(mark int) { w.used = mark }(w.used)
	p.BStep, p.CRow = b.row, spaced(w.Padded(count))
	columns := w.take(rows.pixel * p.CRow)
	w.multiplyWide(p, b.data, columns, count, false)
	w.transpose(h.ofQueries(rows, first), rows.row, columns, p.CRow, rows.pixel, count)
}

func (h Attention) factor() float32 { return float32(1 / math.Sqrt(float64(h.KeySize))) }

// exponentiate turns so many columns of scores into the terms of their softmax, and writes the inverses of their sums.
func (h Attention) exponentiate(w *worker, scores view, count int, inverses []float32) {
	for column := 0; column < count; column += w.Lanes {
		w.Exponentiate(&simd.Softmax{Values: scores.data[column:], Inverses: inverses[column:], Rows: h.Keys, Row: scores.row, Factor: h.factor()})
	}
}

// Attend computes an attention.
func (t *Team) Attend(h Attention, x Tokens, y []float32) {
	t.exclusively(func() { t.run(t.attend(h, h.rows(x), y, len(t.workers))) })
}

func (t *Team) selfAttention(b *Block) pass {
	h, keys := *b.Attention, b.Attention.Heads*b.Attention.KeySize
	return func(a Activations) job {
		x := h.rows(Tokens{a.X, a.X[keys:], a.X[2*keys:]})
		x.query.row, x.key.row, x.value.row = b.Input.Channels, b.Input.Channels, b.Input.Channels
		return t.attend(h, x, a.Y, t.sharing(a))
	}
}

// attend keeps the scores of only one panel of queries at a time.
func (t *Team) attend(h Attention, x tokenRows, y []float32, threads int) job {
	heads, width := len(y)/(h.Queries*h.ValueSize), t.set.PanelWidth()
	panels := ceilDiv(h.Queries, width)
	parts := min(panels, ceilDiv(threads, heads))
	return job{heads * parts, func(w *worker, task int) {
		h, part, scores := h.head(task/parts), task%parts, view{data: w.take(h.Keys * width), row: width}
		score, mix := h.byKey(w, x.key), h.overKeys(w, x.value)
		mix.Scale, mix.Shift, mix.Low, mix.High = w.take(width), w.zeros(width), -infinity, infinity
		for panel := part * panels / parts; panel < (part+1)*panels/parts; panel++ {
			first := panel * width
			count := min(width, h.Queries-first)
			h.timesQueries(w, &score, x.query, first, count, scores)
			h.exponentiate(w, scores, count, mix.Scale)
			h.intoQueries(w, &mix, scores, first, count, h.outputRows(y))
		}
	}}
}
