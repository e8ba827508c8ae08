package kernels

import (
	"flag"
	"math"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

func TestMain(m *testing.M) {
	// The command line can still choose another seed.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// check tests a property on the plain Go routines, and on all assembly that this processor runs.
func check(t *testing.T, property func(t *trial, set simd.Set)) {
	for _, set := range append(simd.Supported(), simd.Plain8, simd.Plain16) {
		t.Run(set.String(), rapid.MakeCheck(func(t *rapid.T) { property(newTrial(t), set) }))
	}
}

func (t *trial) channels(name string) int {
	return rapid.SampledFrom([]int{10, 32, 3, 1, 16, 8, 17, 24, 7, 40, 72}).Draw(t.T, name)
}

// withEnding adds a random limit and pooling.
func (t *trial) withEnding(b Block) Block {
	if limits := t.between("limits", 0, 2); limits < 2 {
		b.Low, b.High = 0, []float32{b.High, 2}[limits]
	}
	g := b.unpooled()
	b.Pool, b.Average = min(g.Height, g.Width, []int{2, 1, 3}[t.between("pool", 0, 2)]), t.chance("average")
	return b
}

func (t *trial) curve() simd.Curve {
	return rapid.SampledFrom([]simd.Curve{0, 0, simd.GELU, simd.Swish, simd.HardSwish}).Draw(t.T, "curve")
}

func (t *trial) convolution(input Grid) Block {
	b := NewBlock(input)
	b.Filters = t.channels("filters")
	square := t.between("regular", 0, 2) < 2
	for axis, length := range []int{input.Height, input.Width} {
		b.Size[axis] = rapid.SampledFrom([]int{3, 4, 5, 1, 2, 7}).Draw(t.T, "size")
		if square {
			b.Size[axis] = b.Size[0]
		} else {
			b.Strides[axis] = t.between("stride", 1, 3)
		}
		before := t.between("before", 0, 3)
		b.Pads[axis] = [2]int{before, max(t.between("after", 0, 2), b.Size[axis]-length-before)}
	}
	return b
}

// grid returns a shape that is larger, and so has more patches, the fewer its channels are.
func (t *trial) grid() Grid {
	channels := t.channels("channels")
	return Grid{1 + t.random.IntN(14), 1 + t.random.IntN(8+200/(channels+2)), channels}
}

func (t *trial) weights(b *Block, scaled bool) Weights {
	channels := b.Output().Channels
	weights := Weights{Kernel: t.input(b.KernelSize(), math.Sqrt(float64(channels)/float64(b.KernelSize()))), Shift: t.input(channels, 1)}
	if scaled {
		weights.Scale = t.input(channels, 1)
	}
	return weights
}

type forwardPass func(*Team, *Block, Weights, Activations)

func forwardOne(team *Team, b *Block, weights Weights, a Activations) {
	team.Forward([]Block{*b}, []Weights{weights}, a)
}

// roundTrip compares both passes of a block with the reference, and one thread with several.
func (t *trial) roundTrip(team *Team, b Block, count int, forward forwardPass, backward func(*Team, *Block, Gradients)) {
	t.Logf("%d x %+v", count, b)
	r, margin := reference{&b, count}, 1e-3
	if t.integers {
		margin = 0
	}
	x, weights, dy := t.input(count*b.Input.Size(), 1), t.weights(&b, false), t.input(count*b.Output().Size(), 1)
	wantY, dz := r.finish(r.unlimited(x, weights, nil), dy, margin)
	run := func() [][]float32 {
		a := Activations{X: x, Y: t.output(len(dy)), Routes: t.bytes(count * team.RouteBytes(&b))}
		forward(team, &b, weights, a)
		g := Gradients{X: x, Kernel: weights.Kernel, Routes: a.Routes, DY: dy, DX: t.output(len(x)), DKernel: t.output(b.KernelSize()), DShift: t.output(b.Filters)}
		backward(team, &b, g)
		return [][]float32{a.Y, g.DX, g.DKernel, g.DShift}
	}
	got := run()
	dx, dKernel, dShift := r.backward(x, weights.Kernel, dz)
	for i, want := range [][]float32{wantY, dx, dKernel, dShift[:b.Filters]} {
		t.near([]string{"y", "dx", "dKernel", "dShift"}[i], got[i], want, 1)
	}
	team.SetThreads(len(team.workers)%3 + 1)
	if !slices.EqualFunc(got, run(), slices.Equal) {
		t.Fatal("the results depend on the number of threads")
	}
}

func TestConvolutionAndItsGradients(t *testing.T) {
	methods := map[bool]int{}
	check(t, func(t *trial, set simd.Set) {
		b, count := t.withEnding(t.convolution(t.grid())), t.between("batch", 1, 3)
		winograd := winogradPays(set, &b, count)
		methods[winograd]++
		t.integers = !winograd && t.chance("ties")
		t.roundTrip(t.team(set), b, count, forwardOne, (*Team).Backward)
	})
	if methods[true] == 0 || methods[false] == 0 {
		t.Errorf("the cases must reach both Winograd's method and the direct one, got %v", methods)
	}
}

func TestPoolingAndItsGradient(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		t.integers = t.chance("ties")
		t.roundTrip(t.team(set), t.withEnding(NewBlock(t.grid())), t.between("batch", 1, 3), forwardOne, (*Team).Backward)
	})
}

