package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

const points = 6

// A formula finds its inputs in registers 0 to 5, may use those up to 9, and passes each output to
// put. Its constants are in the registers from 10 on.
type formula func(put func(output int, value reg.Register))

func transform() {
	r := begin("transform", "Transform")
	for terms := 2; terms < points; terms++ {
		r.when("Inputs", terms, func() { r.sweep(terms, points, evaluate(terms)) })
		r.when("Outputs", terms, func() { r.sweep(points, terms, transposed(terms)) })
	}
	r.sweep(points, points, imageData())
	asmkit.Return()
}

func (r *routine) sweep(inputs, outputs int, compute formula) {
	srcPoint, dstPoint := r.stride("SrcPoint"), r.stride("DstPoint")
	src, dst := newSeries(r.field("Src"), srcPoint, inputs), newSeries(r.field("Dst"), dstPoint, outputs)
	srcGap, dstGap := r.gapAfterVectors("SrcStep"), r.gapAfterVectors("DstStep")
	asmkit.Repeat(r.load("Count"), func() {
		asmkit.Repeat(r.load("Vectors"), func() {
			for input := range inputs {
				asm.VMOVUPS(src.at(input), vector(input))
			}
			compute(func(output int, value reg.Register) { asm.VMOVUPS(value, dst.at(output)) })
			advance(vectorBytes(), src.bases...)
			advance(vectorBytes(), dst.bases...)
		})
		src.add(srcGap)
		dst.add(dstGap)
	})
}

// butterfly passes on even+odd and even-odd, the values at a point and at its negative.
func butterfly(even, odd reg.Register, first int, put func(int, reg.Register)) {
	asm.VADDPS(odd, even, vector(8))
	put(first, vector(8))
	asm.VSUBPS(odd, even, vector(9))
	put(first+1, vector(9))
}

func imageData() formula {
	two, four, five := constant(10, 2), constant(11, 4), constant(12, 5)
	scales := []reg.Register{constant(13, 1./4), constant(14, -1./6), constant(15, 1./24)}
	return func(put func(int, reg.Register)) {
		scaled := func(output int, value reg.Register) {
			asm.VMULPS(scales[(output+1)/2], value, value)
			put(output, value)
		}
		d, even, odd := vector, vector(6), vector(7)
		asm.VFMADD213PS(d(4), four, d(0))
		asm.VFNMADD231PS(d(2), five, d(0))
		scaled(0, d(0))
		asm.VFMADD231PS(d(1), four, d(5))
		asm.VFNMADD231PS(d(3), five, d(5))
		put(5, d(5))
		asm.VSUBPS(d(2), d(4), even)
		asm.VSUBPS(d(1), d(3), odd)
		asm.VMOVAPS(even, d(0))
		asm.VFMADD231PS(odd, two, even)
		scaled(3, even)
		asm.VFNMADD231PS(odd, two, d(0))
		scaled(4, d(0))
		asm.VFNMADD231PS(d(2), four, d(4))
		asm.VFNMADD231PS(d(1), four, d(3))
		butterfly(d(4), d(3), 1, scaled)
	}
}

// powersOfTwo returns registers with 2 to each exponent from 1 up.
func powersOfTwo(terms int) []reg.Register {
	powers := make([]reg.Register, terms)
	for exponent := 1; exponent < terms; exponent++ {
		powers[exponent] = constant(9+exponent, float32(int(1)<<exponent))
	}
	return powers
}

func evaluate(terms int) formula {
	powers := powersOfTwo(terms)
	return func(put func(int, reg.Register)) {
		put(0, vector(0))
		put(points-1, vector(terms-1))
		atTwo := []reg.Register{vector(6), vector(7)}
		asm.VMOVAPS(vector(0), atTwo[0])
		asm.VMULPS(vector(1), powers[1], atTwo[1])
		for term := 2; term < terms; term++ {
			asm.VFMADD231PS(vector(term), powers[term], atTwo[term%2])
			asm.VADDPS(vector(term), vector(term%2), vector(term%2))
		}
		butterfly(vector(0), vector(1), 1, put)
		butterfly(atTwo[0], atTwo[1], 3, put)
	}
}

func transposed(terms int) formula {
	powers := powersOfTwo(terms)
	return func(put func(int, reg.Register)) {
		atOne, atTwo := []reg.Register{vector(6), vector(7)}, []reg.Register{vector(8), vector(9)}
		asm.VADDPS(vector(2), vector(1), atOne[0])
		asm.VSUBPS(vector(2), vector(1), atOne[1])
		asm.VADDPS(vector(4), vector(3), atTwo[0])
		asm.VSUBPS(vector(4), vector(3), atTwo[1])
		asm.VADDPS(atOne[0], vector(0), vector(0))
		asm.VADDPS(atTwo[0], vector(0), vector(0))
		put(0, vector(0))
		for term := 1; term < terms; term++ {
			out := vector(term)
			asm.VMOVAPS(atOne[term%2], out)
			asm.VFMADD231PS(atTwo[term%2], powers[term], out)
			if term == terms-1 {
				asm.VADDPS(vector(points-1), out, out)
			}
			put(term, out)
		}
	}
}
