package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

const maxWindow = 3

// Predicates of VCMPPS, all false for a NaN.
const (
	equal   = 0x00
	less    = 0x11
	greater = 0x1e
)

func maskBytes() int { return *lanes / 8 }

// compare returns a mask of the lanes where "a predicate b" holds. It may overwrite register 15.
func compare(a reg.Register, predicate uint8, b reg.Register) reg.GPVirtual {
	mask := asm.GP32()
	if wide() {
		asm.VCMPPS(operand.U8(predicate), b, a, reg.K1)
		asm.KMOVW(reg.K1, mask)
	} else {
		asm.VCMPPS(operand.U8(predicate), b, a, vector(15))
		asm.VMOVMSKPS(vector(15), mask)
	}
	return mask
}

func storeMask(mask reg.GPVirtual, routes reg.Register, place int) {
	if to := at(routes).Offset(place * maskBytes()); wide() {
		asm.MOVW(mask.As16(), to)
	} else {
		asm.MOVB(mask.As8(), to)
	}
}

func pool() {
	r := begin("pool", "Pooling")
	r.when("Window", 1, func() { r.poolRow(1, pooler.average) })
	for side := 2; side <= maxWindow; side++ {
		r.when("Window", side, func() {
			maximum := asmkit.Label("maximum")
			asm.CMPB(r.field("Average"), operand.U8(0))
			asm.JEQ(operand.LabelRef(maximum))
			r.poolRow(side, pooler.average)
			asmkit.Return()
			asm.Label(maximum)
			r.poolRow(side, pooler.maximum)
		})
	}
	asmkit.Return()
}

// pooler reduces a window, whose values are in the registers from 0 on.
type pooler struct {
	*routine
	places                   int
	low, high, share, routes reg.Register
}

func (r *routine) poolRow(side int, reduce func(pooler) reg.Register) {
	p := pooler{r, side * side, r.broadcast("Low", 12), r.broadcast("High", 13), constant(14, 1/float32(side*side)), r.load("Routes")}
	srcPixel, srcRow, dstPixel := r.stride("SrcPixel"), r.spill(r.stride("SrcRow")), r.spill(r.stride("DstPixel"))
	src, dst, scales, shifts := r.load("Src"), r.load("Dst"), r.load("Scale"), r.load("Shift")
	dstEnd := r.endOf("Dst")
	asmkit.Repeat(r.spill(r.load("Pixels")), func() {
		r.eachVector(func(offset reg.Register) {
			scale, shift, row := vector(10), vector(11), newSeries(src, srcPixel, side)
			asm.VMOVUPS(asmkit.At(scales, offset, 1), scale)
			asm.VMOVUPS(asmkit.At(shifts, offset, 1), shift)
			row.add(offset)
			for place := range p.places {
				if place > 0 && place%side == 0 {
					row.add(srcRow)
				}
				asm.VMOVUPS(row.at(place%side), vector(place))
				asm.VFMADD213PS(shift, scale, vector(place))
			}
			r.storeClipped(reduce(p), asmkit.At(dst, offset, 1), dstEnd)
			advance(p.places*maskBytes(), p.routes)
		})
		for range side {
			asm.ADDQ(srcPixel, src)
		}
		asm.ADDQ(dstPixel, dst)
	})
}

func (p pooler) inside(v reg.Register) reg.GPVirtual {
	mask := compare(v, greater, p.low)
	asm.ANDL(compare(v, less, p.high), mask)
	return mask
}

func (p pooler) average() reg.Register {
	p.unlessZero("Routes", func() {
		for place := range p.places {
			storeMask(p.inside(vector(place)), p.routes, place)
		}
	})
	sum := vector(0)
	clamp(sum, p.low, p.high)
	for place := 1; place < p.places; place++ {
		clamp(vector(place), p.low, p.high)
		asm.VADDPS(vector(place), sum, sum)
	}
	if p.places > 1 {
		asm.VMULPS(p.share, sum, sum)
	}
	return sum
}

