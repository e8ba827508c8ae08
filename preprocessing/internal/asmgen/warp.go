package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

const (
	roundDown     = operand.U8(9)
	isUnequal     = operand.U8(4)
	swapPairs     = operand.U8(0b01_00_11_10)
	swapNeighbors = operand.U8(0b10_11_00_01)
)

// locate is warpAxis.locate for 8 pixels; it returns the fraction as a weight.
func locate(row gotypes.Component, name string, pixels vector) (cell, weight vector) {
	field := func(field string) vector { return broadcast(address(row.Field(name).Field(field))) }
	clamp := func(v vector, last string) vector {
		return opN(build.VMINPS, field(last), opN(build.VMAXPS, floats(0), v))
	}
	position := opN(build.VADDPS, field("start"), opN(build.VMULPS, field("step"), pixels))

	folded := asmkit.Label("folded")
	build.CMPB(address(row.Field("folds")), operand.U8(0))
	build.JEQ(operand.LabelRef(folded))
	lead := field("lead")
	u := opN(build.VADDPS, lead, position)
	periods := build.YMM()
	build.VROUNDPS(roundDown, opN(build.VMULPS, field("inverse"), u), periods)
	u = opN(build.VSUBPS, opN(build.VMULPS, field("period"), periods), u)
	u = opN(build.VSUBPS, lead, opN(build.VMINPS, u, opN(build.VSUBPS, u, field("mirror"))))
	build.VBLENDVPS(opN(build.VCMPPS, isUnequal, clamp(position, "last"), position), u, position, position)
	build.Label(folded)

	position = clamp(position, "last")
	cell = opN(build.VCVTTPS2DQ, opN(build.VMINPS, field("lastCell"), position))
	fraction := opN(build.VSUBPS, opN(build.VCVTDQ2PS, cell), position)
	return cell, opN(build.VCVTTPS2DQ, opN(build.VADDPS, floats(0.5), opN(build.VMULPS, floats(float32(goConstant("warpOne"))), fraction)))
}

// taps returns, for 8 pixels from i on, the offset of the top left source pixel, and the weights of
// the top and of the bottom two as pairs of words.
func taps(row gotypes.Component, i reg.GPVirtual, channels int) (offsets, top, bottom vector) {
	first := build.XMM()
	build.VMOVD(i.As32(), first)
	pixels := opN(build.VCVTDQ2PS, opN(build.VPADDD, ints(0, 1, 2, 3, 4, 5, 6, 7), opN(build.VPBROADCASTD, first)))
	x, toRight := locate(row, "x", pixels)
	y, toBottom := locate(row, "y", pixels)
	offsets = opN(build.VPMULLD, broadcast(address(row.Field("stride"))), y)
	for range channels {
		build.VPADDD(x, offsets, offsets)
	}
	one := goConstant("warpOne")
	bottomRight := opN(build.VPSRLD, operand.U8(14), opN(build.VPADDD, ints(one/2), opN(build.VPMADDWD, toRight, toBottom)))
	topRight := opN(build.VPSUBD, bottomRight, toRight)
	topLeft := opN(build.VPSUBD, topRight, opN(build.VPSUBD, toBottom, loadVector(ints(one))))
	pair := func(left, right vector) vector { return op(build.VPOR, left, opN(build.VPSLLD, operand.U8(16), right)) }
	return offsets, pair(topLeft, topRight), pair(opN(build.VPSUBD, bottomRight, toBottom), bottomRight)
}

// blend weighs the top and bottom pairs, and maps the sums.
func blend(top, topWeights, bottom, bottomWeights, scale, offset vector) vector {
	sum := opN(build.VPADDD, opN(build.VPMADDWD, top, topWeights), opN(build.VPMADDWD, bottom, bottomWeights))
	return opN(build.VADDPS, offset, opN(build.VMULPS, scale, opN(build.VCVTDQ2PS, sum)))
}

