package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// Winograd's method turns a 6x6 tile of inputs into 4x4 outputs of a 3x3 kernel, 3x3 of a 4x4 or
// 2x2 of a 5x5, with one multiplication for each of the 36 positions. Over channels and filters,
// each position is a matrix product.
const (
	points    = simd.Points
	positions = points * points
)

// tileSide returns the side of a tile's outputs.
func tileSide(b *Block) int { return points + 1 - b.Size[0] }

func winogradFits(b *Block) bool {
	return b.Size[0] == b.Size[1] && b.Size[0] >= 3 && b.Size[0] <= 5 && b.Strides == [2]int{1, 1}
}

// winogradPays compares the two methods' work, in units of one vector multiplication.
func winogradPays(set simd.Set, b *Block, count int) bool {
	const tileTransform, kernelTransform = 320, 400 // for one vector
	if !winogradFits(b) {
		return false
	}
	g, side := b.used(), tileSide(b)
	pairs := b.Input.Channels * set.Vectors(b.Filters)
	tile := positions*pairs + tileTransform*(set.Vectors(b.Input.Channels)+set.Vectors(b.Filters))
	tiles := ceilDiv(g.Height, side) * ceilDiv(g.Width, side)
	return count*tiles*tile+pairs*kernelTransform < count*g.Height*g.Width*b.Size[0]*b.Size[1]*pairs
}

// tiles is a tiling whose patches hold whole tiles and whole pooling windows.
type tiles struct {
	tiling
	block *Block
	side  int
	group int // patches that are multiplied together
}

// newTiles aims at products of a number of tiles.
func newTiles(b *Block, count int) *tiles {
	t := &tiles{block: b, side: tileSide(b)}
	unit := t.side
	for unit%b.Pool != 0 {
		unit += t.side
	}
	area := t.side * t.side
	t.tiling = newTiling(b.used(), unit, count*area)
	t.group = max(1, count*area/(t.rows*t.columns))
	return t
}

// whole returns a patch, grown to whole tiles.
func (t *tiles) whole(index int) region {
	r := t.patch(index)
	r.rows, r.columns = roundUp(r.rows, t.side), roundUp(r.columns, t.side)
	return r
}

// spectrum holds a matrix for each position, with a row for each tile.
type spectrum struct {
	data            []float32
	rows, row, size int
}

func (t *tiles) newSpectrum(w *worker, from, to, row int) spectrum {
	rows := 0
	for index := from; index < to; index++ {
		rows += t.tilesIn(index)
	}
	return takeSpectrum(&w.arena, rows, row)
}

func (t *tiles) tilesIn(patch int) int {
	r := t.whole(patch)
	return r.rows * r.columns / (t.side * t.side)
}

func takeSpectrum(memory *arena, rows, row int) spectrum {
	s := spectrum{rows: rows, row: row, size: spaced(rows * row)}
	s.data = memory.take(positions*s.size + simd.DotColumns*simd.DotLength) // dot products read whole tiles of rows
	return s
}

// analyze transforms the tiles of some patches. With a span of 6 these are the inputs of the
// convolution, and with the tile's side they are the gradients of its outputs.
func (t *tiles) analyze(w *worker, x source, channels, span, from, to int) spectrum {
	s := t.newSpectrum(w, from, to, spaced(w.Padded(channels)))
	t.analyzeInto(w, s, x, channels, span, from, to)
	return s
}

func (t *tiles) analyzeInto(w *worker, s spectrum, x source, channels, span, from, to int) {
	for index, tile, mark := from, 0, w.used; index < to; index++ {
		r := t.whole(index)
		across, down := r.columns/t.side, r.rows/t.side
		if span == points {
			r = t.block.reads(r)
		}
		in := x.stage(w, r)
		vertical := simd.Transform{Inputs: span, Outputs: points, Count: 1, Vectors: w.Vectors(r.columns * in.pixel), SrcPoint: in.row}
		vertical.DstPoint = spaced((vertical.Vectors + 1) * w.Lanes)
		vertical.Dst = w.take(points * vertical.DstPoint)
		horizontal := simd.Transform{Inputs: span, Outputs: points, Count: across, Vectors: w.Vectors(channels),
			SrcPoint: in.pixel, SrcStep: t.side * in.pixel, DstPoint: s.size, DstStep: s.row}
		for y := range down {
			vertical.Src = in.data[y*t.side*in.row:]
			w.Transform(&vertical)
			for i := range points {
				horizontal.Src, horizontal.Dst = vertical.Dst[i*vertical.DstPoint:], s.data[i*points*s.size+tile*s.row:]
				w.Transform(&horizontal)
			}
			tile += across
		}
		w.used = mark
	}
}

// synthesize turns the products of some patches into outputs.
func (t *tiles) synthesize(w *worker, s spectrum, from, to int, end *sink) {
	for index, tile, mark := from, 0, w.used; index < to; index++ {
		r := t.whole(index)
		across := r.columns / t.side
		out := view{pixel: s.row, row: spaced(r.columns * s.row)}
		out.data = w.take(r.rows * out.row)
		for y := 0; y < r.rows; y += t.side {
			w.reduce(view{out.data[y*out.row:], s.row, out.row}, t.side*s.row, s.data[tile*s.row:], s.size, across, s.row, t.side)
			tile += across
		}
		end.finish(w, t.patch(index), out)
		w.used = mark
	}
}

