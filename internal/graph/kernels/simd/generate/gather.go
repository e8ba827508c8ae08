package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

func gather() {
	r := begin("gather", "Gathering")
	result, value, other := vector(0), vector(1), vector(2)
	start, factor := r.broadcast("Start", 3), r.broadcast("Factor", 4)
	windows := func(combine func()) {
		pixel, srcRow, srcStep, src, dst := r.stride("Channels"), r.stride("SrcRow"), r.spill(r.stride("SrcStep")), r.load("Src"), r.load("Dst")
		asmkit.Repeat(r.spill(r.load("Pixels")), func() {
			asmkit.Cover(pixel, vectorBytes(), func(offset reg.GPVirtual) {
				row := asmkit.Lea(asmkit.At(src, offset, 1))
				asm.VMOVAPS(start, result)
				asmkit.Repeat(r.load("Height"), func() {
					place := asmkit.Copy(row)
					asmkit.Repeat(r.load("Width"), func() {
						asm.VMOVUPS(at(place), value)
						combine()
						asm.ADDQ(pixel, place)
					})
					asm.ADDQ(srcRow, row)
				})
				asm.VMULPS(factor, result, result)
				asm.VMOVUPS(result, asmkit.At(dst, offset, 1))
			})
			asm.ADDQ(srcStep, src)
			asm.ADDQ(pixel, dst)
		})
		asmkit.Return()
	}
	maximum := asmkit.Label("maximum")
	asm.CMPB(r.field("Max"), operand.U8(0))
	asm.JNE(operand.LabelRef(maximum))
	windows(func() { asm.VADDPS(value, result, result) })
	asm.Label(maximum)
	// Each order of the operands keeps the NaN of one of them. Without a NaN the two agree.
	windows(func() {
		asm.VMAXPS(value, result, other)
		asm.VMAXPS(result, value, result)
		asm.VORPS(other, result, result)
	})
}