// bottomRows returns src plus a row, less 2 bytes: a load from the lower row ends with its second
// pixel, and one from the upper row starts with its first, so neither leaves the image.
func bottomRows(src reg.Register, row gotypes.Component) reg.GPVirtual {
	stride := build.GP64()
	build.MOVLQSX(address(row.Field("stride")), stride)
	return asmkit.Lea(asmkit.At(src, stride, 1).Offset(-2))
}

// warpChunk is how many pixels are located before any is sampled. Two short loops overlap their
// rounds better than one long one.
const warpChunk = 64

func sampleRGB() {
	kernel("sampleRGBAVX2")
	dst, src, row, width := base("dst"), param("src"), build.Dereference(build.Param("row")), param("width")
	below := bottomRows(src, row)
	scale, offset := build.YMM(), build.YMM()
	build.VBROADCASTF128(address(row.Field("scale").Index(0)), scale)
	build.VBROADCASTF128(address(row.Field("offset").Index(0)), offset)

	// Each half of a register holds 8 bytes of one pixel's top row and 8 of its bottom row.
	pairsAt := func(start int, blueFirst bool) mem {
		return shuffle(func(_, i int) int {
			channel, right := i/4, i%4/2
			if channel == 3 || i%2 == 1 {
				return none
			}
			if blueFirst {
				channel = 2 - channel
			}
			return start + channel + 3*right
		})
	}
	topPairs, bottomPairs := loadVector(pairsAt(0, false)), loadVector(pairsAt(10, false))
	build.CMPB(address(row.Field("blueFirst")), operand.U8(0))
	build.JEQ(operand.LabelRef("ordered"))
	build.VMOVDQU(pairsAt(0, true), topPairs)
	build.VMOVDQU(pairsAt(10, true), bottomPairs)
	build.Label("ordered")

	located := build.AllocLocal(3 * 4 * warpChunk)
	last := asmkit.Lea(mem{Base: width, Disp: -8})
	asmkit.Loop(width, warpChunk, func(chunk reg.GPVirtual) {
		count := build.GP64()
		build.MOVQ(width, count)
		build.SUBQ(chunk, count)
		full := build.GP64()
		build.MOVQ(operand.U32(warpChunk), full)
		build.CMPQ(count, full)
		build.CMOVQGT(full, count)
		eachVector := func(body func(i reg.GPVirtual, slots mem)) {
			asmkit.Loop(count, 8, func(k reg.GPVirtual) {
				i := asmkit.Lea(asmkit.At(chunk, k, 1))
				build.CMPQ(i, last)
				build.CMOVQGT(last, i)
				body(i, located.Idx(k, 4))
			})
		}
		eachVector(func(i reg.GPVirtual, slots mem) {
			offsets, top, bottom := taps(row, i, 3)
			for k, v := range []vector{offsets, top, bottom} {
				build.VMOVDQU(v, slots.Offset(k*4*warpChunk))
			}
		})
		eachVector(func(i reg.GPVirtual, slots mem) {
			top, bottom := loadVector(slots.Offset(4*warpChunk)), loadVector(slots.Offset(8*warpChunk))
			var results [4]vector // pixels k and k+4
			for k := range results {
				pixels := gatherTwo(src, below, slots.Offset(4*k), slots.Offset(4*k+16))
				own := operand.U8(0b01_01_01_01 * k)
				results[k] = blend(opN(build.VPSHUFB, topPairs, pixels), opN(build.VPSHUFD, own, top),
					opN(build.VPSHUFB, bottomPairs, pixels), opN(build.VPSHUFD, own, bottom), scale, offset)
			}
			storeRGB(results, mem{Base: asmkit.Lea(asmkit.At(dst, asmkit.Lea(asmkit.At(i, i, 2)), 4))})
		})
	})
}

// gatherTwo loads the top and bottom bytes of one pixel into the low half, and of another into the high.
func gatherTwo(top, bottom reg.Register, lowOffset, highOffset mem) vector {
	var halves [2]vector
	for k, slot := range []mem{lowOffset, highOffset} {
		offset := build.GP64()
		build.MOVL(slot, offset.As32())
		halves[k] = opN(build.VPBROADCASTQ, asmkit.At(top, offset, 1))
		build.VPBLENDD(operand.U8(0b1100_1100), opN(build.VPBROADCASTQ, asmkit.At(bottom, offset, 1)), halves[k], halves[k])
	}
	build.VPBLENDD(operand.U8(0b1111_0000), halves[1], halves[0], halves[0])
	return halves[0]
}

