package kernels

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// checkGradients holds each result of a backward pass against the slopes of the sum of forward's outputs
// times dy, at some of the places of its input. Other threads must give the same bits.
func (t *trial) checkGradients(team *Team, inputs [][]float32, dy []float32, forward func(inputs [][]float64) []float64, backward func(results [][]float32)) {
	run := func() (results [][]float32) {
		for _, input := range inputs {
			results = append(results, t.output(len(input)))
		}
		backward(results)
		return results
	}
	got, wide := run(), widenAll(inputs)
	for i, input := range wide {
		for _, place := range []int{0, len(input) - 1, t.random.IntN(len(input))} {
			const step = 1e-5
			var slope float64
			for _, sign := range []float64{1, -1} {
				input[place] = float64(inputs[i][place]) + sign*step
				for j, y := range forward(wide) {
					slope += sign * y * float64(dy[j]) / (2 * step)
				}
			}
			input[place] = float64(inputs[i][place])
			t.near("a gradient", got[i][place:place+1], []float32{float32(slope)}, max(1, slices.Max(got[i])))
		}
	}
	team.SetThreads(len(team.workers)%3 + 1)
	if !slices.EqualFunc(got, run(), slices.Equal) {
		t.Fatal("the results depend on the number of threads, or are not all written")
	}
}

func TestGradientsOfProductsOfTokens(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		shape := rapid.SampledFrom([][3]int{{5, 16, 16}, {7, 21, 35}, {3, 40, 72}, {2, 530, 17}, {2, 16, 530}, {400, 17, 16}}).Draw(t.T, "shape")
		b := NewBlock(Grid{1, shape[0], shape[1]})
		b.Filters = shape[2]
		t.roundTrip(t.team(set), b, t.between("batch", 1, 3), forwardOne, (*Team).Backward)
	})
}

func TestGradientsOfLayerNormalization(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		b, team := NewBlock(Grid{1, t.between("tokens", 1, 70), t.channels("channels")}), t.team(set)
		b.LayerNorm = &LayerNorm{0.01}
		x, gamma, dy := t.input(b.Input.Size(), 1), t.input(b.Input.Channels, 1), t.input(b.Input.Size(), 1)
		t.checkGradients(team, [][]float32{x, gamma, gamma}, dy, func(in [][]float64) []float64 {
			return layerNormalized(*b.LayerNorm, in[0], in[1], in[2])
		}, func(d [][]float32) {
			team.Backward(&b, Gradients{X: x, Kernel: gamma, DY: dy, DX: d[0], DKernel: d[1], DShift: d[2]})
		})
	})
}

func TestGradientsOfCurves(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		b, team := NewBlock(Grid{1, t.between("tokens", 1, 9), t.channels("channels")}), t.team(set)
		b.Curve = rapid.SampledFrom([]simd.Curve{simd.GELU, simd.Swish, simd.HardSwish}).Draw(t.T, "curve")
		x, dy := t.input(b.Input.Size(), 3), t.input(b.Input.Size(), 1)
		t.checkGradients(team, [][]float32{x}, dy, func(in [][]float64) (y []float64) {
			for _, value := range in[0] {
				y = append(y, b.Curve.At(value))
			}
			return y
		}, func(d [][]float32) { team.Backward(&b, Gradients{X: x, DY: dy, DX: d[0]}) })
	})
}

func TestAttentionAndItsGradients(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		h := Attention{t.between("heads", 1, 2), t.between("key", 1, 17), t.between("value", 1, 17), t.between("queries", 1, 9), t.between("keys", 1, 9)}
		if t.between("short", 0, 7) == 7 {
			h.Queries, h.Keys = 150, 2
		}
		team, all := t.team(set), t.between("batch", 1, 2)*h.Heads
		x := Tokens{t.input(all*h.Queries*h.KeySize, 1), t.input(all*h.Keys*h.KeySize, 1), t.input(all*h.Keys*h.ValueSize, 1)}
		inputs, y := [][]float32{x.Query, x.Key, x.Value}, t.output(all*h.Queries*h.ValueSize)
		forward := func(in [][]float64) []float64 { return attended(h, in[0], in[1], in[2]) }
		team.Attend(h, x, y)
		t.near("y", y, narrow(forward(widenAll(inputs))), 1)
		dy := t.input(len(y), 1)
		t.checkGradients(team, inputs, dy, forward, func(d [][]float32) { team.AttendBackward(h, x, dy, Tokens{d[0], d[1], d[2]}) })
	})
}
