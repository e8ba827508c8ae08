package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// writer takes the results of a convolution, an area at a time, and may overwrite their view.
type writer interface {
	write(w *worker, a area, from view)
}

// outgrowsCache reports whether most of a tensor would have left the cache before it is read. It is then
// quicker to write it past the cache.
func outgrowsCache(tensor []float32) bool { return len(tensor) >= 2<<20 }

// outputWriter adds a shift and limits the values. With a ledger, it also measures them.
type outputWriter struct {
	images
	shift   []float32
	limit   Activation
	ledger  *ledger
	streams bool
}

func (o *outputWriter) write(w *worker, a area, from view) {
	p := simd.Sweep{Stroke: simd.Offset, Shift: o.shift[a.first:], Columns: a.width, DstRow: o.Channels, ARow: from.pixel,
		Low: o.limit.Low, High: o.limit.High}
	var last *entry
	a.eachRun(o.Grid, from, o.ledger != nil && o.ledger.byImage, func(r run) {
		if p.A = from.data[r.place:]; o.ledger != nil {
			before := last
			if last = o.ledger.enter(last, a, r, true); last != before {
				// Squares are taken around the first pixel, so that a large mean cancels nothing.
				p.Dst, p.Rows, p.Sums, p.Stream = last.center, 1, nil, false
				w.Sweep(&p)
				p.Center, p.Sums, p.Products = last.center, last.sums, last.products
			}
		}
		p.Dst, p.Rows, p.Stream = o.data[r.pixel*o.Channels+a.first:], r.pixels, o.streams
		w.Sweep(&p)
	})
}

// DeferredGradients are the results of a backward pass for a [Deferred] batch.
type DeferredGradients struct {
	// DX is the gradient of X or, if there is a normalization, of its result. Terms then receives three
	// values for each channel, which complete it as an [Upstream].
	DX, Terms []float32
	// DGamma and DBeta may be nil together.
	DGamma, DBeta, DGates []float32
	// Addend, if not nil, is added to DX. It is for a batch with neither normalization nor activation.
	Addend []float32
}

// gradientWriter carries the gradient of a deferred batch back through its activation or its gates. It skips
// the pixels that lie outside the images.
type gradientWriter struct {
	DeferredGradients
	input *reader
	norm  *Norm
	// limited, times limitedScale and plus limitedShift, is what the limit applied to.
	limited, limitedScale, limitedShift []float32
	center                              []float32
	ledger                              *ledger // nil if no sums are needed
}

func (t *Team) newGradientWriter(input *reader, norm *Norm, results DeferredGradients) *gradientWriter {
	g := &gradientWriter{DeferredGradients: results, input: input, norm: norm, center: input.zeros,
		limited: input.data, limitedScale: input.scale, limitedShift: input.shift}
	if norm != nil && norm.Mean != nil {
		g.center = norm.Mean
	}
	if input.gates != nil || norm != nil && (norm.OfBatch || g.DGamma != nil) {
		g.ledger = t.newLedger(input.Grid, input.gates != nil)
	}
	return g
}

func (g *gradientWriter) write(w *worker, a area, from view) {
	in, stride := g.input, a.strides[1]*g.input.Channels
	defer func(mark int) { w.used = mark }(w.used)
	scratch := w.take(max(runValues, 4*a.width))
	through := simd.Sweep{Stroke: simd.Mask, Scale: g.limitedScale[a.first:], Shift: g.limitedShift[a.first:], Center: g.center[a.first:],
		Columns: a.width, DstRow: stride, ARow: from.pixel, BRow: stride, ZRow: stride, Low: in.Low, High: in.High}
	slope := simd.Sweep{Dst: scratch, Scale: through.Scale, Shift: through.Shift, Columns: a.width, DstRow: a.width, ARow: stride, Low: -infinity, High: infinity}
	store := simd.Sweep{Scale: in.ones, Shift: in.zeros, ScaleB: in.ones, Columns: a.width, DstRow: stride, ARow: from.pixel, BRow: stride,
		Low: -infinity, High: infinity, Stream: outgrowsCache(g.DX)}
	stores := g.DX != nil && in.Activation == Linear && g.norm == nil
	var last *entry
	a.eachRun(in.Grid, from, in.gates != nil, func(r run) {
		if r.pixel == outside {
			return
		}
		start := r.pixel*in.Channels + a.first
		through.A, through.B, through.Z, through.Rows = from.data[r.place:], g.limited[min(start, len(g.limited)):], in.data[min(start, len(in.data)):], r.pixels
		if in.Curve != 0 {
			slope.A, slope.Rows = through.Z, r.pixels
			w.Sweep(&slope)
			w.activate(in.Curve.Slope(), scratch[:r.pixels*a.width])
			through.Stroke, through.B, through.BRow = simd.Weigh, scratch, a.width
		}
		if g.ledger != nil {
			last = g.ledger.enter(last, a, r, false)
			through.Sums, through.Products = last.sums, last.products
		}
		if stores || g.DX == nil {
			through.Dst, through.DstRow = scratch, 0
		} else {
			through.Dst, through.Stream = g.DX[start:], outgrowsCache(g.DX)
		}
		if g.ledger != nil || !stores && g.DX != nil {
			w.Sweep(&through)
		}
		if !stores {
			return
		}
		if store.Dst, store.A, store.Rows = g.DX[start:], through.A, r.pixels; g.Addend != nil {
			store.Stroke, store.B = simd.Mix, g.Addend[start:]
		}
		if in.gates != nil {
			store.Scale = in.gates[g.ledger.imageOf(r.pixel)*in.Channels+a.first:]
		}
		w.Sweep(&store)
	})
}

// totals returns the job that writes all results but DX, once that is complete.
func (g *gradientWriter) totals() job {
	channels := g.input.Channels
	pixels := float64(len(g.input.data) / channels)
	use := func(c int, total moment) {
		if g.norm == nil {
			g.DGates[c] = float32(total.product)
			return
		}
		if g.DGamma != nil {
			g.DGamma[c], g.DBeta[c] = float32(total.product*g.norm.inverseDeviation(c)), float32(total.sum)
		}
		g.Terms[c], g.Terms[channels+c], g.Terms[2*channels+c] = g.norm.terms(c, moment{total.sum / pixels, total.product / pixels})
	}
	if g.ledger != nil {
		return g.ledger.totals(use)
	}
	for c := 0; c < channels && g.norm != nil; c++ {
		use(c, moment{})
	}
	return job{}
}
