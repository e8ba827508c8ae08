package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// A dense layer is a block on images of one pixel. Its weights far outnumber its inputs, so they are
// read once, in their own order, a slab at a time.
const slabRows, slabColumns = 96, 256

// Dense computes a block whose input is one pixel, with a 1x1 kernel and no pooling.
func (t *Team) Dense(b *Block, weights Weights, a Activations) {
	t.exclusively(func() {
		inputs, units := b.Input.Channels, t.set.Padded(b.Filters)
		count, slabs, groups := len(a.X)/inputs, ceilDiv(inputs, slabRows), ceilDiv(units, slabColumns)
		// The parts do not depend on the batch, so neither does an image's result.
		sums := partials{parts: max(1, min(slabs/2, maxParts/groups)), rows: count, columns: units}
		sums.data = t.shared.take(sums.parts * spaced(count*units))
		t.run(job{sums.parts * groups, func(w *worker, task int) {
			part, first := task/groups, task%groups*slabColumns
			width := min(slabColumns, units-first)
			product := simd.Product{Rows: count, Runs: 1, ARow: inputs, AStep: 1, BStep: spaced(width), CRow: units}
			slab, start := w.take(slabRows*product.BStep), part*slabs/sums.parts
			for index := start; index < (part+1)*slabs/sums.parts; index++ {
				top := index * slabRows
				product.A, product.Depth = a.X[top:], min(slabRows, inputs-top)
				copyRows(slab, product.BStep, weights.Kernel[top*b.Filters+first:], b.Filters, product.Depth, min(width, b.Filters-first))
				w.multiplyWide(&product, slab, sums.part(part)[first:], width, index > start)
			}
		}})
		end := t.newSink(b, weights)
		end.output.data, end.routes = a.Y, a.Routes
		t.run(sums.total(func(w *worker, image int, sum []float32) {
			end.finish(w, region{image: image, rows: 1, columns: 1}, view{data: sum, pixel: units})
		}))
	})
}

// DenseBackward computes the gradients of [Team.Dense] without a scale.
func (t *Team) DenseBackward(b *Block, g Gradients) {
	t.exclusively(func() {
		inputs, units := b.Input.Channels, t.set.Padded(b.Filters)
		count := len(g.DY) / b.Filters
		// The batch is taken as one row of pixels.
		source := newGradients(b, g.DY, g.Routes)
		source.output.Width, source.width, source.sums = count, units, t.shared.zeros(units)
		dz := view{data: t.shared.take(count * spaced(units)), row: spaced(units)}
		copyRows(dz.data, dz.row, source.stage(t.workers[0], region{rows: 1, columns: count}).data, units, count, units)
		copy(g.DShift, source.sums)
		samples := t.set.Padded(count)
		var transposed []float32
		if g.DX != nil {
			transposed = t.shared.zeros(b.Filters * samples)
			t.workers[0].transpose(transposed, samples, dz.data, dz.row, count, b.Filters)
		}
		t.run(inGroups(inputs, min(max(24, 16384/units/48*48), 384), func(w *worker, from, to int) {
			rows := to - from
			if g.DX != nil {
				dx := w.take(rows * samples)
				product := simd.Product{A: g.Kernel[from*b.Filters:], Rows: rows, Depth: b.Filters, Runs: 1, ARow: b.Filters, AStep: 1, BStep: samples, CRow: samples}
				w.multiplyWide(&product, transposed, dx, samples, false)
				w.transpose(g.DX[from:], inputs, dx, samples, rows, count)
			}
			if g.DKernel != nil {
				product := simd.Product{Rows: rows, Depth: count, Runs: 1, ARow: 1, AStep: spaced(rows), BStep: dz.row, CRow: spaced(units)}
				product.A = w.take(count * product.AStep)
				copyRows(product.A, product.AStep, g.X[from:], inputs, count, rows)
				dKernel := w.take(rows * product.CRow)
				w.multiplyWide(&product, dz.data, dKernel, units, false)
				copyRows(g.DKernel[from*b.Filters:], b.Filters, dKernel, product.CRow, rows, b.Filters)
			}
		}))
	})
}
