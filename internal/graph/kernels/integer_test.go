package kernels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// fullKernel scales each filter of a kernel to the most that [FitIntegers] allows.
func fullKernel(kernel []float32, channels, filters int) []int8 {
	loads, values := IntegerLoads(kernel, channels, filters), make([]int8, len(kernel))
	for i, weight := range kernel {
		values[i] = int8(min(max(weight/max(loads[i%filters], 1e-9), -127), 127))
	}
	return values
}

func TestIntegerConvolution(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		sizes := rapid.SampledFrom([]int{16, 24, 17, 32, 40, 72, 100})
		b, count := t.convolution(Grid{1 + t.random.IntN(7), 1 + t.random.IntN(7), sizes.Draw(t.T, "channels")}), t.between("batch", 1, 3)
		if t.chance("pointwise") {
			b.Size, b.Pads, b.Input.Width = [2]int{1, 1}, [2][2]int{}, 1+t.random.IntN(40)
		}
		b.Filters = sizes.Draw(t.T, "filters")
		b = t.withEnding(b)
		b.Pool, b.Curve = 1, t.curve()
		t.Logf("%d x %+v", count, b)
		channels, weights, x := b.Input.Channels, t.weights(&b, true), t.input(count*b.Input.Size(), 1)
		// Inputs beyond their range and weights of one sign take the sums to their limits.
		spread, oneSign := []float64{30, 1e10}[t.between("spread", 0, 1)], t.between("sign", -1, 1)
		for i, weight := range weights.Kernel {
			weights.Kernel[i] = []float32{-magnitude(weight), weight, magnitude(weight)}[oneSign+1]
		}
		kernel, levels := fullKernel(weights.Kernel, channels, b.Filters), make([]float32, len(x))
		if !FitIntegers(kernel, channels, b.Filters) {
			t.Fatal("a kernel that is scaled by its loads must fit")
		}
		b.Integers = &Integers{Factors: t.input(channels, spread), Zeros: make([]uint8, channels), Kernels: [][]int8{kernel}}
		if cut := t.between("cut", 0, b.Filters-1); cut > 0 {
			b.Integers.Kernels = make([][]int8, 2)
			for row := range slices.Chunk(kernel, b.Filters) {
				b.Integers.Kernels[0], b.Integers.Kernels[1] = append(b.Integers.Kernels[0], row[:cut]...), append(b.Integers.Kernels[1], row[cut:]...)
			}
		}
		for c := range channels {
			b.Integers.Zeros[c] = uint8(t.random.IntN(256))
			weights.Scale[c%b.Filters] /= 1000
		}
		for i, value := range x {
			if spread > 1000 {
				x[i] = float32(math.Copysign(float64(value), float64(b.Integers.Factors[i%channels])))
			}
			zero := float64(b.Integers.Zeros[i%channels])
			levels[i] = float32(min(max(math.RoundToEven(float64(x[i]*b.Integers.Factors[i%channels])), -zero), 255-zero))
		}
		for i, value := range kernel {
			weights.Kernel[i] = float32(value)
		}
		var addend []float32
		if t.chance("addend") {
			addend = t.input(count*b.Output().Size(), 1)
		}
		var want []float32
		for _, z := range (reference{&b, count}).unlimited(levels, weights, addend) {
			want = append(want, float32(b.Curve.At(min(max(z, float64(b.Low)), float64(b.High)))))
		}
		weights.Kernel = nil
		team := t.team(set)
		run := func() []float32 {
			y := t.output(len(want))
			forwardOne(team, &b, weights, Activations{X: x, Y: y, Addend: addend})
			return y
		}
		got := run()
		t.near("y", got, want, 100*max(slices.Max(weights.Scale), -slices.Min(weights.Scale))*float32(b.Size[0]*b.Size[1]))
		if team.SetThreads(len(team.workers)%3 + 1); !slices.Equal(got, run()) {
			t.Fatal("the results depend on the number of threads")
		}
	})
}

