package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// strips computes a depthwise convolution a strip of channels at a time, from top to bottom. The rows that
// its windows read lie in a small buffer. Where a product widens the channels first, that fills the buffer,
// and the wide image never exists.
type strips struct {
	*Block
	source, output Grid   // source is the input of the product, if there is one
	layout         matrix // its panels are the strips, and hold the weights of the product, if there is one
	widening       sink   // of the product; its block is nil without one
	taps, shift    []float32
	row            int // of the buffer
	mostRows       int // of the output, whose windows the buffer holds
}

// inStrips reports whether [strips] can compute the block.
func (b *Block) inStrips(set simd.Set) bool {
	return b.Depthwise && b.Pool == 1 && b.Filters >= set.Lanes && b.Size[0] == b.Size[1] && b.Strides[0] == b.Strides[1] &&
		simd.Slides(b.Size[0], b.Strides[0]) && max(b.Pads[0][0], b.Pads[0][1]) < b.Size[0]
}

func (t *Team) newStrips(b *Block, weights Weights) *strips {
	const bufferValues = 16384
	s, strip, taps := &strips{Block: b, source: b.Input, output: b.Output()}, t.set.StripWidth(), b.Size[0]*b.Size[1]
	s.layout = matrix{Block: b, lanes: t.set.Lanes, width: min(strip, b.Filters/t.set.Lanes*t.set.Lanes)}
	s.row = (b.Pads[1][0] + b.Input.Width + b.Pads[1][1]) * strip
	s.mostRows = ceilDiv(s.output.Height, ceilDiv(s.output.Height, max(2, bufferValues/(s.row*b.Strides[0]))))
	s.taps, s.shift = t.shared.zeros(s.layout.panels()*taps*strip), t.perChannel(b, weights.Shift, 0)
	scale := t.perChannel(b, weights.Scale, 1)
	for panel := range s.layout.panels() {
		first, width := s.layout.span(panel)
		for tap := range taps {
			scaled := s.taps[(panel*taps+tap)*strip:][:width]
			copy(scaled, weights.Kernel[tap*b.Filters+first:])
			multiplyBy(scaled, scale[first:])
		}
	}
	return s
}

// widens reports whether a block can fill the buffer of [strips]: a product, or a first layer's small convolution.
func (b *Block) widens() bool {
	const colours = 4
	return b.Integers == nil && (b.Pointwise() || b.Filters > 0 && !b.Depthwise && b.Pool == 1 && b.Input.Channels <= colours)
}

// widen puts a block before the convolution, and returns the job that packs its weights.
func (s *strips) widen(t *Team, b *Block, weights Weights) job {
	s.layout.Block, s.source, s.widening = b.asProduct(), b.Input, t.newSink(b, weights)
	s.layout.depth = s.layout.Input.Channels
	s.layout.data = t.shared.take(s.layout.size())
	return s.layout.pack([][]float32{weights.Kernel})
}

// job computes y from x. Sums, unless nil, gets the total of each channel for each row of y.
func (s *strips) job(x, y, sums []float32, threads int) job {
	panels, in, height := s.layout.panels(), s.source.Size(), s.output.Height
	// Threads share an image by its rows, as the steps before and after do, unless too much of
	// the product would then be computed twice, for the rows that two parts read.
	count, fewestRows := len(x)/in, 3
	if s.widening.block != nil {
		fewestRows = max(fewestRows, 7*(s.Size[0]-s.Strides[0])/(2*s.Strides[0]))
	}
	parts := max(1, min(threads/count, height/fewestRows))
	tasks := count * parts * panels
	return inGroups(tasks, min(panels, tasks/(8*threads)), func(w *worker, from, to int) {
		run := stripRun{strips: s, worker: w, x: images{Grid: s.source}, buffer: w.take(min(s.Input.Height, (s.mostRows-1)*s.Strides[0]+s.Size[0]) * s.row)}
		run.clearMargins()
		for task := from; task < to; task++ {
			image, part := task/panels/parts, task/panels%parts
			run.x.data, run.panel, run.top, run.end = x[image*in:][:in], task%panels, 0, 0
			run.first, run.width = s.layout.span(run.panel)
			for row, end := part*height/parts, (part+1)*height/parts; row < end; row += s.mostRows {
				var totals []float32
				if sums != nil {
					totals = sums[(image*height+row)*s.Filters+run.first:]
				}
				run.convolve(row, min(s.mostRows, end-row), y[s.output.offset(image, row, 0)+run.first:], totals)
			}
		}
	})
}

// stripRun is one strip of one image in progress.
type stripRun struct {
	*strips
	*worker
	x                   images
	panel, first, width int
	buffer              []float32
	top, end            int // the rows of the image that are in the buffer
}

func (r *stripRun) clearMargins() {
	left, right := r.Pads[1][0]*r.StripWidth(), (r.Pads[1][0]+r.Input.Width)*r.StripWidth()
	for start := 0; start < len(r.buffer); start += r.row {
		clear(r.buffer[start : start+left])
		clear(r.buffer[start+right : start+r.row])
	}
}