func (p pooler) maximum() reg.Register {
	best, swapped := vector(9), vector(10)
	asm.VMOVAPS(vector(0), best)
	for place := 1; place < p.places; place++ {
		// One of the two orders returns the NaN, if there is one, and its bits survive the OR.
		asm.VMAXPS(best, vector(place), swapped)
		asm.VMAXPS(vector(place), best, best)
		asm.VORPS(swapped, best, best)
	}
	p.unlessZero("Routes", func() {
		unclaimed := p.inside(best)
		for place := range p.places {
			winners := compare(vector(place), equal, best)
			asm.ANDL(unclaimed, winners)
			asm.XORL(winners, unclaimed)
			storeMask(winners, p.routes, place)
		}
	})
	clamp(best, p.low, p.high)
	return best
}

func spread() {
	r := begin("spread", "Spreading")
	for side := 1; side <= maxWindow; side++ {
		r.when("Window", side, func() { r.spreadRow(side) })
	}
	asmkit.Return()
}

// masker returns a function that emits: into = value in the lanes of a mask, and 0 in the others.
func masker(value reg.Register) func(mask operand.Mem, into reg.Register) {
	if wide() {
		return func(mask operand.Mem, into reg.Register) {
			asm.KMOVW(mask, reg.K1)
			asm.VMOVAPS_Z(value, reg.K1, into)
		}
	}
	laneBits, bytes := vector(15), asm.GP64()
	asm.MOVQ(operand.U64(0x8040201008040201), bytes)
	asm.VMOVQ(bytes, reg.X15)
	asm.VPMOVZXBD(reg.X15, laneBits)
	return func(mask operand.Mem, into reg.Register) {
		asm.VPBROADCASTB(mask, into)
		asm.VPAND(laneBits, into, into)
		asm.VPCMPEQD(laneBits, into, into)
		asm.VANDPS(value, into, into)
	}
}

// spreadRow takes a pixel's last vector first, so that its excess lanes are overwritten.
func (r *routine) spreadRow(side int) {
	masked := masker(r.broadcast("Factor", 14))
	srcPixel, dstPixel := r.spill(r.stride("SrcPixel")), r.stride("DstPixel")
	src, dst, routes, sums := r.load("Src"), r.load("Dst"), r.load("Routes"), r.load("Sums")
	asmkit.Repeat(r.load("Pixels"), func() {
		left, offset, masks := r.load("Vectors"), asm.GP64(), asm.GP64()
		asm.IMUL3Q(operand.U8(vectorBytes()), left, offset)
		asm.IMUL3Q(operand.U8(side*side*maskBytes()), left, masks)
		asm.ADDQ(routes, masks)
		window := newSeries(dst, dstPixel, side)
		window.add(offset)
		asmkit.Repeat(left, func() {
			advance(-vectorBytes(), offset, window.bases[0])
			advance(-side*side*maskBytes(), masks)
			gradient := vector(13)
			asm.VMOVUPS(asmkit.At(src, offset, 1), gradient)
			for place := range side {
				masked(at(masks).Offset(place*maskBytes()), vector(place))
				asm.VMULPS(gradient, vector(place), vector(place))
				asm.VMOVUPS(vector(place), window.at(place))
			}
			r.unlessZero("Sums", func() {
				for place := 1; place < side; place++ {
					asm.VADDPS(vector(place), vector(0), vector(0))
				}
				addTo(asmkit.At(sums, offset, 1), vector(0))
			})
		})
		for range side {
			asm.ADDQ(dstPixel, dst)
		}
		asm.ADDQ(srcPixel, src)
		asm.ADDQ(r.field("RoutePixel"), routes)
	})
}

func addTo(total operand.Mem, v reg.Register) {
	asm.VADDPS(total, v, v)
	asm.VMOVUPS(v, total)
}
