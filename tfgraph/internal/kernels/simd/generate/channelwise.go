package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

func accumulate() {
	r := begin("accumulate", "Moments")
	pixel := r.stride("Pixel")
	r.eachVector(func(offset reg.Register) {
		sum, product, centerA, centerB, a, b := vector(0), vector(1), vector(2), vector(3), vector(4), vector(5)
		zero(sum, product)
		asm.VMOVUPS(indexed(r.load("CenterA"), offset), centerA)
		asm.VMOVUPS(indexed(r.load("CenterB"), offset), centerB)
		as, bs, position := r.load("A"), r.load("B"), copyOf(offset)
		r.repeat(r.load("Pixels"), func() {
			asm.VMOVUPS(indexed(as, position), a)
			asm.VMOVUPS(indexed(bs, position), b)
			asm.VSUBPS(centerA, a, a)
			asm.VSUBPS(centerB, b, b)
			asm.VADDPS(a, sum, sum)
			asm.VFMADD231PS(a, b, product)
			asm.ADDQ(pixel, position)
		})
		addTo(indexed(r.load("Sums"), offset), sum)
		addTo(indexed(r.load("Products"), offset), product)
	})
	end()
}

func blend() {
	r := begin("blend", "Blend")
	pixel, dst, dstEnd, shifts := r.stride("Pixel"), r.load("Dst"), r.endOf("Dst"), r.load("Shift")
	terms := [][2]reg.Register{{r.load("A"), r.load("ScaleA")}, {r.load("B"), r.load("ScaleB")}}
	r.repeat(r.load("Pixels"), func() {
		r.eachVector(func(offset reg.Register) {
			sum, value := vector(0), vector(1)
			asm.VMOVUPS(indexed(shifts, offset), sum)
			for _, term := range terms {
				asm.VMOVUPS(indexed(term[0], offset), value)
				asm.VFMADD231PS(indexed(term[1], offset), value, sum)
			}
			r.storeClipped(sum, indexed(dst, offset), dstEnd)
		})
		for _, pointer := range []reg.Register{dst, terms[0][0], terms[1][0]} {
			asm.ADDQ(pixel, pointer)
		}
	})
	end()
}
