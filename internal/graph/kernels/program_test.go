package kernels

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// draft is a program that is being built, with what each of its tensors must hold.
type draft struct {
	*trial
	program *Program
	count   int
	inputs  [][]float32
	want    map[Tensor][]float32
}

func (t *trial) draft(set simd.Set) *draft {
	team := t.team(set)
	t.Cleanup(team.kept.free)
	return &draft{trial: t, program: team.NewProgram(), count: rapid.SampledFrom([]int{1, 1, 2, 3, 5}).Draw(t.T, "batch"), want: map[Tensor][]float32{}}
}

func (d *draft) given(size int) Tensor {
	x := d.program.Input(size)
	d.want[x] = d.input(d.count*size, 1)
	d.inputs = append(d.inputs, d.want[x])
	return x
}

func (d *draft) block(b Block, in Operands) Tensor {
	d.Logf("%d x %+v", d.count, b)
	r, weights, x := reference{&b, d.count}, d.weights(&b, true), d.want[in.X]
	if b.Gated {
		weights, x = Weights{}, slices.Clone(x)
		for i := range x {
			x[i] *= d.want[in.Gates][i/b.Input.Size()*b.Input.Channels+i%b.Input.Channels]
		}
	}
	y := d.program.Block(b, weights, in)
	d.want[y], _ = r.finish(r.unlimited(x, weights, d.want[in.Addend]), make([]float32, d.count*b.Output().Size()), 0)
	return y
}

func (d *draft) pool(s Windows, x Tensor) Tensor {
	in, y := s.Input, d.program.Pool(s, x)
	for image := range d.count {
		for top := -s.Pads[0][0]; top+s.Size[0] <= in.Height+s.Pads[0][1]; top += s.Strides[0] {
			for left := -s.Pads[1][0]; left+s.Size[1] <= in.Width+s.Pads[1][1]; left += s.Strides[1] {
				for c := range in.Channels {
					largest, sum, count := math.Inf(-1), 0.0, 0.0
					for place := range s.Size[0] * s.Size[1] {
						row, column, value := top+place/s.Size[1], left+place%s.Size[1], 0.0
						if row >= 0 && row < in.Height && column >= 0 && column < in.Width {
							value = float64(d.want[x][in.offset(image, row, column)+c])
						} else if !s.Zeros {
							continue
						}
						largest, sum, count = max(largest, value), sum+value, count+1
					}
					d.want[y] = append(d.want[y], float32(map[bool]float64{true: largest, false: sum / count}[s.Max]))
				}
			}
		}
	}
	return y
}

func (d *draft) run(outputs []Tensor) (results [][]float32) {
	for _, y := range outputs {
		results = append(results, d.output(len(d.want[y])))
	}
	d.program.Run(d.inputs, results)
	return results
}

// verify compares the program with the reference, and one number of threads with another.
func (d *draft) verify(outputs ...Tensor) {
	d.program.Compile(outputs...)
	got := d.run(outputs)
	for i, y := range outputs {
		d.near("an output", got[i], d.want[y], 1)
	}
	d.program.team.SetThreads(len(d.program.team.workers)%3 + 1)
	if !slices.EqualFunc(got, d.run(outputs), slices.Equal) {
		d.Fatal("the results depend on the number of threads")
	}
}

func (t *trial) activated(b Block) Block {
	if b.Curve = t.curve(); b.Curve == 0 && t.chance("limited") {
		b.Low, b.High = 0, 2
	}
	return b
}

func (t *trial) product(input Grid, filters int) Block {
	b := NewBlock(input)
	b.Filters = filters
	return t.activated(b)
}

func TestInvertedResidualBlocks(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		d, grid := t.draft(set), Grid{t.between("height", 1, 20), rapid.SampledFrom([]int{7, 3, 14, 5, 16, 27, 130}).Draw(t.T, "width"), t.between("channels", 1, 18)}
		x := d.given(grid.Size())
		if t.chance("widened") {
			widen := t.product(grid, t.between("wide", 16, 41))
			if grid.Channels <= 4 && t.chance("first layer") {
				widen.Size, widen.Strides, widen.Pads = [2]int{3, 3}, [2]int{2, 2}, [2][2]int{{1, 1}, {0, 1}}
			}
			x, grid = d.block(widen, Operands{X: x}), widen.Output()
		}
		outputs := []Tensor{x}[:t.between("also read", 0, 3)/3]
		b, size, stride := t.product(grid, grid.Channels), 3+2*t.between("size", 0, 2), t.between("stride", 1, 2)
		b.Depthwise, b.Size, b.Strides = true, [2]int{size, size}, [2]int{stride, stride}
		for axis, length := range []int{grid.Height, grid.Width} {
			before := t.between("before", 0, size/2)
			b.Pads[axis] = [2]int{before, max(t.between("after", 0, size/2), size-length-before)}
		}
		x, grid = d.block(b, Operands{X: x}), b.Output()
		if t.chance("excited") {
			gate := NewBlock(grid)
			gate.Gated = true
			x = d.block(gate, Operands{X: x, Gates: d.pool(Windows{Input: grid, Size: [2]int{grid.Height, grid.Width}, Strides: [2]int{1, 1}}, x)})
		}
		narrow := t.product(grid, t.between("narrow", 16, 24))
		d.verify(append(outputs, d.block(narrow, Operands{X: x, Addend: d.given(narrow.Output().Size())}))...)
	})
}

