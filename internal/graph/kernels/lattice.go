package kernels

// lattice picks rows by columns pixels of each image, from top and left on and strides apart. They may
// lie outside the image.
type lattice struct {
	top, left, rows, columns int
	strides                  [2]int
}

var adjacent = [2]int{1, 1}

func everyPixel(g Grid) lattice { return lattice{0, 0, g.Height, g.Width, adjacent} }

func (l lattice) size() int { return l.rows * l.columns }

func (l lattice) moved(down, across int) lattice {
	l.top, l.left = l.top+down, l.left+across
	return l
}

// area is width channels, from first on, of some pixels of a lattice. Those are counted through the batch.
type area struct {
	lattice
	from, to     int
	first, width int
}

func (r region) area(first, width int) area {
	l := lattice{r.top, r.left, r.rows, r.columns, adjacent}
	return area{l, r.image * l.size(), (r.image + 1) * l.size(), first, width}
}

// list returns a view of an area in which each pixel lies a stride after the one before.
func (a area) list(data []float32, pixel int) view { return view{data, pixel, a.columns * pixel} }

// run is pixels that lie evenly apart, both in a view and in a batch.
type run struct {
	place  int // in the view
	pixel  int // in the batch, or outside
	pixels int
}

const outside = -1

// runValues keeps a run in the first-level cache from one sweep to the next.
const runValues = 2048

// eachRun cuts an area into runs. With byImage, no run has pixels of two images.
func (a area) eachRun(g Grid, v view, byImage bool, visit func(run)) {
	step, most := a.strides[1], max(4, runValues/a.width)
	var held run
	release := func() {
		for ; held.pixels > 0; held.pixels -= most {
			visit(run{held.place, held.pixel, min(most, held.pixels)})
			if held.place += most * v.pixel; held.pixel != outside {
				held.pixel += most * step
			}
		}
	}
	add := func(r run) {
		continued := held.pixel
		if continued != outside {
			continued += held.pixels * step
		}
		if held.pixels > 0 && r.pixel == continued && r.place == held.place+held.pixels*v.pixel {
			held.pixels += r.pixels
		} else if r.pixels > 0 {
			release()
			held = r
		}
	}
	// The columns from left to right lie inside the image.
	left, right := ceilDiv(max(0, -a.left), step), ceilDiv(max(0, g.Width-a.left), step)
	image, row, start := a.from/a.size(), a.from%a.size()/a.columns, a.from%a.columns
	for place, rest := -start*v.pixel, a.to-a.from; rest > 0; place += v.row {
		end, y := min(a.columns, start+rest), a.top+row*a.strides[0]
		from, to := min(max(left, start), end), min(max(right, start), end)
		if y < 0 || y >= g.Height {
			to = from
		}
		add(run{place + start*v.pixel, outside, from - start})
		add(run{place + from*v.pixel, (image*g.Height+y)*g.Width + a.left + from*step, to - from})
		add(run{place + to*v.pixel, outside, end - to})
		if rest, start, row = rest-(end-start), 0, row+1; row == a.rows {
			if image, row = image+1, 0; byImage {
				release()
			}
		}
	}
	release()
}

// tap is one place of a kernel: its number, and the distance of the pixel that it reads.
type tap struct{ number, down, across int }

// phase is a lattice of results that all have the same taps, and the lattice from which those are measured.
type phase struct {
	results, sources lattice
	taps             []tap
}

// forwardPhase describes a block's convolution.
func (b *Block) forwardPhase() phase {
	p := phase{results: everyPixel(b.unpooled())}
	p.sources = lattice{-b.Pads[0][0], -b.Pads[1][0], p.results.rows, p.results.columns, b.Strides}
	for number := range b.Size[0] * b.Size[1] {
		p.taps = append(p.taps, tap{number, number / b.Size[1], number % b.Size[1]})
	}
	return p
}

// backwardPhases describes the gradient of a block's input, with a phase for each place within the strides,
// so that no zeros are multiplied. All have the same sources.
func (b *Block) backwardPhases() []phase {
	rows, columns := ceilDiv(b.Input.Height, b.Strides[0]), ceilDiv(b.Input.Width, b.Strides[1])
	phases := make([]phase, b.Strides[0]*b.Strides[1])
	// The last tap reads furthest back.
	back := func(axis int) int { return ceilDiv(max(0, b.Size[axis]-1-b.Pads[axis][0]), b.Strides[axis]) }
	sources, taps := lattice{-back(0), -back(1), rows, columns, adjacent}, b.forwardPhase().taps
	for i := range phases {
		top, left := i/b.Strides[1], i%b.Strides[1]
		phases[i] = phase{results: lattice{top, left, rows, columns, b.Strides}, sources: sources}
		for _, t := range taps {
			down, across := top+b.Pads[0][0]-t.down, left+b.Pads[1][0]-t.across
			if down%b.Strides[0] == 0 && across%b.Strides[1] == 0 {
				phases[i].taps = append(phases[i].taps, tap{t.number, down/b.Strides[0] + back(0), across/b.Strides[1] + back(1)})
			}
		}
	}
	return phases
}
