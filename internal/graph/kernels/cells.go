package kernels

// cells is a strided convolution as one of stride 1, which Winograd's method can take. Each of its pixels
// is a cell of the strides, with the channels of all the pixels in it. Taps that the kernel lacks are zeros.
type cells struct {
	Block
	strided *Block
	// lead is the zero taps before the kernel, which make the padding whole cells.
	lead [2]int
}

func newCells(b *Block) *cells {
	in, out := b.Input, b.unpooled()
	c := &cells{strided: b, Block: NewBlock(Grid{ceilDiv(in.Height, b.Strides[0]), ceilDiv(in.Width, b.Strides[1]), b.Strides[0] * b.Strides[1] * in.Channels})}
	c.Filters = b.Filters
	for axis, surplus := range []int{out.Height - c.Input.Height, out.Width - c.Input.Width} {
		before := ceilDiv(b.Pads[axis][0], b.Strides[axis])
		c.lead[axis] = before*b.Strides[axis] - b.Pads[axis][0]
		c.Size[axis] = ceilDiv(c.lead[axis]+b.Size[axis], b.Strides[axis])
		c.Pads[axis] = [2]int{before, surplus + c.Size[axis] - 1 - before}
	}
	return c
}

// eachTap returns the job that visits the weights of each tap, in the strided kernel and in that of the cells.
func (c *cells) eachTap(strided, celled []float32, visit func(strided, celled []float32)) job {
	b := c.strided
	size := b.Input.Channels * b.Filters
	return inGroups(b.Size[0]*b.Size[1], 32768/size, func(_ *worker, from, to int) {
		for tap := from; tap < to; tap++ {
			y, x := c.lead[0]+tap/b.Size[1], c.lead[1]+tap%b.Size[1]
			place := ((y/b.Strides[0]*c.Size[1]+x/b.Strides[1])*b.Strides[0]+y%b.Strides[0])*b.Strides[1] + x%b.Strides[1]
			visit(strided[tap*size:][:size], celled[place*size:][:size])
		}
	})
}

func (t *Team) cellKernel(c *cells, strided []float32) []float32 {
	kernel := t.shared.zeros(c.KernelSize())
	t.run(c.eachTap(strided, kernel, func(strided, celled []float32) { copy(celled, strided) }))
	return kernel
}

// pixels returns the area that a region of cells covers.
func (c *cells) pixels(r region) area {
	strides := c.strided.Strides
	return region{r.image, r.top * strides[0], r.left * strides[1], r.rows * strides[0], r.columns * strides[1]}.area(0, c.strided.Input.Channels)
}

// eachRow returns a view for the pixels of an area, and a function that visits each of its rows: as that
// view has it, and as a view of its cells has it, in pieces of a width.
func (c *cells) eachRow(w *worker, a area, celled view) (view, func(visit func(pixels, pieces []float32, width int))) {
	v, strides := a.list(w.take(a.size()*a.width), a.width), c.strided.Strides
	return v, func(visit func(pixels, pieces []float32, width int)) {
		for y := range a.rows {
			visit(v.data[y*v.row:], celled.data[y/strides[0]*celled.row+y%strides[0]*strides[1]*a.width:], strides[1]*a.width)
		}
	}
}

// cellSource gives the cells of a batch.
type cellSource struct {
	*cells
	in *reader
}

func (s cellSource) stage(w *worker, r region) view {
	v, a := w.newStage(r, s.Input.Channels), s.pixels(r)
	defer func(mark int) { w.used = mark }(w.used)
	pixels, rows := s.eachRow(w, a, v)
	s.in.read(w, a, pixels)
	rows(func(pixels, pieces []float32, width int) { copyRows(pieces, v.pixel, pixels, width, r.columns, width) })
	return v
}

// cellWriter takes whole cells of one image.
type cellWriter struct {
	*cells
	out writer
}

func (s cellWriter) write(w *worker, of area, from view) {
	defer func(mark int) { w.used = mark }(w.used)
	a := s.pixels(region{of.from / of.size(), of.top, of.left, of.rows, of.columns})
	pixels, rows := s.eachRow(w, a, from)
	rows(func(pixels, pieces []float32, width int) {
		copyRows(pixels, width, pieces, from.pixel, of.columns, width)
	})
	s.out.write(w, a, pixels)
}