// storeRGB packs 8 pixels of three values and a spare, k and k+4 in each register, into 24 values.
func storeRGB(p [4]vector, to mem) {
	mixed := func(mask operand.U8, from, into vector) vector {
		dst := build.YMM()
		build.VPBLENDD(mask, from, into, dst)
		return dst
	}
	parts := []vector{
		mixed(0b1000_1000, opN(build.VPSHUFD, operand.U8(0), p[1]), p[0]),
		opN(build.VSHUFPS, operand.U8(0b01_00_10_01), p[2], p[1]),
		mixed(0b0001_0001, opN(build.VPSHUFD, operand.U8(2), p[2]), opN(build.VPSHUFD, operand.U8(0b10_01_00_00), p[3])),
	}
	for k, part := range parts {
		build.VMOVUPS(part.AsX(), to.Offset(16*k))
	}
	for k, part := range parts {
		build.VEXTRACTF128(operand.U8(1), part, to.Offset(48+16*k))
	}
}

// gather loads the 32 bits at pointer + index*scale for 8 indices.
func gather(pointer reg.Register, indices vector, scale uint8) vector {
	dst, all := zero(), loadVector(ints(-1))
	build.VPGATHERDD(all, asmkit.At(pointer, indices, scale), dst)
	return dst
}

func sampleGray() {
	kernel("sampleGrayAVX2")
	dst, src, row := base("dst"), param("src"), build.Dereference(build.Param("row"))
	below := bottomRows(src, row)
	scale, offset := broadcast(address(row.Field("scale").Index(0))), broadcast(address(row.Field("offset").Index(0)))
	pairs := func(pointer reg.Register, offsets vector, start int) vector {
		return opN(build.VPSHUFB, shuffle(func(_, i int) int {
			if i%2 == 1 {
				return none
			}
			return i/4*4 + start + i%4/2
		}), gather(pointer, offsets, 1))
	}
	asmkit.Cover(param("width"), 8, func(i reg.GPVirtual) {
		offsets, top, bottom := taps(row, i, 1)
		build.VMOVUPS(blend(pairs(src, offsets, 0), top, pairs(below, offsets, 2), bottom, scale, offset), asmkit.At(dst, i, 4))
	})
}

// mapEach stores the mapped and finished values of source, for count values.
func mapEach(dst, count reg.Register, source func(i reg.Register, k int) vector, finish func(vector) vector) {
	m, period := build.Dereference(build.Param("m")), int(goConstant("mapPeriod"))
	asmkit.Loop(count, period, func(i reg.GPVirtual) {
		for k := 0; k < period; k += 8 {
			v := opN(build.VMULPS, address(m.Field("scale").Index(k)), source(i, k))
			build.VMOVUPS(finish(opN(build.VADDPS, address(m.Field("offset").Index(k)), v)), asmkit.At(dst, i, 4).Offset(4*k))
		}
	})
}

func mapLevels() {
	kernel("mapLevelsAVX2")
	values, low, high := base("values"), broadcastParam("low"), broadcastParam("high")
	mapEach(values, length("values"),
		func(i reg.Register, k int) vector { return loadVector(asmkit.At(values, i, 4).Offset(4 * k)) },
		func(v vector) vector { return opN(build.VMINPS, high, opN(build.VMAXPS, low, v)) })
}

func mapBytes() {
	kernel("mapBytesAVX2")
	src := base("src")
	mapEach(base("dst"), length("src"),
		func(i reg.Register, k int) vector {
			return opN(build.VCVTDQ2PS, opN(build.VPMOVZXBD, asmkit.At(src, i, 1).Offset(k)))
		},
		func(v vector) vector { return v })
}
