// Package kernels is the CPU fast path: fused float32 layers, forward and backward, on plain slices.
//
// Images are row-major with channels last. A kernel's method follows from the shapes alone, and its
// sums run in a fixed order, so a result depends on neither timing nor the number of threads.
// Callers pass slices of exactly the sizes that the shapes imply.
package kernels

import (
	"cmp"
	"math"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// Grid is the shape of one image.
type Grid struct{ Height, Width, Channels int }

// Size returns the number of values.
func (g Grid) Size() int { return g.Height * g.Width * g.Channels }

func (g Grid) offset(image, row, column int) int {
	return ((image*g.Height+row)*g.Width + column) * g.Channels
}

// MaxPool is the side of the largest pooling window.
const MaxPool = simd.MaxWindow

// Block is a run of layers that one pass computes. In order: a convolution, if Filters is not 0; a
// scale and a shift for each channel; a limit to Low..High; and a pooling of square windows that
// do not overlap, in which incomplete windows are dropped.
type Block struct {
	Input Grid

	Filters       int
	Size, Strides [2]int
	Pads          [2][2]int // zeros above and below, left and right
	Depthwise     bool      // filter i sees channel i alone; forward only
	Woven         bool      // its batches are as [Team.Weave] leaves them; for blocks that are [Block.Thin]
	Integers      *Integers // nil for a convolution in float32

	Low, High float32
	Pool      int
	Average   bool
	// Curve is an activation that comes last. For a backward pass it must be all that the block does.
	Curve simd.Curve

	// A block with one of these does nothing else.
	LayerNorm *LayerNorm
	// Attention is forward only, and among the pixels of an image. Each of them holds the queries of all
	// heads, then their keys, then their values.
	Attention *Attention
	// Gated multiplies by [Activations.Gates], as a squeeze and excitation does; forward only.
	Gated bool
}

var infinity = float32(math.Inf(1))

// NewBlock returns a block that changes nothing.
func NewBlock(input Grid) Block {
	return Block{Input: input, Size: [2]int{1, 1}, Strides: [2]int{1, 1}, Low: -infinity, High: infinity, Pool: 1}
}

// unpooled returns the shape before pooling.
func (b *Block) unpooled() Grid {
	if b.Attention != nil {
		return Grid{b.Input.Height, b.Input.Width, b.Attention.Heads * b.Attention.ValueSize}
	}
	if b.Filters == 0 {
		return b.Input
	}
	positions := func(axis, length int) int {
		return (b.Pads[axis][0]+length+b.Pads[axis][1]-b.Size[axis])/b.Strides[axis] + 1
	}
	return Grid{positions(0, b.Input.Height), positions(1, b.Input.Width), b.Filters}
}

// Output returns the shape of the result.
func (b *Block) Output() Grid {
	g := b.unpooled()
	return Grid{g.Height / b.Pool, g.Width / b.Pool, g.Channels}
}

// used returns the part of the unpooled shape that lies in complete windows.
func (b *Block) used() Grid {
	g := b.Output()
	return Grid{g.Height * b.Pool, g.Width * b.Pool, g.Channels}
}

// KernelSize returns the number of weights of the convolution.
func (b *Block) KernelSize() int {
	if b.Depthwise {
		return b.Size[0] * b.Size[1] * b.Filters
	}
	return b.Size[0] * b.Size[1] * b.Input.Channels * b.Filters
}

// Pointwise reports whether the block is one matrix product, to which an addend can be fused.
func (b *Block) Pointwise() bool {
	return b.Filters >= simd.AVX512.Lanes && !b.Depthwise && b.Pool == 1 &&
		b.Size == [2]int{1, 1} && b.Strides == [2]int{1, 1} && b.Pads == [2][2]int{}
}

// Light reports whether one image gives the block enough work for the reading of its weights, so
// that it gains from running in a chain, an image at a time.
func (b *Block) Light() bool {
	g := b.unpooled()
	pixels := g.Height * g.Width
	return b.KernelSize() <= min(256*pixels, 1<<20) || b.Pointwise() && pixels >= 128
}

// reads returns the region of the input that a region of unpooled outputs depends on.
func (b *Block) reads(r region) region {
	return region{r.image, r.top*b.Strides[0] - b.Pads[0][0], r.left*b.Strides[1] - b.Pads[1][0],
		(r.rows-1)*b.Strides[0] + b.Size[0], (r.columns-1)*b.Strides[1] + b.Size[1]}
}

// routed reports whether the backward pass needs a record of where gradients flow.
func (b *Block) routed() bool { return b.LayerNorm == nil && b.Curve == 0 }

// routePixel returns the bytes of routes for one output pixel.
func (b *Block) routePixel(set simd.Set) int {
	return b.Pool * b.Pool * set.Padded(cmp.Or(b.Filters, b.Input.Channels)) / 8
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, multiple int) int { return ceilDiv(a, multiple) * multiple }