// convolve computes some rows of the output.
func (r *stripRun) convolve(row, rows int, y, sums []float32) {
	mark, size, stride := r.arena.used, r.Size[0], r.Strides[0]
	top := row*stride - r.Pads[0][0]
	r.load(max(0, top), min(r.Input.Height, top+(rows-1)*stride+size))
	p := simd.Sliding{Dst: y, Src: r.buffer, Weights: r.taps[r.panel*size*size*r.StripWidth():], Shift: r.shift[r.first:],
		Size: size, Stride: stride, Rows: rows, Columns: r.output.Width, Vectors: r.Vectors(r.width),
		Top: top - r.top, SrcRows: r.end - r.top, DstPixel: r.Filters, SrcRow: r.row, Low: r.Low, High: r.High}
	if r.Curve == 0 && sums == nil {
		r.Slide(&p)
	} else {
		p.Dst, p.DstPixel = r.take(rows*p.Columns*r.width), r.width
		if r.Slide(&p); r.Curve != 0 {
			r.activate(r.Curve, p.Dst)
		}
		r.Move(&simd.Moving{Dst: y, Src: p.Dst, Sums: sums, Rows: rows, Columns: p.Columns, Vectors: p.Vectors,
			DstPixel: r.Filters, DstRow: p.Columns * r.Filters, SrcPixel: r.width, SrcRow: p.Columns * r.width, SumsRow: r.Filters})
	}
	r.arena.used = mark
}

// load moves the buffer on to other rows, and keeps those that it has.
func (r *stripRun) load(top, end int) {
	kept := max(0, r.end-top)
	if kept > 0 {
		copy(r.buffer, r.buffer[(top-r.top)*r.row:][:kept*r.row])
	}
	r.top, r.end = top, end
	added, strip := region{0, top + kept, 0, end - top - kept, r.Input.Width}, r.StripWidth()
	if added.rows == 0 {
		return
	}
	move := simd.Moving{Dst: r.buffer[kept*r.row+r.Pads[1][0]*strip:], Rows: added.rows, Columns: added.columns, Vectors: r.Vectors(r.width),
		DstPixel: strip, DstRow: r.row}
	b := r.widening.block
	if b == nil {
		move.Src, move.SrcPixel, move.SrcRow = r.x.data[r.x.offset(0, added.top, 0)+r.first:], r.Filters, added.columns*r.Filters
		r.Move(&move)
		return
	}
	var in view
	if b.Pointwise() {
		in = view{r.x.data[r.x.offset(0, added.top, 0):], b.Input.Channels, added.columns * b.Input.Channels}
	} else {
		in = r.x.stage(r.worker, b.reads(added))
	}
	p := b.overWindows(in, added, r.width)
	p.B, p.Vectors = r.layout.at(r.panel, 0), move.Vectors
	p.Scale, p.Shift, p.Low, p.High = r.widening.scale[r.first:], r.widening.shift[r.first:], b.Low, b.High
	// Short rows would give a product low tiles, so they are multiplied as one and then moved.
	const longRow = 24
	short, written := b.Pointwise() && added.columns < longRow, r.buffer[kept*r.row:][:added.rows*r.row] // a curve leaves the margins at zero
	if p.C, p.CRow, p.CNext = move.Dst, strip, r.row; short {
		written = r.take(added.rows * added.columns * r.width)
		p.C, p.Rows, p.CRow, p.Repeats, p.Ahead = written, added.rows*added.columns, r.width, 0, r.layout.at((r.panel+1)%r.layout.panels(), 0)
	}
	if r.Multiply(&p); b.Curve != 0 {
		r.activate(b.Curve, written)
	}
	if short {
		move.Src, move.SrcPixel, move.SrcRow = written, r.width, added.columns*r.width
		r.Move(&move)
	}
}

// depthwiseInStrips returns the pass of a block that is [Block.inStrips].
func (t *Team) depthwiseInStrips(b *Block, weights Weights) pass {
	s := t.newStrips(b, weights)
	return func(a Activations) job { return s.job(a.X, a.Y, nil, t.sharing(a)) }
}

// fuseStrips joins depthwise convolutions to the product before them, and to the mean of their pixels.
func (c *compiler) fuseStrips() {
	for _, s := range c.steps {
		if s.block == nil || !s.block.inStrips(c.team.set) {
			continue
		}
		strips, x, y := c.team.newStrips(s.block, s.weights), s.X, s.outputs[0]
		if before := c.feeder(s); before != nil && before.block.widens() && before.Addend == 0 && before.block.Output() == s.block.Input {
			c.setups, x = append(c.setups, strips.widen(c.team, before.block, before.weights)), before.X
			c.absorb(s, before)
		}
		var sums Tensor
		for _, after := range c.steps {
			if after.mean && after.inputs[0] == y && c.sizes[after.outputs[0]] == strips.Filters && sums == 0 {
				sums = c.newTensor(strips.output.Height * strips.Filters)
				s.outputs, after.inputs, after.run = append(s.outputs, sums), []Tensor{sums}, strips.mean(sums, after.outputs[0])
			}
		}
		s.ready(func(c crew, values tensors) { c.run(strips.job(values[x], values[y], values[sums], c.threads)) })
	}
}

// mean returns the run that adds up the sums of the rows.
func (s *strips) mean(sums, y Tensor) func(c crew, values tensors) {
	return func(c crew, values tensors) {
		c.run(job{1, func(w *worker, _ int) {
			w.Gather(&simd.Gathering{Dst: values[y], Src: values[sums], Pixels: c.images, Channels: s.Filters, Height: 1, Width: s.output.Height,
				SrcStep: s.output.Height * s.Filters, Factor: 1 / float32(s.output.Height*s.output.Width)})
		}})
	}
}
