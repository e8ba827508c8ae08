package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

const (
	stencilPixels, stencilTaps = 12, 9
	tapBytes, tapWeight        = 16, 8 // the size of a Tap, and the offset of its Weight
)

// eachStencilVector emits a loop over the vectors, and in it one over the rows. Before the rows and after
// them it calls the last two functions with the vector's weights.
func (r *routine) eachStencilVector(row func(src, dst reg.Register, weights operand.Mem), before, after func(weights operand.Mem)) {
	srcRow, dstRow := r.spill(r.stride("SrcRow")), r.spill(r.stride("DstRow"))
	src, dst, weights := r.spill(r.load("Src")), r.spill(r.load("Dst")), r.spill(r.load("Weights"))
	asmkit.Repeat(r.spill(r.load("Vectors")), func() {
		before(weights)
		in, out := r.spill(asmkit.Copy(src)), r.spill(asmkit.Copy(dst))
		asmkit.Repeat(r.spill(r.load("Rows")), func() {
			row(asmkit.Copy(in), asmkit.Copy(out), weights)
			asm.ADDQ(asmkit.Copy(srcRow), in)
			asm.ADDQ(asmkit.Copy(dstRow), out)
		})
		after(weights)
		for _, pointer := range []operand.Mem{src, dst, weights} {
			asm.ADDQ(operand.I8(vectorBytes()), pointer)
		}
	})
}

func stamp() {
	r := begin("stamp", "Stencil")
	for size := stencilPixels; size > 0; size-- {
		r.when("size", size, func() { r.stampGroups(size) })
	}
	asmkit.Return()
}

func (r *routine) stampGroups(size int) {
	r.slots = 0
	srcPixel, dstPixel, nothing := r.stride("SrcPixel"), r.spill(r.stride("DstPixel")), func(operand.Mem) {}
	r.eachStencilVector(func(src, dst reg.Register, first operand.Mem) {
		weights, weight := asmkit.Copy(first), vector(stencilPixels)
		asmkit.Repeat(r.load("groups"), func() {
			for pixel := range size {
				zero(vector(pixel))
			}
			tap := r.load("Taps")
			asmkit.Repeat(asmkit.Copy(r.field("Taps").Offset(8)), func() {
				asm.VMOVUPS(asmkit.At(weights, asmkit.Copy(at(tap).Offset(tapWeight)), 4), weight)
				pixels := newSeries(asmkit.Lea(asmkit.At(src, asmkit.Copy(at(tap)), 4)), srcPixel, size)
				for pixel := range size {
					asm.VFMADD231PS(pixels.at(pixel), weight, vector(pixel))
				}
				advance(tapBytes, tap)
			})
			for pixel := range size {
				asm.VMOVUPS(vector(pixel), at(dst))
				asm.ADDQ(dstPixel, dst)
			}
			group := asm.GP64()
			asm.IMUL3Q(operand.U8(size), srcPixel, group)
			asm.ADDQ(group, src)
		})
	}, nothing, nothing)
}

func correlate() {
	r := begin("correlate", "Stencil")
	for size := stencilTaps; size > 0; size-- {
		r.when("size", size, func() { r.correlateTaps(size) })
	}
	asmkit.Return()
}

func (r *routine) correlateTaps(size int) {
	r.slots = 0
	srcPixel, dstPixel := r.spill(r.stride("SrcPixel")), r.spill(r.stride("DstPixel"))
	offsets := make([]reg.Register, size)
	for tap := range offsets {
		offsets[tap] = asmkit.Copy(at(r.load("Taps")).Offset(tap * tapBytes))
	}
	r.eachStencilVector(func(src, dst reg.Register, _ operand.Mem) {
		asmkit.Repeat(r.load("Pixels"), func() {
			asm.VMOVUPS(at(dst), vector(stencilTaps))
			for tap, offset := range offsets {
				asm.VFMADD231PS(asmkit.At(src, offset, 4), vector(stencilTaps), vector(tap))
			}
			asm.ADDQ(srcPixel, src)
			asm.ADDQ(dstPixel, dst)
		})
	}, func(operand.Mem) {
		for tap := range size {
			zero(vector(tap))
		}
	}, func(first operand.Mem) {
		weights, taps := asmkit.Copy(first), r.load("Taps")
		for tap := range size {
			addTo(asmkit.At(weights, asmkit.Copy(at(taps).Offset(tap*tapBytes+tapWeight)), 4), vector(tap))
		}
	})
}
