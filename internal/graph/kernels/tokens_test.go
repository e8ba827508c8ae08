package kernels

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// forwardAlike computes a block and holds it against want, NaNs included. Other threads, and each image
// alone, must give the same bits.
func (t *trial) forwardAlike(team *Team, b Block, weights Weights, a Activations, want []float32) {
	t.Logf("%+v", b)
	a.Y = t.output(len(want))
	forwardOne(team, &b, weights, a)
	team.SetThreads(len(team.workers)%3 + 1)
	count := len(a.X) / b.Input.Size()
	for image := range count {
		part := func(batch []float32) []float32 { return batch[len(batch)/count*image:][:len(batch)/count] }
		alone := Activations{X: part(a.X), Addend: part(a.Addend), Gates: part(a.Gates), Y: t.output(len(want) / count)}
		forwardOne(team, &b, weights, alone)
		if !slices.EqualFunc(alone.Y, part(a.Y), func(a, b float32) bool { return a == b || a != a && b != b }) {
			t.Fatal("an image's result depends on the batch or on the threads")
		}
	}
	for i, value := range want {
		if value != value && a.Y[i] != a.Y[i] {
			want[i], a.Y[i] = 0, 0
		} else if value != value || a.Y[i] != a.Y[i] {
			t.Fatalf("output %d is %v, want %v", i, a.Y[i], value)
		}
	}
	t.near("y", a.Y, want, 1)
}

// tokens returns a batch that may hold a NaN.
func (t *trial) tokens(grid Grid, scale float64) []float32 {
	x := t.input(t.between("batch", 1, 3)*grid.Size(), scale)
	if t.between("clean", 0, 3) == 3 {
		x[t.random.IntN(len(x))] = nan
	}
	return x
}

func TestProductsOfTokens(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		shape := rapid.SampledFrom([]Grid{{1, 7, 24}, {1, 150, 5}, {2, 3, 401}, {1, 1, 800}}).Draw(t.T, "shape")
		b, cuts := NewBlock(shape), []int{t.between("first", 1, 16), t.between("second", 1, 16)}
		b.Filters, b.Curve = rapid.SampledFrom([]int{48, 80, 33, 144}).Draw(t.T, "filters"), t.curve()
		if t.chance("limit") {
			b.Low = 0
		}
		a, whole := Activations{X: t.tokens(shape, 1)}, t.weights(&b, false)
		r := reference{&b, len(a.X) / shape.Size()}
		if t.chance("addend") {
			a.Addend = t.input(r.count*b.Output().Size(), 1)
		}
		var parts Weights
		for first, i := 0, 0; first < b.Filters; i++ {
			filters := append(cuts, b.Filters-first)[i]
			kernel := t.output(shape.Channels * filters)
			copyRows(kernel, filters, whole.Kernel[first:], b.Filters, shape.Channels, filters)
			if shift := whole.Shift[first:][:filters]; i == 0 {
				parts = Weights{Kernel: kernel, Shift: shift}
			} else {
				parts = parts.Widened(shape.Channels, kernel, shift)
			}
			first += filters
		}
		factors, terms := t.input(b.Filters, 1), t.input(b.Filters, 1)
		z := r.unlimited(a.X, whole, nil)
		for i := range z {
			z[i] = z[i]*float64(factors[i%b.Filters]) + float64(terms[i%b.Filters]) + valueOr(a.Addend, i, 0)
		}
		want, _ := r.finish(z, make([]float32, len(z)), 0)
		t.forwardAlike(t.team(set), b, parts.Times(factors).Plus(terms), a, want)
	})
}

func TestGates(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		b := NewBlock(t.grid())
		b.Gated = true
		size, channels := b.Input.Size(), b.Input.Channels
		a := Activations{X: t.tokens(b.Input, 1)}
		a.Gates = t.input(len(a.X)/size*channels, 1)
		want := slices.Clone(a.X)
		for i := range want {
			want[i] *= a.Gates[i/size*channels+i%channels]
		}
		t.forwardAlike(t.team(set), b, Weights{}, a, want)
	})
}

func TestLayerNormalization(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		b := NewBlock(Grid{1, t.between("tokens", 1, 50), rapid.SampledFrom([]int{48, 384, 16, 8, 1, 21}).Draw(t.T, "channels")})
		b.LayerNorm = &LayerNorm{1e-6}
		x, weights, offset := t.tokens(b.Input, 1), Weights{Kernel: t.input(b.Input.Channels, 1), Shift: t.input(b.Input.Channels, 1)}, float32(t.between("offset", 0, 30))
		for i := range x {
			x[i] += offset
		}
		in := widenAll([][]float32{x, weights.Kernel, weights.Shift})
		want := narrow(layerNormalized(*b.LayerNorm, in[0], in[1], in[2]))
		t.forwardAlike(t.team(set), b, weights, Activations{X: x}, want)
	})
}

func TestSelfAttention(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		tokens := 1 + t.random.IntN([]int{20, 70}[t.between("long", 0, 2)/2])
		h := Attention{t.between("heads", 1, 3), t.between("key", 1, 17), t.between("value", 1, 17), tokens, tokens}
		b := NewBlock(Grid{1, tokens, h.Heads * (2*h.KeySize + h.ValueSize)})
		b.Attention = &h
		// At the larger scale, scores differ by more than a float32's exponential can hold.
		x := t.tokens(b.Input, rapid.SampledFrom([]float64{1, 6}).Draw(t.T, "scale"))
		var queries, keys, values []float32
		for token := range slices.Chunk(x, b.Input.Channels) {
			size := h.Heads * h.KeySize
			queries, keys, values = append(queries, token[:size]...), append(keys, token[size:2*size]...), append(values, token[2*size:]...)
		}
		in := widenAll([][]float32{queries, keys, values})
		want := narrow(attended(h, in[0], in[1], in[2]))
		t.forwardAlike(t.team(set), b, Weights{}, Activations{X: x}, want)
	})
}

func TestCurvesAreExactToRounding(t *testing.T) {
	x := []float32{-3e38, -1e10, -200, -88.5, -87, 1e-30, 87, 88.5, 200, 1e10, 3e38}
	for i := -20000; i <= 20000; i++ {
		x = append(x, float32(i)/1000)
	}
	for _, set := range simd.Supported() {
		t.Run(set.String(), func(t *testing.T) {
			for _, curve := range []simd.Curve{simd.GELU, simd.Swish, simd.HardSwish} {
				y, slopes := slices.Clone(x), slices.Clone(x)
				(&worker{Set: set}).activate(curve, y)
				(&worker{Set: set}).activate(curve.Slope(), slopes)
				for i, got := range y {
					if want := curve.At(float64(x[i])); !(math.Abs(float64(got)-want) <= 3e-7*max(1, want)) {
						t.Fatalf("curve %d at %v: got %v, want %v", curve, x[i], got, want)
					}
					if want := curve.Slope().At(float64(x[i])); !(math.Abs(float64(slopes[i])-want) <= 2e-6) {
						t.Fatalf("the slope of curve %d at %v: got %v, want %v", curve, x[i], slopes[i], want)
					}
				}
			}
		})
	}
}
