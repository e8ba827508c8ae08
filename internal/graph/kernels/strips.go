package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// strips computes a depthwise convolution a strip of channels at a time, from top to bottom. The rows that
// its windows read lie in a small buffer. Where a product widens the channels first, that fills the buffer,
// and the wide image never exists.
type strips struct {
	*Block
	output      Grid
	layout      matrix // its panels are the strips, and hold the weights of the product, if there is one
	widening    sink   // of the product; its block is nil without one
	taps, shift []float32
	row         int // of the buffer
	// The output is cut into chunks of rows by its shape alone, as sums over pixels are taken for each.
	chunks, chunkRows int
}

// inStrips reports whether [strips] can compute the block.
func (b *Block) inStrips(set simd.Set) bool {
	return b.Depthwise && b.Pool == 1 && b.Filters >= set.Lanes && b.Size[0] == b.Size[1] && b.Strides[0] == b.Strides[1] &&
		simd.Slides(b.Size[0], b.Strides[0]) && max(b.Pads[0][0], b.Pads[0][1]) < b.Size[0]
}

func (t *Team) newStrips(b *Block, weights Weights) *strips {
	const bufferValues = 16384
	s, strip, taps := &strips{Block: b, output: b.Output()}, t.set.StripWidth(), b.Size[0]*b.Size[1]
	s.layout = matrix{Block: b, lanes: t.set.Lanes, width: min(strip, b.Filters/t.set.Lanes*t.set.Lanes)}
	s.row = (b.Pads[1][0] + b.Input.Width + b.Pads[1][1]) * strip
	s.chunkRows = ceilDiv(s.output.Height, ceilDiv(s.output.Height, max(2, bufferValues/(s.row*b.Strides[0]))))
	s.chunks = ceilDiv(s.output.Height, s.chunkRows)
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

// widen puts a block that is [Block.Pointwise] before the convolution, and returns the job that packs its weights.
func (s *strips) widen(t *Team, b *Block, weights Weights) job {
	s.layout.Block, s.layout.depth, s.widening = b, b.Input.Channels, t.newSink(b, weights)
	s.layout.data = t.shared.take(s.layout.size())
	return s.layout.pack([][]float32{weights.Kernel})
}

// job computes y from x. Sums, unless nil, gets for each image and chunk the total of each channel.
func (s *strips) job(x, y, sums []float32, threads int) job {
	panels, in := s.layout.panels(), s.layout.Input.Size()
	whole := len(x) / in * panels
	parts := 1
	if whole < 4*threads && whole%threads != 0 {
		parts = min(s.chunks, threads)
	}
	return inGroups(whole*parts, min(panels, whole/(8*threads)), func(w *worker, from, to int) {
		rows := min(s.Input.Height, (s.chunkRows-1)*s.Strides[0]+s.Size[0])
		run := stripRun{strips: s, worker: w, buffer: w.take(rows * s.row)}
		run.clearMargins()
		for task := from; task < to; task++ {
			image, part := task/parts/panels, task%parts
			run.x, run.panel, run.top, run.end = x[image*in:][:in], task/parts%panels, 0, 0
			run.first, run.width = s.layout.span(run.panel)
			for chunk := part * s.chunks / parts; chunk < (part+1)*s.chunks/parts; chunk++ {
				var total []float32
				if sums != nil {
					total = sums[(image*s.chunks+chunk)*s.Filters+run.first:]
				}
				run.convolve(chunk*s.chunkRows, y[s.output.offset(image, chunk*s.chunkRows, 0)+run.first:], total)
			}
		}
	})
}

// stripRun is one strip of one image in progress.
type stripRun struct {
	*strips
	*worker
	x                   []float32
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

// convolve computes the chunk that begins at a row of the output.
func (r *stripRun) convolve(row int, y, sums []float32) {
	mark, size, stride := r.arena.used, r.Size[0], r.Strides[0]
	rows, top := min(r.chunkRows, r.output.Height-row), row*stride-r.Pads[0][0]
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
		r.Move(&simd.Moving{Dst: y, Src: p.Dst, Sums: sums, Rows: 1, Columns: rows * p.Columns, Vectors: p.Vectors, DstPixel: r.Filters, SrcPixel: r.width})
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
	in, rows, strip := r.layout.Input, end-top-kept, r.StripWidth()
	if rows == 0 {
		return
	}
	x := r.x[in.offset(0, top+kept, 0):]
	move := simd.Moving{Dst: r.buffer[kept*r.row+r.Pads[1][0]*strip:], Rows: rows, Columns: in.Width, Vectors: r.Vectors(r.width), DstPixel: strip, DstRow: r.row}
	b := r.widening.block
	if b == nil {
		move.Src, move.SrcPixel, move.SrcRow = x[r.first:], in.Channels, in.Width*in.Channels
		r.Move(&move)
		return
	}
	p := simd.Product{A: x, B: r.layout.at(r.panel, 0), Ahead: r.layout.at((r.panel+1)%r.layout.panels(), 0), Vectors: move.Vectors,
		Scale: r.widening.scale[r.first:], Shift: r.widening.shift[r.first:], Low: b.Low, High: b.High,
		Depth: in.Channels, Runs: 1, ARow: in.Channels, AStep: 1, BStep: r.width}
	// Short rows would give a product low tiles, so they are multiplied as one and then moved.
	const longRow = 24
	written := r.buffer[kept*r.row:][:rows*r.row] // a curve leaves the margins at zero
	if in.Width >= longRow {
		p.C, p.Rows, p.CRow, p.Repeats, p.ANext, p.CNext, p.Ahead = move.Dst, in.Width, strip, rows-1, in.Width*in.Channels, r.row, nil
	} else {
		written = r.take(rows * in.Width * r.width)
		p.C, p.Rows, p.CRow = written, rows*in.Width, r.width
	}
	if r.Multiply(&p); b.Curve != 0 {
		r.activate(b.Curve, written)
	}
	if in.Width < longRow {
		move.Src, move.SrcPixel, move.SrcRow = written, r.width, in.Width*r.width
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
		if before := c.feeder(s); before != nil && before.block.Pointwise() && before.block.Integers == nil &&
			before.Addend == 0 && before.block.Output() == s.block.Input {
			c.setups, x = append(c.setups, strips.widen(c.team, before.block, before.weights)), before.X
			c.absorb(s, before)
		}
		var sums Tensor
		for _, after := range c.steps {
			if after.mean && after.inputs[0] == y && c.sizes[after.outputs[0]] == strips.Filters && sums == 0 {
				sums = c.newTensor(strips.chunks * strips.Filters)
				s.outputs, after.inputs, after.run = append(s.outputs, sums), []Tensor{sums}, strips.mean(sums, after.outputs[0])
			}
		}
		s.ready(func(c crew, values tensors) { c.run(strips.job(values[x], values[y], values[sums], c.threads)) })
	}
}

// mean returns the run that adds up the sums of the chunks.
func (s *strips) mean(sums, y Tensor) func(c crew, values tensors) {
	return func(c crew, values tensors) {
		c.run(job{1, func(w *worker, _ int) {
			w.Gather(&simd.Gathering{Dst: values[y], Src: values[sums], Pixels: c.images, Channels: s.Filters, Height: 1, Width: s.chunks,
				SrcStep: s.chunks * s.Filters, Factor: 1 / float32(s.output.Height*s.output.Width)})
		}})
	}
}