func TestProgramsOfRandomBlocks(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		d, grid := t.draft(set), Grid{t.between("height", 1, 9), t.between("width", 1, 9), t.channels("channels")}
		all, grids := []Tensor{d.given(grid.Size())}, []Grid{grid}
		for range t.between("length", 1, 4) {
			from := len(all) - 1 - max(0, t.between("branch", -len(all), len(all)-1))
			b := t.link(grids[from])
			b.Curve = t.curve()
			all, grids = append(all, d.block(b, Operands{X: all[from]})), append(grids, b.Output())
		}
		d.verify(all[t.between("also", 0, len(all)-1)], all[len(all)-1])
	})
}

func TestProgramsOfHeavyConvolutions(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		d, b := t.draft(set), t.product(Grid{t.between("height", 2, 8), t.between("width", 2, 9), 32}, 64)
		stride := t.between("stride", 1, 2)
		b.Size, b.Strides, b.Pads = [2]int{3, 3}, [2]int{stride, stride}, [2][2]int{{1, 1}, {1, 1}}
		d.verify(d.block(t.product(b.Output(), 17), Operands{X: d.block(b, Operands{X: d.given(b.Input.Size())})}))
	})
}

func TestProgramsOfMoreImagesThanAreInProgress(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		d, light := t.draft(set), t.product(Grid{1, 2, 3}, 40)
		d.count = t.between("many", 15, 40)
		x := d.block(light, Operands{X: d.given(light.Input.Size())})
		d.verify(x, d.block(t.product(light.Output(), 16), Operands{X: x}))
	})
}

func TestPoolsOfAnyWindow(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		d, s := t.draft(set), Windows{Input: Grid{t.between("height", 1, 7), t.between("width", 1, 9), t.channels("channels")}, Max: t.chance("max"), Zeros: t.chance("zeros")}
		for axis, length := range []int{s.Input.Height, s.Input.Width} {
			s.Size[axis], s.Strides[axis] = t.between("size", 1, 4), t.between("stride", 1, 3)
			before := t.between("before", 0, s.Size[axis]-1)
			s.Pads[axis] = [2]int{before, max(t.between("after", 0, s.Size[axis]-1), s.Size[axis]-length-before)}
		}
		x := d.given(s.Input.Size())
		if !t.chance("NaN") {
			d.verify(d.pool(s, x))
			return
		}
		d.want[x][t.random.IntN(len(d.want[x]))] = nan
		y := d.pool(s, x)
		d.program.Compile(y)
		if !slices.EqualFunc(d.run([]Tensor{y})[0], d.want[y], func(got, want float32) bool { return (got != got) == (want != want) }) {
			t.Fatal("the NaN must be the result of just the windows that hold it")
		}
	})
}

func TestJoinsSumsAndSigmoids(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		d, rows, length := t.draft(set), t.between("rows", 1, 100), t.channels("length")
		a, b, first, zeros := d.given(rows*length), d.given(rows*length), t.between("first", 0, length-1), t.between("zeros", 0, 2)
		y := d.program.Join(rows, Part{d.program.Sum(a, b), first, length - first}, Part{Length: zeros}, Part{d.program.Sigmoid(b), 0, length})
		for start := 0; start < len(d.want[a]); start += length {
			for i := start + first; i < start+length; i++ {
				d.want[y] = append(d.want[y], d.want[a][i]+d.want[b][i])
			}
			d.want[y] = append(d.want[y], make([]float32, zeros)...)
			for _, value := range d.want[b][start:][:length] {
				d.want[y] = append(d.want[y], float32(1+math.Tanh(float64(value)/2))/2)
			}
		}
		d.verify(y)
	})
}

// With two threads the seventeenth image is a part of its own, and with three it is not.
func TestThePartsOfABatchDoNotChooseTheMethod(t *testing.T) {
	wave := func(n int) []float32 {
		values := make([]float32, n)
		for i := range values {
			values[i] = float32(math.Sin(float64(i)))
		}
		return values
	}
	b := NewBlock(Grid{4, 4, 32})
	b.Filters, b.Size, b.Pads = 64, [2]int{3, 3}, [2][2]int{{1, 1}, {1, 1}}
	team, results := NewTeam(simd.Plain8), map[int][]float32{}
	defer team.Release()
	p := team.NewProgram()
	p.Compile(p.Block(b, Weights{Kernel: wave(b.KernelSize())}, Operands{X: p.Input(b.Input.Size())}))
	for _, threads := range []int{2, 3} {
		team.SetThreads(threads)
		results[threads] = make([]float32, 17*b.Output().Size())
		p.Run([][]float32{wave(17 * b.Input.Size())}, [][]float32{results[threads]})
	}
	if !slices.Equal(results[2], results[3]) {
		t.Error("the results depend on the number of threads")
	}
}
