package kernels

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// pixelwise is a block that computes each pixel on its own. A run of them takes a band of pixels from end to end.
type pixelwise struct {
	Operands
	channels int // of the result
	// band computes the pixels of the batch from first on that a.Y holds. Its X and Addend are those pixels,
	// except that a block which gathers gets all of X.
	band    func(w *worker, a Activations, first int)
	gathers bool
	// shared, if not nil, shares out pixels that are too few for a band on each thread.
	shared pass
}

func (c *compiler) byWinograd(b *Block) bool {
	return b.Filters > 0 && !b.Depthwise && b.Integers == nil && winogradPays(c.team.set, b, manyImages)
}

// unfolds reports whether a convolution is best computed as a product, on a copy of each pixel's window.
func (b *Block) unfolds() bool {
	return !b.Depthwise && b.Integers == nil && !b.Pointwise() && b.Pool == 1 && b.Filters >= 64 && b.Size[1]*b.Input.Channels >= 32
}

func (b *Block) pixels() int { return b.Output().Height * b.Output().Width }

// isPixelwise reports whether a block can be in a run of bands. One that unfolds can only begin it.
func (c *compiler) isPixelwise(b *Block) bool {
	return b != nil && (b.Pointwise() || b.Filters == 0 && b.Pool == 1 && b.Attention == nil || b.unfolds() && !c.byWinograd(b))
}

func (c *compiler) fuseBands() {
	for _, s := range slices.Backward(c.steps) {
		if !c.isPixelwise(s.block) {
			continue
		}
		run := []*step{s}
		for before := c.feeder(s); before != nil && !run[0].block.unfolds() && c.isPixelwise(before.block) &&
			before.block.pixels() == s.block.pixels(); before = c.feeder(before) {
			run = slices.Insert(run, 0, before)
		}
		var blocks []pixelwise
		for _, member := range run {
			blocks = append(blocks, c.pixelwise(member.block, member.weights, member.Operands)...)
		}
		for _, member := range slices.Backward(run[:len(run)-1]) {
			c.absorb(s, member)
			member.ready(nil)
		}
		s.ready(inBands(blocks, s.outputs[0]))
	}
}

func (c *compiler) pixelwise(b *Block, weights Weights, operands Operands) []pixelwise {
	channels := b.Output().Channels
	switch {
	case b.unfolds():
		return c.unfolded(b, weights, operands.X)
	case b.Filters == 0 && b.LayerNorm == nil:
		return []pixelwise{{Operands: operands, channels: channels, band: c.team.newSink(b, weights).rescale}}
	}
	pass := c.prepare(b, weights)
	return []pixelwise{{Operands: operands, channels: channels, shared: pass, band: func(w *worker, a Activations, _ int) { pass(a).alone(w) }}}
}

// unfolded returns a convolution as the copying of its windows and a product.
func (c *compiler) unfolded(b *Block, weights Weights, x Tensor) []pixelwise {
	product := b.asProduct()
	windows := pixelwise{Operands: Operands{X: x}, channels: product.Input.Channels, band: b.unfold, gathers: true}
	return append([]pixelwise{windows}, c.pixelwise(product, weights, Operands{})...)
}

// asProduct returns the convolution as one of 1x1, on pixels that hold whole windows.
func (b *Block) asProduct() *Block {
	product, out := *b, b.Output()
	product.Input = Grid{out.Height, out.Width, b.KernelSize() / b.Filters}
	product.Size, product.Strides, product.Pads = [2]int{1, 1}, [2]int{1, 1}, [2][2]int{}
	return &product
}

func (b *Block) unfold(_ *worker, a Activations, first int) {
	in, out, length := b.Input, b.Output(), b.Size[1]*b.Input.Channels
	for pixel, y := first, a.Y; len(y) > 0; pixel++ {
		r := b.reads(region{pixel / (out.Height * out.Width), pixel / out.Width % out.Height, pixel % out.Width, 1, 1})
		from, to := max(0, r.left), min(in.Width, r.left+r.columns)
		for row := r.top; row < r.top+r.rows; row, y = row+1, y[length:] {
			inside := row >= 0 && row < in.Height && from < to
			if !inside || to-from < r.columns {
				clear(y[:length])
			}
			if inside {
				copy(y[(from-r.left)*in.Channels:], a.X[in.offset(r.image, row, from):in.offset(r.image, row, to)])
			}
		}
	}
}

