package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

// four returns that many new registers, each from create.
func four(create func() vector) []vector { return []vector{create(), create(), create(), create()} }

func blurDown() {
	kernel("blurDownAVX2")
	dst, src, stride, weights, count := base("sums"), base("src"), param("stride"), base("weights"), length("weights")
	asmkit.Cover(length("sums"), 64, func(i reg.GPVirtual) {
		from, sums := asmkit.Lea(asmkit.At(src, i, 1)), four(func() vector { return loadVector(ints(-0x7fff8000)) }) // two words of -1<<15
		asmkit.Loop(count, 1, func(k reg.GPVirtual) {
			weight := opN(build.VPBROADCASTW, asmkit.At(weights, k, 2))
			for n, sum := range sums {
				build.VPADDW(opN(build.VPMULLW, weight, opN(build.VPMOVZXBW, mem{Base: from, Disp: 16 * n})), sum, sum)
			}
			build.ADDQ(stride, from)
		})
		for n, sum := range sums {
			build.VMOVDQU(sum, asmkit.At(dst, i, 2).Offset(32*n))
		}
	})
}

func blurAcross() {
	kernel("blurAcrossAVX2")
	dst, sums, step, weights, count := base("dst"), base("sums"), param("step"), base("weights"), length("weights")
	asmkit.Cover(length("dst"), 32, func(i reg.GPVirtual) {
		from, totals := asmkit.Lea(asmkit.At(sums, i, 2)), four(func() vector { return loadVector(ints(goConstant("blurBias"))) })
		asmkit.Loop(count, 2, func(k reg.GPVirtual) {
			pair := broadcast(asmkit.At(weights, k, 2))
			for n := range 2 {
				first, second := loadVector(mem{Base: from, Disp: 32 * n}), loadVector(asmkit.At(from, step, 2).Offset(32*n))
				build.VPADDD(opN(build.VPMADDWD, pair, opN(build.VPUNPCKLWD, second, first)), totals[2*n], totals[2*n])
				build.VPADDD(opN(build.VPMADDWD, pair, opN(build.VPUNPCKHWD, second, first)), totals[2*n+1], totals[2*n+1])
			}
			build.LEAQ(asmkit.At(from, step, 4), from)
		})
		for _, total := range totals {
			build.VPSRLD(operand.U8(16), total, total)
		}
		packed := opN(build.VPACKUSWB, opN(build.VPACKSSDW, totals[3], totals[2]), opN(build.VPACKSSDW, totals[1], totals[0]))
		build.VMOVDQU(opN(build.VPERMQ, operand.U8(0b11_01_10_00), packed), asmkit.At(dst, i, 1))
	})
}

// medianRow settles the medians a bit at a time, from the top: a bit stays set if more than half of
// the values are at least the median so far with that bit.
func medianRow() {
	kernel("medianRowAVX2")
	dst, src, stride, step, size := base("dst"), base("src"), param("stride"), param("step"), param("size")
	needed, neededBytes := build.GP64(), build.XMM()
	build.MOVQ(size, needed)
	build.IMULQ(size, needed)
	build.SHRQ(operand.U8(1), needed)
	build.INCQ(needed)
	build.VMOVQ(needed, neededBytes)
	majority := opN(build.VPBROADCASTB, neededBytes)
	atLeast := func(a operand.Op, b vector) vector { return opN(build.VPCMPEQB, b, opN(build.VPMINUB, a, b)) }
	asmkit.Cover(length("dst"), 128, func(i reg.GPVirtual) {
		medians, bit := four(zero), loadVector(ints(-0x7f7f7f80)) // four bytes of 0x80
		asmkit.Loop(operand.U32(8), 1, func(reg.GPVirtual) {
			for _, median := range medians {
				build.VPOR(bit, median, median)
			}
			row, counts := asmkit.Lea(asmkit.At(src, i, 1)), four(zero)
			asmkit.Loop(size, 1, func(reg.GPVirtual) {
				from := asmkit.Lea(mem{Base: row})
				asmkit.Loop(size, 1, func(reg.GPVirtual) {
					for n, count := range counts {
						build.VPSUBB(atLeast(mem{Base: from, Disp: 32 * n}, medians[n]), count, count)
					}
					build.ADDQ(step, from)
				})
				build.ADDQ(stride, row)
			})
			for n, median := range medians {
				build.VPXOR(op(build.VPANDN, bit, atLeast(counts[n], majority)), median, median)
			}
			build.VPSRLW(operand.U8(1), bit, bit)
		})
		for n, median := range medians {
			build.VMOVDQU(median, asmkit.At(dst, i, 1).Offset(32*n))
		}
	})
}

// smallMedian selects in registers: of more than half of the values plus one, neither the least nor
// the greatest is the median, so both make room for the next value.
func smallMedian(size int) func() {
	return func() {
		kernel(fmt.Sprintf("median%dAVX2", size))
		dst, src, stride, step := base("dst"), base("src"), param("stride"), param("step")
		asmkit.Cover(length("dst"), 32, func(i reg.GPVirtual) {
			var kept []vector
			row, from := asmkit.Lea(asmkit.At(src, i, 1)), build.GP64()
			for n := range size * size {
				if n%size == 0 {
					build.MOVQ(row, from)
					build.ADDQ(stride, row)
				}
				kept = append(kept, loadVector(mem{Base: from}))
				build.ADDQ(step, from)
				if n > size*size/2 {
					kept = withoutExtremes(kept)
				}
			}
			build.VMOVDQU(kept[0], asmkit.At(dst, i, 1))
		})
	}
}

// withoutExtremes drops the least and the greatest of the values, byte by byte.
func withoutExtremes(values []vector) []vector {
	order := func(low, high int) {
		least := opN(build.VPMINUB, values[low], values[high])
		build.VPMAXUB(values[low], values[high], values[high])
		values[low] = least
	}
	last, half := len(values)-1, (len(values)+1)/2
	for k := range len(values) / 2 {
		order(k, last-k)
	}
	// Two knockout rounds; the middle one of an odd number is in both.
	for gap := 1; gap < half; gap *= 2 {
		for k := 0; k+gap < half; k += 2 * gap {
			order(k, k+gap)
		}
	}
	for gap := 1; gap < half; gap *= 2 {
		for k := 0; k+gap < half; k += 2 * gap {
			order(last-k-gap, last-k)
		}
	}
	return values[1:last]
}