// reduce transforms the 36 matrices of src, size apart, each of count rows of width values. Row n
// gives a square of side by side pixels, at n*step in dst.
func (w *worker) reduce(dst view, step int, src []float32, size, count, width, side int) {
	mark, matrix := w.used, spaced(count*width)
	between := w.take(side * points * matrix)
	w.Transform(&simd.Transform{Dst: between, Src: src, Inputs: points, Outputs: side, Count: points, Vectors: count * width / w.Lanes,
		DstPoint: points * matrix, DstStep: matrix, SrcPoint: points * size, SrcStep: size})
	horizontal := simd.Transform{Inputs: points, Outputs: side, Count: count, Vectors: width / w.Lanes,
		DstPoint: dst.pixel, DstStep: step, SrcPoint: matrix, SrcStep: width}
	for i := range side {
		horizontal.Dst, horizontal.Src = dst.data[i*dst.row:], between[i*points*matrix:]
		w.Transform(&horizontal)
	}
	w.used = mark
}

// tilesAtOnce keeps a product's operands in the cache where that is possible, and otherwise gives
// the weights, which then come from memory, many tiles to serve.
func tilesAtOnce(b *Block) int {
	if b.Input.Channels*b.Filters <= 128*256 {
		return 60
	}
	return 112
}

// positionsAtOnce saves calls where products are tiny. Elsewhere all panels should meet one
// position's inputs while those are in the cache.
func positionsAtOnce(b *Block) int {
	if b.Input.Channels*b.Filters <= 64*64 {
		return positions
	}
	return 1
}

// transformKernel returns the job that writes the weights of each position.
func transformKernel(b *Block, k kernel, weights panels) job {
	side, matrix := b.Size[0], weights.size/positions
	return weights.fill(func(w *worker, panel int) {
		taps, between := w.take(side*side*matrix), w.take(points*side*matrix)
		k.pack(w, taps, matrix, b, panel*weights.width, weights.width)
		vectors := w.Vectors(b.Input.Channels * weights.width)
		w.Transform(&simd.Transform{Dst: between, Src: taps, Inputs: side, Outputs: points, Count: side, Vectors: vectors,
			DstPoint: side * matrix, DstStep: matrix, SrcPoint: side * matrix, SrcStep: matrix})
		w.Transform(&simd.Transform{Dst: weights.at(panel), Src: between, Inputs: side, Outputs: points, Count: points, Vectors: vectors,
			DstPoint: matrix, DstStep: points * matrix, SrcPoint: matrix, SrcStep: side * matrix})
	})
}

// convolution analyzes, multiplies and synthesizes each group of patches.
func (t *tiles) convolution(threads, filters int, multiply func(w *worker, in, out spectrum)) convolution {
	return func(x source, count int, end *sink) job {
		total := t.patches(count)
		run := t.group * min(8, max(1, total/t.group/64))
		return inGroups(total, min(run, ceilDiv(total, threads)), func(w *worker, first, last int) {
			for from, mark := first, w.used; from < last; from += t.group {
				to := min(last, from+t.group)
				in := t.analyze(w, x, t.block.Input.Channels, points, from, to)
				out := t.newSpectrum(w, from, to, filters)
				multiply(w, in, out)
				t.synthesize(w, out, from, to, end)
				w.used = mark
			}
		})
	}
}

func (t *Team) winograd(b *Block, k kernel) (job, convolution) {
	weights := t.newPanels(b, positions, t.set.PanelWidth())
	return transformKernel(b, k, weights), newTiles(b, tilesAtOnce(b)).convolution(len(t.workers), weights.filters, multiplySpectra(b, weights))
}

func multiplySpectra(b *Block, weights panels) func(w *worker, in, out spectrum) {
	together := positionsAtOnce(b)
	return func(w *worker, in, out spectrum) {
		product := simd.Product{Rows: in.rows, Depth: b.Input.Channels, Runs: 1, ARow: in.row, AStep: 1, CRow: out.row,
			Repeats: together - 1, ANext: in.size, BNext: weights.size / positions, CNext: out.size}
		for position := 0; position < positions; position += together {
			product.A = in.data[position*in.size:]
			weights.multiply(w, &product, position*product.BNext, out.data[position*out.size:])
		}
	}
}

// eachPair passes on the spectra of the inputs and of the gradients, for each group of patches.
func (t *tiles) eachPair(w *worker, x source, dz gradients, first, last int, use func(in, out spectrum, later bool)) {
	var outputs source = dz
	for from, mark := first, w.used; from < last; from += t.group {
		to := min(last, from+t.group)
		use(t.analyze(w, x, t.block.Input.Channels, points, from, to), t.analyze(w, outputs, dz.width, t.side, from, to), from > first)
		w.used = mark
	}
}

// reduceKernel turns the gradients of the positions' weights into those of the taps.
func (w *worker) reduceKernel(b *Block, sums view, totals []float32, matrix, width int) {
	tap := b.Input.Channels * sums.row
	w.reduce(view{sums.data, tap, b.Size[1] * tap}, sums.row, totals, matrix, b.Input.Channels, width, b.Size[0])
}

// winogradGradient sums a kernel's gradient at each position, and transforms it back once.
func winogradGradient(b *Block) kernelGradient {
	patches, together, channels := newTiles(b, 60), positionsAtOnce(b), b.Input.Channels
	return kernelGradient{patches.tiling, func(w *worker, x source, dz gradients, first, last int, sums view) {
		matrix := spaced(channels * dz.width)
		totals := w.take(positions * matrix)
		patches.eachPair(w, x, dz, first, last, func(in, out spectrum, later bool) {
			product := simd.Product{Rows: channels, Depth: in.rows, Runs: 1, ARow: 1, AStep: in.row, BStep: out.row, CRow: dz.width,
				Repeats: together - 1, ANext: in.size, BNext: out.size, CNext: matrix}
			for position := 0; position < positions; position += together {
				product.A = in.data[position*in.size:]
				w.multiplyWide(&product, out.data[position*out.size:], totals[position*matrix:], dz.width, later)
			}
		})
		w.reduceKernel(b, sums, totals, matrix, dz.width)
	}}
}
