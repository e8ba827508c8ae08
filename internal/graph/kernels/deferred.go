package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// Activation is a limit to Low..High or, with infinite limits, a curve or nothing.
type Activation struct {
	Low, High float32
	Curve     simd.Curve
}

// Linear is the activation that changes nothing.
var Linear = Activation{Low: -infinity, High: infinity}

// Deferred is a batch that is never stored, since each reader computes it from X: a normalization if there
// is one, and an activation. With Gates, a factor for each image and channel, it has neither.
type Deferred struct {
	X    []float32
	Norm *Norm
	Activation
	Gates []float32
}

// Upstream is a gradient whose last part is left to its readers. If Y went through a normalization,
// DY is the gradient of that one's result, and Terms are those of its [DeferredGradients].
type Upstream struct{ DY, Y, Terms []float32 }

// reader computes areas of a batch: the activation of x*scale + shift + other*otherScale.
type reader struct {
	images
	Activation
	scale, shift      []float32
	other, otherScale []float32 // may be nil
	gates             []float32 // if not nil, the scales of each image
	// open, unless linear, is the range that other must lie inside for a value to pass.
	open        Activation
	ones, zeros []float32
	plain       bool // it only copies
}

func (t *Team) plainReader(g Grid, x []float32) *reader {
	ones, zeros := t.shared.filled(g.Channels, nil, 1), t.shared.zeros(g.Channels)
	return &reader{images: images{g, x}, Activation: Linear, open: Linear, scale: ones, shift: zeros, ones: ones, zeros: zeros, plain: true}
}

func (t *Team) deferredReader(g Grid, d Deferred) *reader {
	s := t.plainReader(g, d.X)
	s.Activation, s.gates, s.plain = d.Activation, d.Gates, d.Norm == nil && d.Activation == Linear && d.Gates == nil
	if d.Norm != nil {
		s.scale, s.shift = t.shared.take(g.Channels), t.shared.take(g.Channels)
		for c := range g.Channels {
			scale, shift := d.Norm.affine(c)
			s.scale[c], s.shift[c] = float32(scale), float32(shift)
		}
	}
	return s
}

// upstreamReader reads the gradient of values that were then limited to Y. Without a limit, and
// without terms in Y, that may be nil.
func (t *Team) upstreamReader(g Grid, u Upstream, limit Activation) *reader {
	s := t.plainReader(g, u.DY)
	s.other, s.otherScale, s.open, s.plain = u.Y, s.zeros, limit, u.Terms == nil && limit == Linear
	if u.Terms != nil {
		s.scale, s.otherScale, s.shift = u.Terms, u.Terms[g.Channels:], u.Terms[2*g.Channels:]
	}
	return s
}

// read writes an area into a view, with zeros outside the images. It may overwrite the gaps between pixels.
func (s *reader) read(w *worker, a area, into view) {
	p := simd.Sweep{Scale: s.scale[a.first:], Shift: s.shift[a.first:], Columns: a.width,
		DstRow: into.pixel, ARow: a.strides[1] * s.Channels, BRow: a.strides[1] * s.Channels, Low: s.Low, High: s.High}
	if s.other != nil {
		p.Stroke, p.ScaleB = simd.Mix, s.otherScale[a.first:]
	}
	a.eachRun(s.Grid, into, s.gates != nil, func(r run) {
		values := into.data[r.place:][:(r.pixels-1)*into.pixel+a.width]
		if r.pixel == outside {
			clear(values)
			return
		}
		start := r.pixel*s.Channels + a.first
		if p.Dst, p.A, p.Rows = values, s.data[start:], r.pixels; s.other != nil {
			p.B = s.other[start:]
		}
		if s.gates != nil {
			p.Scale = s.gates[r.pixel/(s.Height*s.Width)*s.Channels+a.first:]
		}
		if w.Sweep(&p); s.Curve != 0 {
			w.activate(s.Curve, values)
		}
		if s.open != Linear {
			w.Sweep(&simd.Sweep{Stroke: simd.Mask, Dst: values, A: values, B: p.B, Scale: s.ones, Shift: s.zeros, Rows: r.pixels, Columns: a.width,
				DstRow: into.pixel, ARow: into.pixel, BRow: p.BRow, Low: s.open.Low, High: s.open.High})
		}
	})
}

// list returns a copy of an area, whose pixels have whole vectors. The excess lanes hold anything.
func (s *reader) list(w *worker, a area) view {
	v := w.newList(a)
	s.read(w, a, v)
	return v
}

func (w *worker) newList(a area) view {
	pixel := spaced(w.Padded(a.width))
	return a.list(w.take((a.to-a.from)*pixel), pixel)
}

func (s *reader) stage(w *worker, r region) view {
	if s.plain {
		return s.images.stage(w, r)
	}
	return s.stageChannels(w, r, 0, s.Channels)
}

// newStage returns room for a region as a [source] gives it.
func (w *worker) newStage(r region, channels int) view {
	row := spaced(r.columns*channels + w.Lanes)
	return view{w.take(r.rows * row), channels, row}
}

// stageChannels gives pixels of width channels from first on. Those that the images lack are zeros.
func (s *reader) stageChannels(w *worker, r region, first, width int) view {
	v, present := w.newStage(r, width), min(width, s.Channels-first)
	s.read(w, r.area(first, present), v)
	for pixel := 0; present < width && pixel < r.rows*r.columns; pixel++ {
		clear(v.data[pixel/r.columns*v.row+pixel%r.columns*width:][present:width])
	}
	return v
}

// eachBand returns a job that visits a batch in areas of all channels, cut by shape alone.
func (s images) eachBand(visit func(w *worker, a area)) job {
	return inGroups(len(s.data)/s.Channels, max(32, 32768/s.Channels), func(w *worker, from, to int) {
		visit(w, area{everyPixel(s.Grid), from, to, 0, s.Channels})
	})
}

// view returns the values of an area of [everyPixel], where they lie.
func (s images) view(a area) view { return a.list(s.data[a.from*s.Channels+a.first:], s.Channels) }

// Settle writes the whole gradient that an upstream stands for.
func (t *Team) Settle(g Grid, u Upstream, dx []float32) {
	t.exclusively(func() {
		dz, out := t.upstreamReader(g, u, Linear), images{g, dx}
		t.run(out.eachBand(func(w *worker, a area) { dz.read(w, a, out.view(a)) }))
	})
}
