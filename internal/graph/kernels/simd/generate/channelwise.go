package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

func accumulate() {
	r := begin("accumulate", "Moments")
	pixel := r.stride("Pixel")
	r.eachVector(func(offset reg.Register) {
		sum, product, centerA, centerB, a, b := vector(0), vector(1), vector(2), vector(3), vector(4), vector(5)
		zero(sum, product)
		asm.VMOVUPS(asmkit.At(r.load("CenterA"), offset, 1), centerA)
		asm.VMOVUPS(asmkit.At(r.load("CenterB"), offset, 1), centerB)
		as, bs, position := r.load("A"), r.load("B"), asmkit.Copy(offset)
		asmkit.Repeat(r.load("Pixels"), func() {
			asm.VMOVUPS(asmkit.At(as, position, 1), a)
			asm.VMOVUPS(asmkit.At(bs, position, 1), b)
			asm.VSUBPS(centerA, a, a)
			asm.VSUBPS(centerB, b, b)
			asm.VADDPS(a, sum, sum)
			asm.VFMADD231PS(a, b, product)
			asm.ADDQ(pixel, position)
		})
		addTo(asmkit.At(r.load("Sums"), offset, 1), sum)
		addTo(asmkit.At(r.load("Products"), offset, 1), product)
	})
	asmkit.Return()
}

func blend() {
	r := begin("blend", "Blend")
	pixel, dst, dstEnd, shifts := r.stride("Pixel"), r.load("Dst"), r.endOf("Dst"), r.load("Shift")
	terms := [][2]reg.Register{{r.load("A"), r.load("ScaleA")}, {r.load("B"), r.load("ScaleB")}}
	asmkit.Repeat(r.load("Pixels"), func() {
		r.eachVector(func(offset reg.Register) {
			sum, value := vector(0), vector(1)
			asm.VMOVUPS(asmkit.At(shifts, offset, 1), sum)
			for _, term := range terms {
				asm.VMOVUPS(asmkit.At(term[0], offset, 1), value)
				asm.VFMADD231PS(asmkit.At(term[1], offset, 1), value, sum)
			}
			r.storeClipped(sum, asmkit.At(dst, offset, 1), dstEnd)
		})
		for _, pointer := range []reg.Register{dst, terms[0][0], terms[1][0]} {
			asm.ADDQ(pixel, pointer)
		}
	})
	asmkit.Return()
}
