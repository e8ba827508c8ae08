package kernels

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// TestEveryBranchOfTheAssembly holds each specialized piece of code against its plain Go twin. The
// values are small integers, so that sums are exact and maxima tie.
func TestEveryBranchOfTheAssembly(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float32, 4096)
	for i := range values {
		values[i] = float32(random.IntN(5) - 2)
	}
	twins := map[simd.Set]simd.Set{simd.AVX2: simd.Plain8, simd.AVX512: simd.Plain16}
	for _, set := range simd.Supported() {
		t.Run(set.String(), func(t *testing.T) {
			compare := func(name string, call func(s simd.Set, out []float32, routes []byte)) {
				got, want, gotRoutes, wantRoutes := slices.Clone(values), slices.Clone(values), make([]byte, 256), make([]byte, 256)
				call(set, got, gotRoutes)
				call(twins[set], want, wantRoutes)
				if testkit.Close(t, name, got, want, 1e-6); !slices.Equal(gotRoutes, wantRoutes) {
					t.Errorf("%s: the routes differ", name)
				}
			}
			for variant := range 13 * max(3, set.PanelWidth()/set.Lanes) * 2 {
				compare(fmt.Sprint("product ", variant), func(s simd.Set, out []float32, _ []byte) {
					p := simd.Product{A: values[1:], B: values[2:], C: out, Rows: 1 + variant/2%13, Vectors: 1 + variant/26, Depth: 2, Runs: 2,
						ARow: 7, AStep: 3, ARun: 11, BStep: 65, BRun: 9, CRow: 67, Repeats: 1, ANext: 5, BNext: 13, CNext: 1000}
					if variant%2 == 1 {
						p.Scale, p.Shift, p.Addend, p.Low, p.High = values[3:], values[4:], values[5:], -3, 6
						p.Ahead = values
					}
					s.Multiply(&p)
				})
			}
			for _, sizes := range [][2]int{{6, 6}, {2, 6}, {3, 6}, {4, 6}, {5, 6}, {6, 2}, {6, 3}, {6, 4}, {6, 5}} {
				compare(fmt.Sprint("transform ", sizes), func(s simd.Set, out []float32, _ []byte) {
					s.Transform(&simd.Transform{Dst: out, Src: values, Inputs: sizes[0], Outputs: sizes[1], Count: 2, Vectors: 2,
						DstPoint: 70, SrcPoint: 10, DstStep: 33, SrcStep: 7})
				})
			}
			for _, curve := range []simd.Curve{simd.GELU, simd.Swish, simd.HardSwish} {
				compare(fmt.Sprint("curve ", curve), func(s simd.Set, out []float32, _ []byte) {
					s.Activate(&simd.Activation{Values: out[1:], Rows: 10, Row: 21, Curve: curve})
					s.Activate(&simd.Activation{Values: out[1000:], Rows: 10, Row: 21, Curve: curve.Slope()})
				})
			}
			for variant := range 5 * 4 {
				compare(fmt.Sprint("sliding ", variant), func(s simd.Set, out []float32, _ []byte) {
					size, columns := 3+variant%5/2*2, []int{3, 5, 7, 8}[variant/5]
					s.Slide(&simd.Sliding{Dst: out, Src: values, Weights: values[1:], Shift: values[2:], Size: size, Stride: 1 + variant%5%2,
						Rows: 3, Columns: columns, Vectors: 2, Top: -1, SrcRows: 4, DstPixel: 35, SrcRow: 50, Low: -5, High: 6})
				})
			}
			for variant := range 2 {
				compare(fmt.Sprint("moving and gathering ", variant), func(s simd.Set, out []float32, _ []byte) {
					s.Move(&simd.Moving{Dst: out, Src: values[1:], Sums: out[1000:], Rows: 2, Columns: 3, Vectors: 1 + variant,
						DstPixel: 33, DstRow: 101, SrcPixel: 7, SrcRow: 50, SumsRow: 37})
					s.Gather(&simd.Gathering{Dst: out[2000:], Src: values, Pixels: 2, Channels: 21, Height: 2, Width: 3, SrcStep: 5, SrcRow: 70,
						Start: 1, Factor: 0.5, Max: variant == 1})
				})
			}
			compare("softmax", func(s simd.Set, out []float32, _ []byte) {
				s.Exponentiate(&simd.Softmax{Values: out[1:], Inverses: out[1000:], Rows: 10, Row: 21, Factor: 0.7})
			})
			compare("layer normalization", func(s simd.Set, out []float32, _ []byte) {
				s.Standardize(&simd.Standardization{Dst: out[1:], Src: values, Scale: values[2:], Shift: values[3:], Rows: 3, Columns: 48, Epsilon: 0.1})
			})
			compare("its gradient", func(s simd.Set, out []float32, _ []byte) {
				s.Unstandardize(&simd.StandardizationGradient{Dst: out[1:], Src: values, DY: values[1:], Addend: values[2:], Scale: values[3:],
					DScale: out[1000:], DShift: out[2000:], Rows: 3, Columns: 48, AddendRow: 5, Epsilon: 0.1})
			})
			for variant := range 4 * (simd.Weigh + 1) {
				compare(fmt.Sprint("sweep ", variant), func(s simd.Set, out []float32, _ []byte) {
					p := simd.Sweep{Stroke: variant / 4, Dst: out, A: values, B: values[1:], Z: values[2:], Scale: values[3:], Shift: values[4:], ScaleB: values[5:],
						Rows: 3, Columns: 43, DstRow: 48, ARow: 5, BRow: 7, ZRow: 9, Low: -1, High: 4, Stream: variant%2 == 1}
					if variant%4 > 1 {
						p.Center, p.Sums, p.Products = values[6:], out[1000:], out[2000:]
					}
					s.Sweep(&p)
				})
			}
			for size := range 26 {
				compare(fmt.Sprint("stencil ", size), func(s simd.Set, out []float32, _ []byte) {
					p := simd.Stencil{Dst: out, Src: values, Weights: out[2000:], Rows: 2, Pixels: 1 + size, Vectors: 2, DstPixel: 33, DstRow: 900, SrcPixel: 3, SrcRow: 50}
					for tap := range size {
						p.Taps = append(p.Taps, simd.Tap{Src: 7 * tap, Weight: 40 * tap})
					}
					s.Stamp(p)
					s.Correlate(p)
				})
			}
			for variant := range 2 * MaxPool {
				compare(fmt.Sprint("pooling and spreading ", variant), func(s simd.Set, out []float32, routes []byte) {
					side, channels := 1+variant/2, s.Lanes+1+variant
					s.Pool(&simd.Pooling{Dst: out[:3*channels], Src: values, Scale: values[1:], Shift: values[2:], Routes: routes, Window: side,
						Pixels: 3, Vectors: 2, DstPixel: channels, SrcPixel: 21, SrcRow: 300, Low: -1, High: 4, Average: variant%2 == 1})
					s.Spread(&simd.Spreading{Dst: out[1000:], Src: values, Sums: out[2000:], Routes: routes, Window: side,
						Pixels: 3, Vectors: 2, DstPixel: channels, SrcPixel: channels, RoutePixel: 2 * side * side * s.MaskBytes(), Factor: 0.5})
				})
			}
		})
	}
}
