package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

func standardize() {
	r := begin("standardize", "Standardization")
	share, epsilon, one := r.broadcast("share", 12), r.broadcast("Epsilon", 13), constant(14, 1)
	row, src, dst, scales, shifts := r.stride("Columns"), r.load("Src"), r.load("Dst"), r.load("Scale"), r.load("Shift")
	x, mean, spread, scale := vector(0), vector(1), vector(2), vector(3)
	alongRow := func(body func(offset reg.Register)) {
		asmkit.Loop(row, vectorBytes(), func(offset reg.GPVirtual) {
			asm.VMOVUPS(asmkit.At(src, offset, 1), x)
			body(offset)
		})
	}
	asmkit.Repeat(r.load("Rows"), func() {
		zero(mean, spread)
		alongRow(func(reg.Register) { asm.VADDPS(x, mean, mean) })
		addLanes(mean, x)
		asm.VMULPS(share, mean, mean)
		alongRow(func(reg.Register) {
			asm.VSUBPS(mean, x, x)
			asm.VFMADD231PS(x, x, spread)
		})
		addLanes(spread, x)
		asm.VFMADD213PS(epsilon, share, spread)
		asm.VSQRTPS(spread, spread)
		asm.VDIVPS(spread, one, spread)
		alongRow(func(offset reg.Register) {
			asm.VSUBPS(mean, x, x)
			asm.VMULPS(spread, x, x)
			asm.VMOVUPS(asmkit.At(scales, offset, 1), scale)
			asm.VFMADD213PS(asmkit.At(shifts, offset, 1), scale, x)
			asm.VMOVUPS(x, asmkit.At(dst, offset, 1))
		})
		asm.ADDQ(row, src)
		asm.ADDQ(row, dst)
	})
	asmkit.Return()
}

// addLanes leaves the sum of the lanes of v in each of them.
func addLanes(v, spare reg.Register) {
	const swapHalves, swapNeighbours = 0x4e, 0xb1
	for _, order := range []uint8{swapHalves, swapNeighbours} {
		asm.VPERMILPS(operand.U8(order), v, spare)
		asm.VADDPS(spare, v, v)
		if wide() {
			asm.VSHUFF32X4(operand.U8(order), v, v, spare)
			asm.VADDPS(spare, v, v)
		}
	}
	if !wide() {
		asm.VPERM2F128(operand.U8(1), v, v, spare)
		asm.VADDPS(spare, v, v)
	}
}
