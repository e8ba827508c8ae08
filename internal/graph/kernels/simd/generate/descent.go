package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

func descend() {
	r := begin("descend", "Descent")
	rate, meanRate, squareRate := r.broadcast("Rate", 8), r.broadcast("MeanRate", 9), r.broadcast("SquareRate", 10)
	inner, outer := r.broadcast("Inner", 11), r.broadcast("Outer", 12)
	weights, gradients, means, squares := r.load("Weights"), r.load("Gradients"), r.load("Means"), r.load("Squares")
	// approach moves a stored average towards v, and leaves it in v.
	approach := func(average operand.Mem, v, rate reg.Register) {
		asm.VMOVUPS(average, vector(2))
		asm.VSUBPS(vector(2), v, v)
		asm.VFMADD213PS(vector(2), rate, v)
		asm.VMOVUPS(v, average)
	}
	r.eachVector(func(offset reg.Register) {
		step, square, weight := vector(0), vector(1), vector(3)
		asm.VMOVUPS(asmkit.At(gradients, offset, 1), step)
		asm.VMULPS(step, step, square)
		approach(asmkit.At(squares, offset, 1), square, squareRate)
		r.unlessZero("Means", func() { approach(asmkit.At(means, offset, 1), step, meanRate) })
		asm.VADDPS(inner, square, square)
		asm.VSQRTPS(square, square)
		asm.VADDPS(outer, square, square)
		asm.VDIVPS(square, step, step)
		asm.VMOVUPS(asmkit.At(weights, offset, 1), weight)
		asm.VFNMADD231PS(rate, step, weight)
		asm.VMOVUPS(weight, asmkit.At(weights, offset, 1))
	})
	asmkit.Return()
}
