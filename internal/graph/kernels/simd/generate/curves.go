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
	// tailSlope times exp(-x²/2) is the slope of GELU at -x from 0 to tailEnd, within 3e-7.
	tailSlope = []float32{0.5, -0.797871073, 0.249793144, -0.131891292, 0.0596770951, -0.0223876689, 0.0064630371, -0.00129494098, 0.000155701549, -8.30743057e-06}
)

const tailEnd = 6

// Adding rounder rounds to an integer, and leaves that in the low bits with the exponent's bias.
const rounder = 3<<22 + 127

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
func (r *routine) eachBundle(body func(b bundle)) { r.eachBundleOf(bundleRows, body) }

// eachBundleOf takes another number of vectors at a time. With more than bundleRows, a strand has no b.
func (r *routine) eachBundleOf(strands int, body func(b bundle)) {
	registers := 12 / strands
	row, left, first := r.stride("Row"), r.load("Rows"), r.load("Values")
	for _, size := range []int{strands, 1} {
		top, done := asmkit.Label("loop"), asmkit.Label("done")
		asm.Label(top)
		asm.CMPQ(left, operand.I8(size))
		asm.JLT(operand.LabelRef(done))
		places, b := newSeries(first, row, size+1), make(bundle, size)
		for i := range b {
			b[i] = strand{vector(registers * i), vector(registers*i + 1), vector(registers*i + 2), places.at(i)}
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
	rounder := splat(rounder)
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
	for i, curve := range []func(*routine){gelu, swish, hardSwish, geluSlope, swishSlope, hardSwishSlope} {
		r.when("Curve", i+1, func() { curve(r) })
	}
	asmkit.Return()
}

var signBit = float32(math.Copysign(0, -1))

// magnitude returns a step that sets a to |the vector in memory|, or to limit if that is less. It takes registers 13 and 14.
func magnitude(limit float32) func(s strand) {
	end, sign := constant(13, limit), constant(14, signBit)
	return func(s strand) {
		asm.VANDNPS(s.place, sign, s.a)
		asm.VMINPS(s.a, end, s.a)
	}
}

// gelu computes max(x, 0) - |x| Φ(-|x|), in which nothing cancels. Its chain of dependent instructions is the
// longest, so it takes six vectors at a time, and keeps on the stack what the others have in b.
func gelu(r *routine) {
	const strands = 6
	nothing, distance, spare, stack := constant(12, 0), magnitude(tailEnd), vector(15), asm.AllocLocal(strands*vectorBytes())
	r.eachBundleOf(strands, func(b bundle) {
		b.each(distance)
		b.polynomial(normalTail)
		for i, s := range b { // as in exp2
			asm.VADDPS(splat(rounder), s.x, spare)
			asm.VSUBPS(splat(rounder), spare, s.a)
			asm.VSUBPS(s.a, s.x, s.a)
			asm.VPSLLD(operand.U8(23), spare, spare)
			asm.VMOVUPS(spare, stack.Offset(i*vectorBytes()))
		}
		b.polynomial(twoToThe)
		for i, s := range b {
			distance(s)
			asm.VMULPS(stack.Offset(i*vectorBytes()), s.a, s.a)
			asm.VMAXPS(s.place, nothing, spare)
			asm.VFNMADD213PS(spare, s.a, s.x)
		}
		b.each(strand.store)
	})
}

// geluSlope uses that the slopes at x and at -x add up to 1.
func geluSlope(r *routine) {
	half, distance := constant(12, 0.5), magnitude(tailEnd)
	r.eachBundle(func(b bundle) {
		b.each(distance, func(s strand) { asm.VMULPS(s.a, s.a, s.x) }, func(s strand) { asm.VMULPS(splat(-math.Log2E/2), s.x, s.x) })
		b.exp2()
		b.each(func(s strand) { asm.VMOVAPS(s.x, s.b) }, distance)
		b.polynomial(tailSlope)
		b.each(func(s strand) { asm.VFNMADD213PS(half, s.b, s.x) },
			func(s strand) { asm.VMOVUPS(s.place, s.a) },
			func(s strand) { asm.VANDPS(splat(signBit), s.a, s.a) },
			func(s strand) { asm.VXORPS(s.a, s.x, s.x) },
			func(s strand) { asm.VADDPS(half, s.x, s.x) },
			strand.store)
	})
}

// withLogistic emits a loop whose steps find 1 + exp(-x) in a, and leave their result in x.
func (r *routine) withLogistic(steps ...func(s strand)) {
	factor, low, high := constant(12, -math.Log2E), constant(13, -127), constant(14, 128)
	r.eachBundle(func(b bundle) {
		b.each(func(s strand) { asm.VMULPS(s.place, factor, s.x) }, func(s strand) { clamp(s.x, low, high) })
		b.exp2()
		b.each(func(s strand) { asm.VADDPS(splat(1), s.x, s.a) })
		b.each(append(steps, strand.store)...)
	})
}

// swish divides anyway, so it takes 2^f as (q + p) / (q - p), with q = f² + k and p = c f. From -0.5 to 0.5 that
// is within a relative 5e-7, and its chain of dependent instructions is far shorter than a polynomial's.
func swish(r *routine) {
	const c, k = 8.67783883851763, 25.039106681092512
	factor, low, high, spare := constant(12, -math.Log2E), constant(13, -88.7), constant(14, 88), vector(15)
	r.eachBundle(func(b bundle) {
		asm.VMOVUPS(splat(rounder), spare)
		b.each(
			func(s strand) { asm.VMAXPS(s.place, low, s.x) },
			func(s strand) { asm.VMINPS(s.x, high, s.x) },
			func(s strand) {
				asm.VMOVAPS(spare, s.b)
				asm.VFMADD231PS(factor, s.x, s.b)
			},
			func(s strand) { asm.VSUBPS(spare, s.b, s.a) },
			func(s strand) { asm.VFMSUB231PS(factor, s.x, s.a) }, // exp(-x) is 2^a times the power of two in b
			func(s strand) {
				asm.VMULPS(splat(c), s.a, s.x)
				asm.VFMADD213PS(splat(k), s.a, s.a)
				asm.VPSLLD(operand.U8(23), s.b, s.b)
			},
			func(s strand) {
				asm.VADDPS(s.x, s.a, spare)
				asm.VSUBPS(s.x, s.a, s.x)
				asm.VFMADD213PS(s.x, spare, s.b)
			},
			func(s strand) { asm.VDIVPS(s.b, s.x, s.x) },
			func(s strand) { asm.VMULPS(s.place, s.x, s.x) },
			strand.store)
	})
}

func swishSlope(r *routine) {
	r.withLogistic(
		func(s strand) { asm.VMOVUPS(splat(1), s.x) },
		func(s strand) { asm.VDIVPS(s.a, s.x, s.a) },
		func(s strand) { asm.VSUBPS(s.a, s.x, s.x) },
		func(s strand) { asm.VMULPS(s.place, s.x, s.x) },
		func(s strand) { asm.VFMADD213PS(s.a, s.a, s.x) })
}

// hardSigmoid returns a step that sets x to that function of the vector in memory, and one that limits
// a register to the range from 0 to 1. It takes registers 12 and 15.
func hardSigmoid() (step func(s strand), limit func(v reg.Register)) {
	low, high := constant(12, 0), constant(15, 1)
	limit = func(v reg.Register) { clamp(v, low, high) }
	return func(s strand) {
		s.load()
		asm.VMULPS(splat(1.0/6), s.x, s.x)
		asm.VADDPS(splat(0.5), s.x, s.x)
		limit(s.x)
	}, limit
}

func hardSwish(r *routine) {
	gate, _ := hardSigmoid()
	r.eachBundle(func(b bundle) { b.each(gate, func(s strand) { asm.VMULPS(s.place, s.x, s.x) }, strand.store) })
}

// hardSwishSlope adds x/6 to the hard sigmoid where |x| is below 3.
func hardSwishSlope(r *routine) {
	gate, limit := hardSigmoid()
	distance := magnitude(3)
	r.eachBundle(func(b bundle) {
		b.each(gate, distance, func(s strand) {
			asm.VSUBPS(splat(3), s.a, s.a)
			asm.VMULPS(splat(-1e30), s.a, s.a)
			limit(s.a)
			asm.VMULPS(s.place, s.a, s.a)
			asm.VFMADD231PS(splat(1.0/6), s.a, s.x)
		}, strand.store)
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
