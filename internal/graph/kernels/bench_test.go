package kernels

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

func noise(n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = rand.Float32() - 0.5
	}
	return values
}

// BenchmarkBlock times typical layers. Its GFLOP/s count the work of a direct convolution.
func BenchmarkBlock(b *testing.B) {
	for _, set := range simd.Supported() {
		team := NewTeam(set)
		team.SetThreads(runtime.GOMAXPROCS(0))
		for _, c := range []struct{ count, side, channels, filters, size, pad, pool int }{
			{32, 32, 3, 32, 4, 0, 2}, {32, 14, 32, 32, 4, 0, 2}, {32, 64, 3, 32, 3, 0, 2}, {32, 31, 32, 32, 3, 0, 2},
			{32, 224, 3, 10, 3, 0, 1}, {32, 222, 10, 10, 3, 0, 2}, {16, 112, 32, 64, 3, 1, 2}, {4, 224, 64, 64, 3, 1, 2},
			{8, 112, 128, 128, 3, 1, 2}, {8, 56, 256, 256, 3, 1, 1}, {32, 28, 512, 512, 3, 1, 1}, {32, 14, 1024, 256, 1, 0, 1},
		} {
			name := fmt.Sprintf("%s/%dpx_%dto%d_%dx%[5]d", set.String(), c.side, c.channels, c.filters, c.size)
			block := NewBlock(Grid{c.side, c.side, c.channels})
			block.Filters, block.Size, block.Pads = c.filters, [2]int{c.size, c.size}, [2][2]int{{c.pad, c.pad}, {c.pad, c.pad}}
			block.Low, block.Pool = 0, c.pool
			b.Run(name, func(b *testing.B) { benchmarkBlock(b, team, &block, c.count) })
		}
	}
}

func benchmarkBlock(b *testing.B, team *Team, block *Block, count int) {
	x, kernel, y := noise(count*block.Input.Size()), noise(block.KernelSize()), noise(count*block.Output().Size())
	routes, dx, dKernel := make([]byte, count*team.RouteBytes(block)), noise(len(x)), noise(len(kernel))
	time := func(name string, pass func()) {
		b.Run(name, func(b *testing.B) {
			pass()
			for b.Loop() {
				pass()
			}
			g := block.unpooled()
			b.ReportMetric(float64(2*b.N*count*g.Height*g.Width*len(kernel))/float64(b.Elapsed()), "GFLOP/s")
		})
	}
	time("forward", func() { forwardOne(team, block, Weights{Kernel: kernel}, Activations{X: x, Y: y, Routes: routes}) })
	time("dKernel", func() { team.Backward(block, Gradients{X: x, Routes: routes, DY: y, DKernel: dKernel}) })
	time("dx", func() { team.Backward(block, Gradients{Kernel: kernel, Routes: routes, DY: y, DX: dx}) })
}