func TestDenseAndItsGradients(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		b := NewBlock(Grid{1, 1, 1 + t.random.IntN(500)})
		b.Filters = t.between("units", 1, 300)
		t.roundTrip(t.team(set), t.withEnding(b), t.between("batch", 1, 20), (*Team).Dense, (*Team).DenseBackward)
	})
}

// link returns a random block for a chain.
func (t *trial) link(input Grid) Block {
	b := NewBlock(input)
	switch t.between("kind", 0, 3) {
	case 0:
		b.Filters = t.channels("filters")
		return b
	case 1:
		b = t.convolution(input)
		b.Filters, b.Depthwise = input.Channels, true
	case 2:
		b = t.convolution(input)
	}
	return t.withEnding(b)
}

func TestChains(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		grid, count := Grid{t.between("height", 1, 9), t.between("width", 1, 9), t.channels("channels")}, t.between("batch", 1, 9)
		a := Activations{X: t.input(count*grid.Size(), 1)}
		blocks, want := make([]Block, t.between("length", 1, 3)), a.X
		var weights []Weights
		for i := range blocks {
			blocks[i] = t.link(grid)
			blocks[i].Curve = t.curve()
			grid, weights = blocks[i].Output(), append(weights, t.weights(&blocks[i], true))
			if i == len(blocks)-1 && blocks[i].Pointwise() && t.chance("addend") {
				a.Addend, blocks[i].Low = t.input(count*grid.Size(), 1), 0
			}
			r := reference{&blocks[i], count}
			want, _ = r.finish(r.unlimited(want, weights[i], a.Addend), make([]float32, count*grid.Size()), 0)
		}
		a.Y = t.output(len(want))
		t.team(set).Forward(blocks, weights, a)
		t.near("y", a.Y, want, 1)
	})
}

func TestNaNIsNeverSwallowed(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		b, team := t.link(t.grid()), t.team(set)
		b.Curve = t.curve()
		r, weights := reference{&b, 1}, t.weights(&b, false)
		a := Activations{X: t.input(b.Input.Size(), 1), Y: t.output(b.Output().Size())}
		if !b.Depthwise && b.Curve == 0 && t.chance("backward") {
			a.Routes = t.bytes(team.RouteBytes(&b))
		}
		a.X[t.random.IntN(len(a.X))] = nan
		dy := t.input(len(a.Y), 1)
		want, _ := r.finish(r.unlimited(a.X, weights, nil), dy, 0)
		forwardOne(team, &b, weights, a)
		for i, value := range want {
			if value != value && a.Y[i] == a.Y[i] {
				t.Fatalf("output %d is %v, want NaN", i, a.Y[i])
			}
		}
		if a.Routes == nil || b.Filters == 0 {
			return
		}
		at := t.random.IntN(len(dy))
		dy[at] = nan
		g := Gradients{X: a.X, Kernel: weights.Kernel, Routes: a.Routes, DY: dy, DKernel: make([]float32, b.KernelSize()), DShift: make([]float32, b.Filters)}
		team.Backward(&b, g)
		if got := g.DShift[at%b.Filters]; got == got {
			t.Fatalf("the shift's gradient is %v, want NaN", got)
		}
	})
}

