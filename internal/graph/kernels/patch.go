package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// region is a rectangle of one image. It may reach outside the image.
type region struct{ image, top, left, rows, columns int }

// tiling cuts each image into patches that are small enough to stay in the cache.
type tiling struct {
	grid                        Grid
	rows, columns, down, across int
}

// newTiling aims at patches of a number of pixels, whose sides are multiples of unit.
func newTiling(grid Grid, unit, pixels int) tiling {
	even := func(length, most int) int {
		return roundUp(ceilDiv(length, ceilDiv(length, max(unit, most/unit*unit))), unit)
	}
	columns := even(grid.Width, pixels/unit)
	rows := even(grid.Height, pixels/columns)
	return tiling{grid, rows, columns, ceilDiv(grid.Height, rows), ceilDiv(grid.Width, columns)}
}

// cachedTiling is the tiling for a pass that keeps one patch of results at a time.
func cachedTiling(set simd.Set, grid Grid, unit int) tiling {
	return newTiling(grid, unit, max(96, 16384/set.Padded(grid.Channels)))
}

func (t tiling) patches(images int) int { return images * t.down * t.across }

func (t tiling) patch(index int) region {
	top, left := index/t.across%t.down*t.rows, index%t.across*t.columns
	return region{index / (t.across * t.down), top, left, min(t.rows, t.grid.Height-top), min(t.columns, t.grid.Width-left)}
}

// each returns a job that visits all patches, several to a task so that each thread streams.
func (t tiling) each(images int, visit func(w *worker, r region)) job {
	return inGroups(t.patches(images), min(16, t.patches(images)/32), func(w *worker, from, to int) {
		t.visit(w, from, to, visit)
	})
}

func (t tiling) visit(w *worker, from, to int, visit func(w *worker, r region)) {
	for index, mark := from, w.used; index < to; index++ {
		visit(w, t.patch(index))
		w.used = mark
	}
}

// view is the values of a region. A whole vector can be read from any of them.
type view struct {
	data       []float32
	pixel, row int // strides
}

// source gives the values of a batch of images, with zeros outside them.
type source interface {
	stage(w *worker, r region) view
}

// images is a source in memory.
type images struct {
	Grid
	data []float32
}

func (s images) count() int { return len(s.data) / s.Size() }

func (s images) stage(w *worker, r region) view {
	channels := s.Channels
	from, to := max(0, r.left), min(s.Width, r.left+r.columns)
	if to-from == r.columns && r.top >= 0 && r.top+r.rows <= s.Height &&
		s.offset(r.image, r.top+r.rows-1, to)+w.Padded(channels)-channels+w.Lanes <= len(s.data) {
		return view{s.data[s.offset(r.image, r.top, from):], channels, s.Width * channels}
	}
	v := view{pixel: channels, row: spaced(r.columns*channels + w.Lanes)}
	v.data = w.take(r.rows * v.row)
	for i := range r.rows {
		row := v.data[i*v.row:][:r.columns*channels]
		if y := r.top + i; y < 0 || y >= s.Height || from >= to {
			clear(row)
		} else {
			clear(row[:(from-r.left)*channels])
			copy(row[(from-r.left)*channels:], s.data[s.offset(r.image, y, from):s.offset(r.image, y, to)])
			clear(row[(to-r.left)*channels:])
		}
	}
	return v
}

// sink takes patches of unpooled values through the rest of a block, into its output.
type sink struct {
	block        *Block
	scale, shift []float32
	output       images
	routes       []byte
	writer       writer // if not nil, takes the patches in place of all that
}

func (t *Team) newSink(b *Block, weights Weights) sink {
	return sink{block: b, scale: t.perChannel(b, weights.Scale, 1), shift: t.perChannel(b, weights.Shift, 0), output: images{Grid: b.Output()}}
}

