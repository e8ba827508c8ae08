package kernels

// Unit is a convolution in training, with what comes between it and the one before. Its block has no
// pooling, and no activation but a limit. Its input is [Deferred], and it measures its output for a
// normalization that the next unit applies. So a layer stores one tensor, and reads it as seldom as it can.
type Unit struct {
	Block
	In           Deferred
	Kernel, Bias []float32 // the bias may be nil
}

func (u *Unit) limit() Activation { return Activation{Low: u.Low, High: u.High} }

// unitMethod is how a unit convolves.
type unitMethod int

const (
	byTaps    unitMethod = iota // a product for each tap, over pixels of any images
	byPatches                   // as a block does
	byCells                     // as a block does, on its [cells]
	byStencil                   // depthwise
)

func (t *Team) unitMethod(b *Block, count int) unitMethod {
	const thin = 8 // channels, which would make the product of one tap too shallow
	switch {
	case b.Depthwise:
		return byStencil
	case winogradPays(t.set, b, count) || b.Input.Channels < thin && b.Size != [2]int{1, 1}:
		return byPatches
	case b.Strides != adjacent && winogradPays(t.set, &newCells(b).Block, count):
		return byCells
	}
	return byTaps
}

// Convolve computes a unit into y. It writes the mean and the uncorrected variance of each filter, unless those are nil.
func (t *Team) Convolve(u *Unit, y, mean, variance []float32) {
	t.exclusively(func() {
		b, in := &u.Block, t.deferredReader(u.Input, u.In)
		out := &outputWriter{images: images{b.Output(), y}, shift: t.shared.filled(b.Filters, u.Bias, 0), limit: u.limit(), streams: outgrowsCache(y)}
		if mean != nil {
			out.ledger = t.newLedger(out.Grid, false)
		}
		var setup, convolve job
		switch count := in.count(); t.unitMethod(b, count) {
		case byStencil:
			convolve = t.stencil(b, u.Kernel, in, out)
		case byPatches:
			var method convolution
			setup, method = t.method(b, kernel{values: u.Kernel}, count)
			convolve = method(in, count, &sink{block: b, writer: out})
		case byCells:
			var method convolution
			c := newCells(b)
			setup, method = t.method(&c.Block, kernel{values: t.cellKernel(c, u.Kernel)}, count)
			convolve = method(cellSource{c, in}, count, &sink{block: b, writer: out})
		case byTaps:
			var product tapProduct
			setup, product = t.newTapProduct(b, kernel{values: u.Kernel}, in, out)
			convolve = product.over(b.forwardPhase(), count, len(t.workers))
		}
		t.run(setup)
		if t.run(convolve); mean != nil {
			pixels := float64(len(y) / b.Filters)
			t.run(out.ledger.totals(func(c int, total moment) {
				average := total.sum / pixels
				mean[c], variance[c] = float32(average), float32(max(0, total.product/pixels-average*average))
			}))
		}
	})
}

// UnitGradients are the results of a unit's backward pass. Without In.DX, nothing is computed for the input.
// DKernel and DBias may be nil together, and a plain input then needs no X. So may DBias alone.
type UnitGradients struct {
	In             DeferredGradients
	DKernel, DBias []float32
}

// ConvolveBackward computes the gradients of [Team.Convolve].
func (t *Team) ConvolveBackward(u *Unit, dy Upstream, g UnitGradients) {
	t.exclusively(func() {
		b, in, dz := &u.Block, t.deferredReader(u.Input, u.In), t.upstreamReader(u.Output(), dy, u.limit())
		var out *gradientWriter
		if g.In.DX != nil {
			out = t.newGradientWriter(in, u.In.Norm, g.In)
		}
		gradients := t.convolutionGradients
		if b.Depthwise {
			gradients = t.stencilGradients
		}
		plan, inputTotals := gradients(b, u.Kernel, in, dz, out, g), job{}
		t.run(plan.setup)
		if t.run(plan.work...); out != nil {
			inputTotals = out.totals()
		}
		t.run(plan.total, inputTotals)
		t.run(plan.last)
	})
}

// backwardPlan is the rounds of a backward pass.
type backwardPlan struct {
	setup       job
	work        []job
	total, last job
}

// convolutionGradients plans the gradients of the kernel, unless g.DKernel is nil, and of the input, unless out is.
func (t *Team) convolutionGradients(b *Block, weights []float32, in, dz *reader, out *gradientWriter, g UnitGradients) (plan backwardPlan) {
	count := dz.count()
	method, patched, x := t.unitMethod(b, count), b, source(in)
	var dx writer = out
	if method == byCells {
		c, dKernel := newCells(b), g.DKernel
		patched, x, dx, weights = &c.Block, cellSource{c, in}, cellWriter{c, out}, t.cellKernel(c, weights)
		if dKernel != nil {
			g.DKernel = t.shared.take(c.KernelSize())
			plan.last = c.eachTap(dKernel, g.DKernel, func(strided, celled []float32) { copy(strided, celled) })
		}
	}
	var alongside *tapProduct
	switch reverse := patched.reversed(); {
	case out == nil:
	case winogradPays(t.set, patched, count):
		var convolve convolution
		plan.setup, convolve = t.method(&reverse, kernel{weights, true}, count)
		plan.work = append(plan.work, convolve(dz, count, &sink{block: &reverse, writer: dx}))
	default:
		var product tapProduct
		plan.setup, product = t.newTapProduct(&reverse, kernel{weights, true}, dz, out)
		if g.DKernel != nil && sharesStages(b, count) {
			alongside = &product
			break
		}
		for _, p := range b.backwardPhases() {
			plan.work = append(plan.work, product.over(p, count, len(t.workers)))
		}
	}
	if g.DKernel == nil {
		return plan
	}
	var parts job
	if method != byTaps {
		parts, plan.total = t.weightGradients(patched, x, gradients{block: b, output: dz.images, reader: dz}, g.DKernel, g.DBias)
	} else {
		parts, plan.total = t.tapGradients(b, in, dz, alongside, g.DKernel, g.DBias)
	}
	plan.work = append([]job{parts}, plan.work...) // the long tasks first
	return plan
}
