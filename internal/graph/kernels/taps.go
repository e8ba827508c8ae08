package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// A product takes at most so many pixels, channels and filters at a time, which stay in the second-level cache.
const bandPixels, bandChannels, bandFilters = 144, 384, 512

// tapProduct is a convolution as a sum of matrix products, one for each tap. Their rows are pixels of any images.
type tapProduct struct {
	block    *Block
	weights  panels
	reversed bool
	in       *reader
	out      writer
}

// panelWidth spares a matrix of three vectors a panel of one, whose product would be slow.
func panelWidth(set simd.Set, columns int) int {
	if set.Vectors(columns) == 3 {
		return 3 * set.Lanes
	}
	return set.PanelWidth()
}

// upcoming is one or two stretches of memory that products should bring into the cache. The second may be nil.
type upcoming [2][]float32

// upcoming returns the memory of so many pixels from one on.
func (s *reader) upcoming(pixel, pixels int) (u upcoming) {
	for i, tensor := range [][]float32{s.data, s.other} {
		if tensor != nil {
			u[i] = tensor[min(pixel*s.Channels, len(tensor)):min((pixel+pixels)*s.Channels, len(tensor))]
		}
	}
	return u
}

// share returns the part for one of a number of products.
func (u upcoming) share(product, products int) []float32 {
	values := u[0]
	if u[1] != nil {
		values, product, products = u[product%2], product/2, (products+1-product%2)/2
	}
	return values[product*len(values)/products : (product+1)*len(values)/products]
}

// newTapProduct also returns the job that must pack the weights first.
func (t *Team) newTapProduct(b *Block, k kernel, in *reader, out writer) (job, tapProduct) {
	p := tapProduct{b, t.newPanels(b, b.Size[0]*b.Size[1], panelWidth(t.set, b.Filters)), k.reversed, in, out}
	return p.weights.fill(func(w *worker, panel int) {
		k.pack(w, p.weights.at(panel), b.Input.Channels*p.weights.width, b, panel*p.weights.width, p.weights.width)
	}), p
}

// over returns the job that computes one phase for a number of images.
func (p tapProduct) over(ph phase, count, threads int) job {
	pixels, channels, panels := count*ph.results.size(), p.block.Input.Channels, p.weights.count
	bands, depth := ceilDiv(pixels, bandPixels), roundUp(ceilDiv(channels, ceilDiv(channels, bandChannels)), line)
	// Each group of filters reads the inputs again. How they are grouped changes no result.
	groups := max(ceilDiv(p.weights.filters, bandFilters), min(ceilDiv(4*threads, bands), p.weights.filters/64))
	return inGroups(bands*groups, min(8, bands/64), func(w *worker, first, last int) {
		for task, mark := first, w.used; task < last; task++ {
			band, group := task/groups, task%groups
			from, to := band*pixels/bands, (band+1)*pixels/bands
			left, right := group*panels/groups*p.weights.width, min(p.block.Filters, (group+1)*panels/groups*p.weights.width)
			results := area{ph.results, from, to, left, right - left}
			sums, next := w.newList(results), upcoming{}
			if ph.sources == ph.results && len(ph.taps) == 1 && depth >= channels && group == groups-1 {
				next = p.in.upcoming(to, to-from)
			}
			if len(ph.taps) == 0 {
				clear(sums.data)
			}
			for i, t := range ph.taps {
				for top, mark := 0, w.used; top < channels; top += depth {
					sources := area{ph.sources.moved(t.down, t.across), from, to, top, min(depth, channels-top)}
					p.multiply(w, t.number, sources, p.in.list(w, sources), results, sums, i > 0 || top > 0, next)
					w.used = mark
				}
			}
			p.out.write(w, results, sums)
			w.used = mark
		}
	})
}

// multiply stores in sums, or adds to them, the product of the values of sources and the weights of a tap.
func (p tapProduct) multiply(w *worker, tap int, sources area, values view, results area, sums view, add bool, next upcoming) {
	if p.reversed {
		tap = p.block.Size[0]*p.block.Size[1] - 1 - tap
	}
	width := p.weights.width
	piece := func(panel int) []float32 {
		return p.weights.at(panel % p.weights.count)[(tap*p.block.Input.Channels+sources.first)*width:][:sources.width*width]
	}
	product := simd.Product{A: values.data, Rows: sources.to - sources.from, Depth: sources.width, Runs: 1, ARow: values.pixel, AStep: 1, BStep: width, CRow: sums.pixel}
	for first := 0; first < results.width; first += width {
		panel := (results.first + first) / width
		if product.B, product.C, product.Vectors = piece(panel), sums.data[first:], w.Vectors(min(width, results.width-first)); add {
			product.Addend = product.C
		}
		if next[0] != nil {
			product.Ahead = next.share(first/width, ceilDiv(results.width, width))
		} else if p.weights.count*p.weights.size > cachedWeights {
			product.Ahead = piece(panel + 1)
		}
		w.Multiply(&product)
	}
}

// A part of a kernel's gradient has at least partPixels pixels, to repay the adding up of the parts. The parts and
// the tiles of the kernel make at least fewestTasks, where its size allows that.
const partPixels, fewestTasks = 384, 16