func TestBatchNormalization(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		b, count, team := t.withEnding(NewBlock(t.grid())), t.between("batch", 1, 4), t.team(set)
		x, channels, ofBatch := t.input(count*b.Input.Size(), 1), b.Input.Channels, t.chance("training")
		pixels, offset := float64(len(x)/channels), float32(t.between("offset", 0, 10))
		mean, variance := make([]float64, channels), make([]float64, channels)
		for i := range x {
			x[i] += offset
			mean[i%channels] += float64(x[i]) / pixels
		}
		for i, value := range x {
			variance[i%channels] += math.Pow(float64(value)-mean[i%channels], 2) / pixels
		}
		n := Norm{t.input(channels, 1), t.input(channels, 1), t.output(channels), t.output(channels), 0.1, ofBatch}
		team.Statistics(b.Input, x, n.Mean, n.Variance)
		t.near("mean", n.Mean, narrow(mean), 1)
		t.near("variance", n.Variance, narrow(variance), 1)

		normalized, z := make([]float64, len(x)), make([]float64, len(x))
		for i, value := range x {
			c := i % channels
			normalized[i] = (float64(value) - mean[c]) / math.Sqrt(variance[c]+n.Epsilon)
			z[i] = normalized[i]*float64(n.Gamma[c]) + float64(n.Beta[c])
		}
		dy := t.input(count*b.Output().Size(), 1)
		y, dz := reference{&b, count}.finish(z, dy, 1e-3)
		a := Activations{X: x, Y: t.output(len(y)), Routes: t.bytes(count * team.RouteBytes(&b))}
		forwardOne(team, &b, n.Fold(Weights{}), a)
		t.near("y", a.Y, y, 1)

		dGamma, dBeta := make([]float64, channels), make([]float64, channels)
		for i, value := range dz {
			dGamma[i%channels] += value * normalized[i]
			dBeta[i%channels] += value
		}
		for i := range dz {
			c := i % channels
			if ofBatch {
				dz[i] -= (dBeta[c] + normalized[i]*dGamma[c]) / pixels
			}
			dz[i] *= float64(n.Gamma[c]) / math.Sqrt(variance[c]+n.Epsilon)
		}
		g := Gradients{X: x, Routes: a.Routes, DY: dy, DX: t.output(len(x)), DKernel: t.output(channels), DShift: t.output(channels)}
		team.NormBackward(&b, n, g)
		t.near("dx", g.DX, narrow(dz), 1)
		t.near("dGamma", g.DKernel, narrow(dGamma), 1)
		t.near("dBeta", g.DShift, narrow(dBeta), 1)
	})
}

func TestDescent(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		n := 1 + t.random.IntN([]int{40, 40000}[t.between("large", 0, 1)])
		p := simd.Descent{Weights: t.input(n, 1), Gradients: t.input(n, 1), Squares: t.input(n, 1), Rate: 0.5, MeanRate: 0.1, SquareRate: 0.3, Inner: 0.2, Outer: 0.4}
		if t.chance("adam") {
			p.Means = t.input(n, 1)
		}
		weights, means, squares := slices.Clone(p.Weights), slices.Clone(p.Means), make([]float32, n)
		for i, g := range p.Gradients {
			p.Squares[i] *= p.Squares[i]
			if squares[i] = 0.7*p.Squares[i] + 0.3*g*g; means != nil {
				means[i] = 0.9*means[i] + 0.1*g
				g = means[i]
			}
			weights[i] -= 0.5 * g / float32(math.Sqrt(float64(squares[i])+0.2)+0.4)
		}
		t.team(set).Descend(p)
		t.near("weights", p.Weights, weights, 1)
		t.near("means", p.Means, means, 1)
		t.near("squares", p.Squares, squares, 1)
	})
}

func TestWovenBatches(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		b := NewBlock(Grid{t.between("height", 3, 9), t.between("width", 3, 9), t.between("channels", 1, 11)})
		size, pad := t.between("size", 3, 5), t.between("pad", 1, 2)
		b.Filters, b.Size, b.Pads, b.Woven = t.between("filters", 1, 11), [2]int{size, size}, [2][2]int{{pad, 1}, {1, pad}}, true
		count := rapid.SampledFrom([]int{16, 13, 2, 25}).Draw(t.T, "batch")
		var routes []byte
		padded := WovenCount(count)
		weave := func(team *Team, plain []float32) []float32 {
			woven := t.output(len(plain) / count * padded)
			team.Weave(woven, plain, len(plain)/count)
			return woven
		}
		t.roundTrip(t.team(set), t.withEnding(b), count, func(team *Team, b *Block, weights Weights, a Activations) {
			y := t.output(padded * b.Output().Size())
			routes = t.bytes(padded * team.RouteBytes(b))
			forwardOne(team, b, weights, Activations{X: weave(team, a.X), Y: y, Routes: routes})
			team.Unweave(a.Y, y, b.Output().Size())
		}, func(team *Team, b *Block, g Gradients) {
			dx := g.DX
			g.X, g.DY, g.Routes, g.DX = weave(team, g.X), weave(team, g.DY), routes, t.output(padded*b.Input.Size())
			team.Backward(b, g)
			team.Unweave(dx, g.DX, b.Input.Size())
		})
	})
}
