package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

const levels = operand.U32(256)

func clipCounts() {
	kernel("clipCountsAVX2")
	counts, limit, excess := param("counts"), broadcastParam("limit"), zero()
	asmkit.Loop(levels, 16, func(i reg.GPVirtual) {
		for n := range 2 {
			place := asmkit.At(counts, i, 4).Offset(32 * n)
			whole := loadVector(place)
			clipped := opN(build.VPMINSD, limit, whole)
			build.VMOVDQU(clipped, place)
			build.VPADDD(opN(build.VPSUBD, clipped, whole), excess, excess)
		}
	})
	total, result := highHalf(excess), build.GP32()
	build.VPADDD(excess.AsX(), total, total)
	for _, order := range []operand.U8{swapPairs, swapNeighbors} {
		build.VPSHUFD(order, total, excess.AsX())
		build.VPADDD(excess.AsX(), total, total)
	}
	build.VMOVD(total, result)
	build.Store(result, build.ReturnIndex(0))
}

func broadcastParam(name string) vector { return opN(build.VBROADCASTSS, address(build.Param(name))) }

func accumulate() {
	kernel("accumulateAVX2")
	dst, counts, extra, scale := param("dst"), param("counts"), broadcastParam("extra"), broadcastParam("scale")
	carried := zero()
	asmkit.Loop(levels, 8, func(i reg.GPVirtual) {
		sums := opN(build.VPADDD, asmkit.At(counts, i, 4), extra)
		for _, bytes := range []operand.U8{4, 8} {
			build.VPADDD(op(build.VPSLLDQ, bytes, sums), sums, sums)
		}
		totals, swapped, fromLow := opN(build.VPSHUFD, operand.U8(0xff), sums), build.YMM(), build.YMM() // of each half
		build.VPERM2I128(operand.U8(0x01), totals, totals, swapped)
		build.VPBLENDD(operand.U8(0x0f), ints(0), swapped, fromLow)
		sums = opN(build.VPADDD, carried, opN(build.VPADDD, fromLow, sums))
		build.VPADDD(opN(build.VPADDD, totals, swapped), carried, carried)
		storeLevels(opN(build.VCVTPS2DQ, opN(build.VMULPS, scale, opN(build.VCVTDQ2PS, sums))), asmkit.At(dst, i, 1))
	})
}

func interleave() {
	kernel("interleaveAVX2")
	dst, curves := param("dst"), []reg.Register{param("a"), param("b"), param("c"), param("d")}
	asmkit.Loop(levels, 8, func(i reg.GPVirtual) {
		corners := opN(build.VPMOVZXBD, asmkit.At(curves[0], i, 1))
		for n := 1; n < len(curves); n++ {
			build.VPOR(opN(build.VPSLLD, operand.U8(8*n), opN(build.VPMOVZXBD, asmkit.At(curves[n], i, 1))), corners, corners)
		}
		build.VMOVDQU(corners, asmkit.At(dst, i, 4))
	})
}

func blendCurves() {
	kernel("blendCurvesAVX2")
	row, columns := base("row"), build.Dereference(build.Param("columns"))
	cells, shares, table := load(columns.Field("cells").Base()), load(columns.Field("rightShare").Base()), load(columns.Field("corners").Base())
	one, bottomShare := loadVector(floats(1)), broadcastParam("bottomShare")
	topShare := opN(build.VSUBPS, bottomShare, one)
	weigh := func(a, shareOfA, b, shareOfB vector) vector {
		return opN(build.VADDPS, opN(build.VMULPS, a, shareOfA), opN(build.VMULPS, b, shareOfB))
	}
	asmkit.Loop(length("row"), 8, func(i reg.GPVirtual) {
		corners := gather(table, opN(build.VPADDD, asmkit.At(cells, i, 4), opN(build.VPMOVZXBD, asmkit.At(row, i, 1))), 4)
		corner := func(n int) vector {
			return opN(build.VCVTDQ2PS, opN(build.VPSHUFB, shuffle(func(_, i int) int {
				if i%4 != 0 {
					return none
				}
				return i + n
			}), corners))
		}
		right := loadVector(asmkit.At(shares, i, 4))
		left := opN(build.VSUBPS, right, one)
		top, bottom := weigh(corner(0), left, corner(1), right), weigh(corner(2), left, corner(3), right)
		storeLevels(opN(build.VCVTPS2DQ, weigh(top, topShare, bottom, bottomShare)), asmkit.At(row, i, 1))
	})
}
