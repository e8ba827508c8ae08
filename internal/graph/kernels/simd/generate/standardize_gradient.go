package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

func unstandardize() {
	r := begin("unstandardize", "StandardizationGradient")
	share, epsilon, one := r.broadcast("share", 12), r.broadcast("Epsilon", 13), constant(14, 1)
	row, addendRow := r.stride("Columns"), r.spill(r.stride("AddendRow"))
	src, dst, dy, addend := r.load("Src"), r.load("Dst"), r.load("DY"), r.load("Addend")
	scales, dScales, dShifts := r.load("Scale"), r.load("DScale"), r.load("DShift")
	x, gradient, scaled, mean, spread, level, tilt := vector(0), vector(1), vector(2), vector(3), vector(4), vector(5), vector(6)
	// alongRow leaves the distance from the mean in x, and the gradient times the scale in scaled.
	alongRow := func(body func(of func(reg.Register) operand.Mem)) {
		asmkit.Loop(row, vectorBytes(), func(offset reg.GPVirtual) {
			of := func(pointer reg.Register) operand.Mem { return asmkit.At(pointer, offset, 1) }
			asm.VMOVUPS(of(src), x)
			asm.VSUBPS(mean, x, x)
			asm.VMOVUPS(of(dy), gradient)
			asm.VMULPS(of(scales), gradient, scaled)
			body(of)
		})
	}
	average := func(sums ...reg.Register) {
		for _, sum := range sums {
			addLanes(sum, x)
			asm.VMULPS(share, sum, sum)
		}
	}
	asmkit.Repeat(r.load("Rows"), func() {
		zero(mean, spread, level, tilt)
		asmkit.Loop(row, vectorBytes(), func(offset reg.GPVirtual) { asm.VADDPS(asmkit.At(src, offset, 1), mean, mean) })
		average(mean)
		alongRow(func(func(reg.Register) operand.Mem) {
			asm.VFMADD231PS(x, x, spread)
			asm.VADDPS(scaled, level, level)
			asm.VFMADD231PS(x, scaled, tilt)
		})
		average(spread, level, tilt)
		asm.VADDPS(epsilon, spread, spread)
		asm.VSQRTPS(spread, spread)
		asm.VDIVPS(spread, one, spread)
		asm.VMULPS(spread, tilt, tilt)
		alongRow(func(of func(reg.Register) operand.Mem) {
			asm.VMULPS(spread, x, x)
			asm.VSUBPS(level, scaled, scaled)
			asm.VFNMADD231PS(x, tilt, scaled)
			asm.VFMADD213PS(of(addend), spread, scaled)
			asm.VMOVUPS(scaled, of(dst))
			asm.VFMADD213PS(of(dScales), gradient, x)
			asm.VMOVUPS(x, of(dScales))
			addTo(of(dShifts), gradient)
		})
		for _, pointer := range []reg.Register{src, dst, dy} {
			asm.ADDQ(row, pointer)
		}
		asm.ADDQ(addendRow, addend)
	})
	asmkit.Return()
}