func TestWhichKernelsFitIntegers(t *testing.T) {
	for _, c := range []struct {
		filter []int8 // the first weights of the first filter
		fits   bool
	}{
		{[]int8{64, 64, 127, 1, -127, -1}, true},
		{[]int8{64, 64, 0, 0, 0, 1}, false},
		{[]int8{0, 0, -100, 127, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -29}, false},
		{[]int8{0, 0, -100, 127, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -29}, true},
	} {
		kernel := make([]int8, 24*16)
		for row, weight := range c.filter {
			kernel[row*16] = weight
		}
		if got := FitIntegers(kernel, 24, 16); got != c.fits {
			t.Errorf("%v: got %v", c.filter, got)
		}
	}
}

// TestEveryBranchOfTheIntegerAssembly holds each size of tile against its plain Go twin.
func TestEveryBranchOfTheIntegerAssembly(t *testing.T) {
	random, levels, weights, values := rand.New(rand.NewPCG(1, 2)), make([]uint8, 1024), make([]int8, 4096), make([]float32, 1024)
	for i := range weights {
		levels[i/4], weights[i], values[i/4] = uint8(random.IntN(256)), int8(random.IntN(33)-16), float32(random.IntN(9)-4)/2
	}
	for _, set := range simd.Supported() {
		t.Run(set.String(), func(t *testing.T) {
			if set != set.ForIntegers() {
				t.Skip("this processor has no VNNI")
			}
			twin := map[simd.Set]simd.Set{simd.AVX2: simd.Plain8, simd.AVX512: simd.Plain16}[set]
			for variant := range 13 * set.PanelWidth() / set.Lanes {
				multiply := func(s simd.Set) []float32 {
					p := simd.IntegerProduct{Levels: levels[1:], Weights: weights[3:], Next: weights, Groups: 3, LevelRow: 51, C: slices.Clone(values),
						Rows: 1 + variant%13, Vectors: 1 + variant/13, CRow: 67, Scale: values[3:], Shift: values[4:], Addend: values[5:], Low: -9000, High: 9000}
					s.MultiplyIntegers(&p)
					return p.C
				}
				testkit.Close(t, fmt.Sprint("product ", variant), multiply(set), multiply(twin), 0)
			}
			round := func(s simd.Set) []uint8 {
				p := simd.Rounding{Dst: make([]uint8, 200), Src: append([]float32{nan, infinity, -infinity, 3e9, -3e9}, values...),
					Factors: slices.Repeat([]float32{1, 3, 101}, 13), Zeros: slices.Repeat([]int16{0, 255, 128, 7}, 10), Rows: 3, Columns: 37, DstRow: 48, SrcRow: 41}
				s.Round(&p)
				return p.Dst
			}
			if got, want := round(set), round(twin); !slices.Equal(got, want) {
				t.Errorf("rounding: got %v, want %v", got, want)
			}
		})
	}
}

// BenchmarkIntegers times typical layers of ResNet50 and DINOv2 for one image.
func BenchmarkIntegers(b *testing.B) {
	for _, set := range simd.Supported() {
		team := NewTeam(set)
		team.SetThreads(runtime.GOMAXPROCS(0))
		for _, c := range []struct{ side, channels, filters, size int }{
			{56, 64, 64, 3}, {56, 64, 256, 1}, {56, 256, 64, 1}, {14, 256, 256, 3}, {7, 512, 512, 3}, {7, 2048, 512, 1}, {16, 384, 1536, 1}, {16, 1536, 384, 1},
		} {
			b.Run(fmt.Sprintf("%s/%dpx_%dto%d_%dx%[5]d", set.String(), c.side, c.channels, c.filters, c.size), func(b *testing.B) {
				block, pads := NewBlock(Grid{c.side, c.side, c.channels}), [2]int{c.size / 2, c.size / 2}
				block.Filters, block.Size, block.Pads = c.filters, [2]int{c.size, c.size}, [2][2]int{pads, pads}
				block.Integers = &Integers{Factors: noise(c.channels), Zeros: make([]uint8, c.channels), Kernels: [][]int8{make([]int8, block.KernelSize())}}
				program, x, y := team.NewProgram(), [][]float32{noise(block.Input.Size())}, [][]float32{noise(block.Output().Size())}
				program.Compile(program.Block(block, Weights{}, Operands{X: program.Input(len(x[0]))}))
				for b.Loop() {
					program.Run(x, y)
				}
				b.ReportMetric(float64(2*b.N*c.side*c.side*block.KernelSize())/float64(b.Elapsed()), "GOP/s")
			})
		}
	}
}
