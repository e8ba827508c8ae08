package main

import (
	"slices"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

// Predicates of VCMPPS that hold for a NaN.
const (
	notAtMost  = 0x16
	notAtLeast = 0x19
)

// stroke names the fields that a stroke uses beside Dst and A, and holds its code.
type stroke struct {
	matrices, vectors []string
	summed            []string // the matrices that only the sums need
	distant           []string // those that tend to be far from the processor
	compute, sum      func(s sweeper)
}

// sweeper emits one stroke. Its value is in register 0.
type sweeper struct {
	*routine
	offset    reg.Register
	pointers  map[string]reg.Register
	low, high reg.Register
}

func (s sweeper) at(name string) operand.Mem { return asmkit.At(s.pointers[name], s.offset, 1) }

// affine leaves matrix*Scale + Shift in a register.
func (s sweeper) affine(matrix string, into reg.Register) {
	asm.VMOVUPS(s.at(matrix), into)
	asm.VMOVUPS(s.at("Scale"), vector(3))
	asm.VFMADD213PS(s.at("Shift"), vector(3), into)
}

func sweep() {
	r := begin("sweep", "Sweep")
	v, other := vector(0), vector(1)
	// addUp adds a, and its product with b, to the sums.
	addUp := func(s sweeper, a, b reg.Register) {
		asm.VFMADD213PS(s.at("Products"), a, b)
		asm.VMOVUPS(b, s.at("Products"))
		addTo(s.at("Sums"), a)
	}
	aroundCenter := func(s sweeper) {
		asm.VSUBPS(s.at("Center"), v, v)
		asm.VMOVAPS(v, other)
		addUp(s, v, other)
	}
	withZ := func(s sweeper) {
		asm.VMOVUPS(s.at("Z"), other)
		asm.VSUBPS(s.at("Center"), other, other)
		addUp(s, v, other)
	}
	for number, s := range []stroke{
		{vectors: []string{"Scale", "Shift"}, distant: []string{"A"}, compute: func(s sweeper) {
			s.affine("A", v)
			clamp(v, s.low, s.high)
		}},
		{matrices: []string{"B"}, vectors: []string{"Scale", "Shift", "ScaleB"}, distant: []string{"A", "B"}, compute: func(s sweeper) {
			s.affine("A", v)
			asm.VMOVUPS(s.at("B"), other)
			asm.VFMADD231PS(s.at("ScaleB"), other, v)
			clamp(v, s.low, s.high)
		}},
		{vectors: []string{"Shift"}, distant: []string{"Dst"}, sum: aroundCenter, compute: func(s sweeper) {
			asm.VMOVUPS(s.at("A"), v)
			asm.VADDPS(s.at("Shift"), v, v)
			clamp(v, s.low, s.high)
		}},
		{matrices: []string{"B"}, vectors: []string{"Scale", "Shift"}, distant: []string{"B", "Dst"}, summed: []string{"Z"}, sum: withZ, compute: func(s sweeper) {
			s.affine("B", other)
			if wide() {
				asm.VCMPPS(operand.U8(notAtMost), s.low, other, reg.K1)
				asm.VCMPPS(operand.U8(notAtLeast), s.high, other, reg.K1, reg.K1)
				asm.VMOVUPS_Z(s.at("A"), reg.K1, v)
				return
			}
			asm.VCMPPS(operand.U8(notAtMost), s.low, other, v)
			asm.VCMPPS(operand.U8(notAtLeast), s.high, other, other)
			asm.VANDPS(other, v, v)
			asm.VANDPS(s.at("A"), v, v)
		}},
		{matrices: []string{"B"}, distant: []string{"Dst"}, summed: []string{"Z"}, sum: withZ, compute: func(s sweeper) {
			asm.VMOVUPS(s.at("A"), v)
			asm.VMULPS(s.at("B"), v, v)
		}},
	} {
		r.when("Stroke", number, func() {
			s.matrices = append(s.matrices, "Dst", "A")
			if s.sum != nil {
				r.unlessZero("Sums", func() {
					summing := s
					summing.matrices, summing.vectors = append(s.summed, s.matrices...), append(s.vectors, "Center", "Sums", "Products")
					r.sweepEitherWay(summing)
				})
			}
			s.sum = func(sweeper) {}
			r.sweepEitherWay(s)
		})
	}
	asmkit.Return()
}

// sweepEitherWay emits a stroke with both kinds of store, and returns.
func (r *routine) sweepEitherWay(s stroke) {
	r.when("streams", 0, func() { r.sweepRows(s, func(v, to operand.Op) { asm.VMOVUPS(v, to) }) })
	s.distant = slices.DeleteFunc(slices.Clone(s.distant), func(name string) bool { return name == "Dst" })
	r.sweepRows(s, asm.VMOVNTPS)
	asmkit.Return()
}

// sweepRows points at the end of each row, so that one offset, which counts up to 0, serves all operands.
func (r *routine) sweepRows(stroke stroke, store func(v, to operand.Op)) {
	r.slots = 0 // the strokes exclude each other
	s := sweeper{r, asm.GP64(), map[string]reg.Register{}, r.broadcast("Low", 12), r.broadcast("High", 13)}
	rows, strides := r.spill(r.load("Rows")), map[string]operand.Mem{}
	for _, name := range stroke.matrices {
		strides[name] = r.spill(r.stride(name + "Row"))
	}
	end, first := r.stride("end"), r.stride("first")
	asm.SUBQ(end, first)
	start, ahead := r.spill(first), map[string]reg.Register{}
	for _, name := range slices.Concat(stroke.vectors, stroke.matrices) {
		s.pointers[name] = r.load(name)
		asm.ADDQ(end, s.pointers[name])
	}
	for _, name := range stroke.distant {
		ahead[name] = r.load("lead")
		asm.IMULQ(strides[name], ahead[name])
		asm.ADDQ(s.pointers[name], ahead[name])
	}
	asmkit.Repeat(rows, func() {
		top := asmkit.Label("loop")
		asm.MOVQ(start, s.offset)
		asm.Label(top)
		for _, name := range stroke.distant {
			asm.PREFETCHT0(asmkit.At(ahead[name], s.offset, 1))
		}
		stroke.compute(s)
		store(vector(0), s.at("Dst"))
		stroke.sum(s)
		advance(vectorBytes(), s.offset)
		asm.JNZ(operand.LabelRef(top))
		for _, name := range stroke.matrices {
			asm.ADDQ(strides[name], s.pointers[name])
		}
		for _, name := range stroke.distant {
			asm.ADDQ(strides[name], ahead[name])
		}
	})
}
