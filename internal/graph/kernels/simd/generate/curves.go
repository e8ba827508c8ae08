package main

import (
	"fmt"
	"math"
	"slices"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

// Minimax polynomials, from the constant term up.
var (
	// twoToThe is 2^x from -0.5 to 0.5, within a relative 1e-7.
	twoToThe = []float32{1, 0.693146978, 0.24022242, 0.0555073376, 0.00967152064, 0.001326475}
	// normalTail is log2 Φ(-x) from 0 to tailEnd, such that (1 + x) Φ(-x) is within 1e-7.
	normalTail = []float32{-1, -1.15111303, -0.45912807, -0.0527678081, 0.0074885067, -0.000482763242, -3.59387367e-05, 6.49684505e-06}
)

const tailEnd = 6

var splats = map[uint32]operand.Mem{}

// splat returns a vector in memory with a value in each lane.
func splat(value float32) operand.Mem {
	bits := math.Float32bits(value)
	if _, written := splats[bits]; !written {
		splats[bits] = asm.GLOBL(fmt.Sprintf("splat%08x", bits), asm.RODATA|asm.NOPTR)
		for lane := range *lanes {
			asm.DATA(4*lane, operand.U32(bits))
		}
	}
	return splats[bits]
}

// bundle is the registers from 0 on, for up to bundleRows vectors that take each step together. One
// alone would wait on the latency of its long computation. Registers 12 to 15 stay free.
type bundle []strand

const bundleRows = 4

// strand is the registers for one vector: x is its input and its result.
type strand struct {
	x, a, b reg.Register
	place   operand.Mem
}

func (b bundle) each(steps ...func(s strand)) {
	for _, step := range steps {
		for _, s := range b {
			step(s)
		}
	}
}

// eachBundle emits a loop over the field Rows, for the vectors of Values that lie Row apart.
func (r *routine) eachBundle(body func(b bundle)) {
	row, left, first := r.stride("Row"), r.load("Rows"), r.load("Values")
	for _, size := range []int{bundleRows, 1} {
		top, done := asmkit.Label("loop"), asmkit.Label("done")
		asm.Label(top)
		asm.CMPQ(left, operand.I8(size))
		asm.JLT(operand.LabelRef(done))
		places, b := newSeries(first, row, size+1), make(bundle, size)
		for i := range b {
			b[i] = strand{vector(3 * i), vector(3*i + 1), vector(3*i + 2), places.at(i)}
		}
		body(b)
		asm.LEAQ(places.at(size), first)
		asm.SUBQ(operand.I8(size), left)
		asm.JMP(operand.LabelRef(top))
		asm.Label(done)
	}
}

func (s strand) load() { asm.VMOVUPS(s.place, s.x) }

func (s strand) store() { asm.VMOVUPS(s.x, s.place) }

// polynomial sets x to a polynomial of a. It overwrites register 15.
func (b bundle) polynomial(coefficients []float32) {
	for power, coefficient := range slices.Backward(coefficients) {
		if power == len(coefficients)-1 {
			b.each(func(s strand) { asm.VMOVUPS(splat(coefficient), s.x) })
			continue
		}
		asm.VMOVUPS(splat(coefficient), vector(15))
		b.each(func(s strand) { asm.VFMADD213PS(vector(15), s.a, s.x) })
	}
}

// exp2 sets x to 2^x. From -127 on that is 0, and at 128 infinity; x must lie between, or be NaN.
func (b bundle) exp2() {
	// Adding this rounds to an integer, and leaves that in the low bits with the exponent's bias.
	rounder := splat(3<<22 + 127)
	b.each(
		func(s strand) { asm.VADDPS(rounder, s.x, s.b) },
		func(s strand) { asm.VSUBPS(rounder, s.b, s.a) },
		func(s strand) { asm.VSUBPS(s.a, s.x, s.a) },
		func(s strand) { asm.VPSLLD(operand.U8(23), s.b, s.b) })
	b.polynomial(twoToThe)
	b.each(func(s strand) { asm.VMULPS(s.b, s.x, s.x) })
}

func activate() {
	r := begin("activate", "Activation")
	for i, curve := range []func(*routine){gelu, swish, hardSwish} {
		r.when("Curve", i+1, func() { curve(r) })
	}
	asmkit.Return()
}

// gelu computes max(x, 0) - |x| Φ(-|x|), in which nothing cancels.
func gelu(r *routine) {
	nothing, end, sign := vector(12), constant(13, tailEnd), constant(14, float32(math.Copysign(0, -1)))
	zero(nothing)
	r.eachBundle(func(b bundle) {
		magnitude := func(s strand) {
			asm.VANDNPS(s.place, sign, s.a)
			asm.VMINPS(s.a, end, s.a)
		}
		b.each(magnitude)
		b.polynomial(normalTail)
		b.exp2()
		b.each(magnitude,
			func(s strand) { asm.VMAXPS(s.place, nothing, s.b) },
			func(s strand) { asm.VFNMADD213PS(s.b, s.a, s.x) },
			strand.store)
	})
}

func swish(r *routine) {
	factor, low, high := constant(12, -math.Log2E), constant(13, -127), constant(14, 128)
	r.eachBundle(func(b bundle) {
		b.each(func(s strand) { asm.VMULPS(s.place, factor, s.x) }, func(s strand) { clamp(s.x, low, high) })
		b.exp2()
		b.each(func(s strand) { asm.VADDPS(splat(1), s.x, s.a) }, strand.load, func(s strand) { asm.VDIVPS(s.a, s.x, s.x) }, strand.store)
	})
}

func hardSwish(r *routine) {
	sixth, half, low, high := constant(12, 1.0/6), constant(13, 0.5), constant(14, 0), constant(15, 1)
	r.eachBundle(func(b bundle) {
		b.each(strand.load,
			func(s strand) { asm.VFMADD213PS(half, sixth, s.x) },
			func(s strand) { clamp(s.x, low, high) },
			func(s strand) { asm.VMULPS(s.place, s.x, s.x) },
			strand.store)
	})
}

func exponentiate() {
	r := begin("exponentiate", "Softmax")
	largest, factor, sum := vector(12), r.broadcast("Factor", 13), vector(14)
	asm.VMULPS(splat(math.Log2E), factor, factor)
	asm.VMOVUPS(at(r.load("Values")), largest)
	r.eachBundle(func(b bundle) {
		b[0].load()
		b[1:].each(func(s strand) { asm.VMAXPS(s.place, b[0].x, b[0].x) })
		asm.VMAXPS(b[0].x, largest, largest)
	})
	zero(sum)
	r.eachBundle(func(b bundle) {
		asm.VMOVUPS(splat(-127), vector(15))
		b.each(strand.load,
			func(s strand) { asm.VSUBPS(largest, s.x, s.x) },
			func(s strand) { asm.VMULPS(factor, s.x, s.x) },
			func(s strand) { asm.VMAXPS(s.x, vector(15), s.x) })
		b.exp2()
		b.each(strand.store, func(s strand) { asm.VADDPS(s.x, sum, sum) })
	})
	asm.VDIVPS(sum, constant(0, 1), sum)
	asm.VMOVUPS(sum, at(r.load("Inverses")))
	asmkit.Return()
}