// sharesStages reports whether the tasks for a block's kernel should also compute its input's gradient, while
// they have both operands in the cache. Each must then have the whole kernel.
func sharesStages(b *Block, count int) bool {
	return b.Size == adjacent && b.Strides == adjacent && b.Pads == [2][2]int{} &&
		b.KernelSize() <= cachedWeights && count*b.Input.Height*b.Input.Width >= fewestTasks*partPixels
}

// kernelTiles returns into how many tiles a tap's channels and filters are cut, and into how many parts the pixels.
func kernelTiles(b *Block, pixels int) (down, across, parts int) {
	const longest, largest, shortest = 384, 384 * 192, 48
	taps, channels := b.Size[0]*b.Size[1], b.Input.Channels
	down, across = ceilDiv(channels, longest), ceilDiv(b.Filters, longest)
	for {
		rows, columns, tiles := channels/down, b.Filters/across, taps*down*across
		parts = powerOfTwo(min(pixels/partPixels, maxParts/tiles))
		switch {
		case rows*columns <= largest && (parts*tiles >= fewestTasks || max(rows, columns) < 2*shortest):
			return down, across, parts
		case rows >= columns:
			down *= 2
		default:
			across *= 2
		}
	}
}

// tapGradients returns a job that sums the gradient of a kernel over parts of the pixels, and one that adds
// up the parts. The first also computes input, unless that is nil; see [sharesStages].
func (t *Team) tapGradients(b *Block, in, dz *reader, input *tapProduct, dKernel, dBias []float32) (parts, total job) {
	ph, channels, filters := b.forwardPhase(), b.Input.Channels, b.Filters
	pixels := dz.count() * ph.results.size()
	down, across, count := kernelTiles(b, pixels)
	if input != nil {
		down, across, count = 1, 1, min(pixels/partPixels, maxParts)
	}
	sums := partials{parts: 1}
	if count > 1 {
		sums = t.newPartials(count, len(ph.taps)*channels+1, t.set.Padded(filters))
	}
	if sums.parts > 1 {
		total = sums.into(dKernel, dBias, filters)
	}
	cut := func(length, pieces, piece int) (first, width int) {
		edge := func(piece int) int { return min(length, piece*ceilDiv(length, line)/pieces*line) }
		return edge(piece), edge(piece+1) - edge(piece)
	}
	tiles := len(ph.taps) * down * across
	return job{sums.parts * tiles, func(w *worker, task int) {
		part, tap := task/tiles, ph.taps[task%tiles/(down*across)]
		x, dy := area{lattice: ph.sources.moved(tap.down, tap.across)}, area{lattice: ph.results}
		x.first, x.width = cut(channels, down, task/across%down)
		dy.first, dy.width = cut(filters, across, task%across)
		row, hasBias := spaced(w.Padded(dy.width)), dBias != nil && tap.number == 0 && x.first == 0
		tile, bias := w.take(x.width*row), w.zeros(dy.width)
		start, end := part*pixels/sums.parts, (part+1)*pixels/sums.parts
		for band, bands, mark := 0, ceilDiv(end-start, bandPixels), w.used; band < bands; band++ {
			x.from, x.to = start+band*(end-start)/bands, start+(band+1)*(end-start)/bands
			dy.from, dy.to = x.from, x.to
			values, gradients := in.list(w, x), dz.list(w, dy)
			product := simd.Product{A: values.data, Rows: x.width, Depth: x.to - x.from, Runs: 1, ARow: 1, AStep: values.pixel, BStep: gradients.pixel, CRow: row}
			for first, width := 0, panelWidth(t.set, dy.width); first < dy.width; first += width {
				if product.B, product.C, product.Vectors = gradients.data[first:], tile[first:], w.Vectors(min(width, dy.width-first)); band > 0 {
					product.Addend = product.C
				}
				if across == 1 {
					product.Ahead = dz.upcoming(dy.to, product.Depth).share(first/width, ceilDiv(dy.width, width))
				}
				w.Multiply(&product)
			}
			if hasBias {
				w.addRows(bias, gradients.data, gradients.pixel, dy.to-dy.from)
			}
			if input != nil {
				input.multiply(w, 0, dy, gradients, x, values, false, in.upcoming(x.to, product.Depth))
				input.out.write(w, x, values)
			}
			w.used = mark
		}
		kernel, shift, stride := dKernel, dBias, filters
		if sums.parts > 1 {
			kernel, shift, stride = sums.part(part), sums.part(part)[(sums.rows-1)*sums.columns:], sums.columns
		}
		if copyRows(kernel[(tap.number*channels+x.first)*stride+dy.first:], stride, tile, row, x.width, dy.width); hasBias {
			copy(shift[dy.first:], bias)
		}
	}}, total
}

// addRows adds the rows of a matrix to sums.
func (w *worker) addRows(sums, matrix []float32, row, rows int) {
	defer func(mark int) { w.used = mark }(w.used)
	ones := w.filled(len(sums), nil, 1)
	w.Sweep(&simd.Sweep{Stroke: simd.Mix, Dst: sums, A: matrix, B: sums, Scale: ones, Shift: w.zeros(len(sums)), ScaleB: ones,
		Rows: rows, Columns: len(sums), ARow: row, Low: -infinity, High: infinity})
}