// rescale is [pixelwise.band] for a block without a convolution or a pooling.
func (s sink) rescale(w *worker, a Activations, first int) {
	b, channels := s.block, s.output.Channels
	x := images{Grid{1, len(a.X) / channels, channels}, a.X}
	p := simd.Pooling{Scale: s.scale, Shift: s.shift, Window: 1, Vectors: w.Vectors(channels), DstPixel: channels, SrcPixel: channels, Low: b.Low, High: b.High}
	src := a.X
	if channels%w.Lanes != 0 {
		src = x.stage(w, region{rows: 1, columns: x.Width}).data
	}
	for done := 0; done < x.Width; done += p.Pixels {
		if p.Pixels = x.Width - done; b.Gated {
			image := (first + done) / b.pixels()
			p.Pixels, p.Scale = min(p.Pixels, (image+1)*b.pixels()-first-done), w.take(w.Padded(channels))
			copy(p.Scale, a.Gates[image*channels:][:channels])
		}
		p.Src, p.Dst = src[done*channels:], a.Y[done*channels:][:p.Pixels*channels]
		w.Pool(&p)
	}
	if b.Curve != 0 {
		w.activate(b.Curve, a.Y)
	}
}

// on computes the pixels of y, from first on.
func (b pixelwise) on(w *worker, values tensors, x, y []float32, first int) {
	mark := w.used
	a := Activations{X: x, Y: y, Gates: values[b.Gates], threads: 1}
	if b.Addend != 0 {
		a.Addend = values[b.Addend][first*b.channels:][:len(y)]
	}
	b.band(w, a, first)
	w.used = mark
}

// input returns some pixels of x, as [pixelwise.band] takes them.
func (b pixelwise) input(x []float32, pixels, from, to int) []float32 {
	if b.gathers {
		return x
	}
	return x[len(x)/pixels*from : len(x)/pixels*to]
}

func inBands(blocks []pixelwise, output Tensor) func(c crew, values tensors) {
	const fewestRows = 48 // below that, a thread has too little work for reading all the weights
	last, widest := len(blocks)-1, 0
	for _, b := range blocks {
		widest = max(widest, b.channels)
	}
	return func(c crew, values tensors) {
		pixels := len(values[output]) / blocks[last].channels
		if c.threads > 1 && pixels < fewestRows*c.threads {
			blockByBlock(c, blocks, values, output)
			return
		}
		bands := roundUp(ceilDiv(pixels, min(max(productRows, taskValues/widest), 4*productRows)), c.threads)
		c.run(job{bands, func(w *worker, band int) {
			from, to := band*pixels/bands, (band+1)*pixels/bands
			x := blocks[0].input(values[blocks[0].X], pixels, from, to)
			for i, b := range blocks {
				y := values[output][from*blocks[last].channels : to*blocks[last].channels]
				if i < last {
					y = w.take((to - from) * b.channels)
				}
				b.on(w, values, x, y, from)
				x = y
			}
		}})
	}
}

func blockByBlock(c crew, blocks []pixelwise, values tensors, output Tensor) {
	x, pixels := values[blocks[0].X], len(values[output])/blocks[len(blocks)-1].channels
	for i, b := range blocks {
		y := values[output]
		if i < len(blocks)-1 {
			y = c.memory().take(pixels * b.channels)
		}
		if b.shared != nil {
			c.run(b.shared(Activations{X: x, Y: y, Addend: values[b.Addend], threads: c.threads}))
		} else {
			c.run(inGroups(pixels, taskValues/b.channels, func(w *worker, from, to int) {
				b.on(w, values, b.input(x, pixels, from, to), y[from*b.channels:to*b.channels], from)
			}))
		}
		x = y
	}
}
