package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// A depthwise unit takes at most stencilChannels at a time. It stages patches of about patchValues, whose
// margins are then small, and computes strips of about stripValues from them.
const stencilChannels, patchValues, stripValues = 192, 40 << 10, 12 << 10

// stencilTiling cuts a lattice into patches, and the channels into groups.
type stencilTiling struct {
	tiling
	groups, width int
	strip         int // rows
}

// newStencilTiling takes the pixels that are staged for each of the lattice, and those that are computed.
func newStencilTiling(l lattice, channels, staged, computed int) stencilTiling {
	t := stencilTiling{width: roundUp(ceilDiv(channels, ceilDiv(channels, stencilChannels)), line)}
	t.groups, t.tiling = ceilDiv(channels, t.width), newTiling(Grid{l.rows, l.columns, channels}, 1, max(16, patchValues/t.width/staged))
	t.strip = max(1, stripValues/(t.width*t.columns*computed))
	return t
}

func (t stencilTiling) channels(group int) (first, width int) {
	return group * t.width, min(t.width, t.grid.Channels-group*t.width)
}

func (t stencilTiling) eachStrip(w *worker, r region, visit func(strip region)) {
	for i, strips, mark := 0, ceilDiv(r.rows, t.strip), w.used; i < strips; i++ {
		top, bottom := i*r.rows/strips, (i+1)*r.rows/strips
		visit(region{r.image, r.top + top, r.left, bottom - top, r.columns})
		w.used = mark
	}
}

// stencilWeights returns a depthwise kernel with whole vectors for each tap.
func (t *Team) stencilWeights(b *Block, kernel []float32) []float32 {
	taps, row := b.Size[0]*b.Size[1], t.set.Padded(b.Filters)
	if row == b.Filters {
		return kernel
	}
	weights := t.shared.zeros(taps * row)
	copyRows(weights, row, kernel, b.Filters, taps, b.Filters)
	return weights
}

// stencilTaps appends the places of taps in a view, and in weights that have a row for each.
func stencilTaps(places []simd.Tap, taps []tap, v view, row int) []simd.Tap {
	for _, t := range taps {
		places = append(places, simd.Tap{Src: t.down*v.row + t.across*v.pixel, Weight: t.number * row})
	}
	return places
}

// usualTaps is room for a kernel of 7x7.
const usualTaps = 49

// stencil returns the job of a depthwise unit.
func (t *Team) stencil(b *Block, kernel []float32, in *reader, out writer) job {
	ph, weights := b.forwardPhase(), t.stencilWeights(b, kernel)
	patches := newStencilTiling(ph.results, b.Filters, b.Strides[0]*b.Strides[1], 1)
	return job{patches.patches(in.count()) * patches.groups, func(w *worker, task int) {
		r := patches.patch(task / patches.groups)
		first, width := patches.channels(task % patches.groups)
		x := in.list(w, b.reads(r).area(first, width))
		taps := stencilTaps(make([]simd.Tap, 0, usualTaps), ph.taps, x, w.Padded(b.Filters))
		patches.eachStrip(w, r, func(strip region) {
			a := strip.area(first, width)
			y := w.newList(a)
			w.Stamp(simd.Stencil{Dst: y.data, Src: x.data[(strip.top-r.top)*b.Strides[0]*x.row:], Weights: weights[first:], Taps: taps,
				Rows: strip.rows, Pixels: strip.columns, Vectors: w.Vectors(width),
				DstPixel: y.pixel, DstRow: y.row, SrcPixel: b.Strides[1] * x.pixel, SrcRow: b.Strides[0] * x.row})
			out.write(w, a, y)
		})
	}}
}

// stencilGradients plans both gradients of a depthwise unit as one pass over its input. A cell is the input
// pixels within one stride, one of each phase.
func (t *Team) stencilGradients(b *Block, kernel []float32, in, dz *reader, out *gradientWriter, g UnitGradients) (plan backwardPlan) {
	phases, weights, taps, row := b.backwardPhases(), t.stencilWeights(b, kernel), b.Size[0]*b.Size[1], t.set.Padded(b.Filters)
	cells, down, across := phases[0].sources, 0, 0
	for _, ph := range phases {
		for _, t := range ph.taps {
			down, across = max(down, t.down), max(across, t.across)
		}
	}
	patches := newStencilTiling(cells, b.Filters, 1, len(phases))
	count := patches.patches(dz.count())
	sums := t.newPartials(min(count, 2*maxParts/patches.groups), taps+1, row)
	plan.work = []job{{sums.parts * patches.groups, func(w *worker, task int) {
		part := task / patches.groups
		first, width := patches.channels(task % patches.groups)
		total, places := sums.part(part)[first:], make([]simd.Tap, 0, usualTaps)
		for tap := range taps + 1 {
			clear(total[tap*row:][:w.Padded(width)])
		}
		patches.visit(w, part*count/sums.parts, (part+1)*count/sums.parts, func(w *worker, r region) {
			gradients := dz.list(w, region{r.image, cells.top + r.top, cells.left + r.left, r.rows + down, r.columns + across}.area(first, width))
			patches.eachStrip(w, r, func(strip region) {
				a := region{r.image, strip.top * b.Strides[0], strip.left * b.Strides[1], strip.rows * b.Strides[0], strip.columns * b.Strides[1]}.area(first, width)
				x := w.newList(a)
				eachPhase := func(apply func(simd.Stencil), weights []float32) {
					for _, ph := range phases {
						apply(simd.Stencil{Dst: x.data[ph.results.top*x.row+ph.results.left*x.pixel:], Src: gradients.data[(strip.top-r.top)*gradients.row:],
							Weights: weights, Taps: stencilTaps(places, ph.taps, gradients, row), Rows: strip.rows, Pixels: strip.columns, Vectors: w.Vectors(width),
							DstPixel: b.Strides[1] * x.pixel, DstRow: b.Strides[0] * x.row, SrcPixel: gradients.pixel, SrcRow: gradients.row})
					}
				}
				if g.DKernel != nil {
					in.read(w, a, x)
					eachPhase(w.Correlate, total)
				}
				if out != nil {
					eachPhase(w.Stamp, weights[first:])
					out.write(w, a, x)
				}
			})
		})
		pixels := len(dz.data) / b.Filters
		for from, end := part*pixels/sums.parts, (part+1)*pixels/sums.parts; g.DBias != nil && from < end; from += bandPixels {
			mark, a := w.used, area{everyPixel(dz.Grid), from, min(end, from+bandPixels), first, width}
			gradients := dz.list(w, a)
			w.addRows(total[taps*row:][:width], gradients.data, gradients.pixel, a.to-a.from)
			w.used = mark
		}
	}}}
	if g.DKernel != nil {
		plan.total = sums.into(g.DKernel, g.DBias, b.Filters)
	}
	return plan
}