func (s *sink) finish(w *worker, r region, v view) {
	if s.writer != nil {
		s.writer.write(w, r.area(0, s.block.Filters), v)
		return
	}
	b, channels := s.block, s.output.Channels
	p := simd.Pooling{Scale: s.scale, Shift: s.shift, Window: b.Pool, Pixels: r.columns / b.Pool, Vectors: w.Vectors(channels),
		DstPixel: channels, SrcPixel: v.pixel, SrcRow: v.row, Low: b.Low, High: b.High, Average: b.Average}
	routePixel := b.routePixel(w.Set)
	pixel := (r.image*s.output.Height+r.top/b.Pool)*s.output.Width + r.left/b.Pool
	for i := 0; i < r.rows; i += b.Pool {
		if p.Src, p.Dst = v.data[i*v.row:], s.output.data[pixel*channels:][:p.Pixels*channels]; s.routes != nil {
			p.Routes = s.routes[pixel*routePixel:]
		}
		if w.Pool(&p); b.Curve != 0 {
			w.activate(b.Curve, p.Dst)
		}
		pixel += s.output.Width
	}
}

// gradients is the source of the gradient of a block's unpooled values, before their limit. It is
// rebuilt patch by patch from the output's gradient and the routes, and never exists as a whole.
type gradients struct {
	block  *Block
	output images
	routes []byte
	reader *reader // if not nil, gives the values in place of those
	// Staged pixels hold width channels from first on, which starts a vector.
	first, width int
	sums         []float32 // if not nil, takes the total of each staged channel
}

func newGradients(b *Block, dy []float32, routes []byte) gradients {
	return gradients{block: b, output: images{b.Output(), dy}, routes: routes, width: b.Output().Channels}
}

func (s gradients) stage(w *worker, r region) view {
	if s.reader != nil {
		v := s.reader.stageChannels(w, r, s.first, s.width)
		for i := 0; i < r.rows && s.sums != nil; i++ {
			w.addRows(s.sums, v.data[i*v.row:], v.pixel, r.columns)
		}
		return v
	}
	side, pixel := s.block.Pool, s.width
	p := simd.Spreading{Sums: s.sums, Window: side, Vectors: w.Vectors(s.width), DstPixel: pixel, SrcPixel: s.output.Channels,
		RoutePixel: s.block.routePixel(w.Set), Factor: 1}
	if s.block.Average {
		p.Factor /= float32(side * side)
	}
	// Whole windows are written, so each row has a margin on both sides.
	margin := roundUp((side-1)*pixel, line)
	v := view{pixel: pixel, row: spaced(w.Padded(2*margin + r.columns*pixel + w.Lanes))}
	rows := w.take(r.rows * v.row)
	v.data = rows[margin:]
	from, to := max(0, r.left), min(s.output.Width*side, r.left+r.columns)
	windows := region{r.image, 0, from / side, 1, ceilDiv(to, side) - from/side}
	for i := range r.rows {
		y, row := r.top+i, v.data[i*v.row:][:r.columns*pixel]
		if y < 0 || y >= s.output.Height*side || from >= to {
			clear(row)
			continue
		}
		mark := w.used
		windows.top = y / side
		p.Src, p.Pixels = s.output.stage(w, windows).data[s.first:], windows.columns
		p.Dst = rows[margin+i*v.row+(windows.left*side-r.left)*pixel:]
		p.Routes = s.routes[((r.image*s.output.Height+windows.top)*s.output.Width+windows.left)*p.RoutePixel+
			(s.first*side*side+y%side*side*w.Lanes)/8:]
		w.Spread(&p)
		w.used = mark
		clear(row[:(from-r.left)*pixel])
		clear(row[(to-r.left)*pixel:])
	}
	return v
}

// dilated is a source with zeros between the rows and columns of another.
type dilated struct {
	dense   source
	strides [2]int
}

func (s dilated) stage(w *worker, r region) view {
	top, left := ceilDiv(max(0, r.top), s.strides[0]), ceilDiv(max(0, r.left), s.strides[1])
	rows, columns := ceilDiv(r.top+r.rows, s.strides[0])-top, ceilDiv(r.left+r.columns, s.strides[1])-left
	dense := s.dense.stage(w, region{r.image, top, left, max(1, rows), max(1, columns)})
	v := view{pixel: dense.pixel, row: spaced(r.columns*dense.pixel + w.Lanes)}
	v.data = w.zeros(r.rows * v.row)
	for i := range rows {
		row := v.data[((top+i)*s.strides[0]-r.top)*v.row:]
		for j := range columns {
			copy(row[((left+j)*s.strides[1]-r.left)*v.pixel:], dense.data[i*dense.row+j*v.pixel:][:v.pixel])
		}
	}
	return v
}
