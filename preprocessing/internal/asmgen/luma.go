package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

// loadRGB loads 8 pixels, and returns a function that gives one of their channels as integers. The
// high half holds bytes 8 to 23, so its four pixels start at its byte 4.
func loadRGB(from mem) (channel func(c int) vector) {
	pixels := build.YMM()
	build.VMOVDQU(from, pixels.AsX())
	build.VINSERTI128(operand.U8(1), from.Offset(8), pixels, pixels)
	return func(c int) vector {
		return opN(build.VPSHUFB, shuffle(func(half, i int) int {
			if i%4 != 0 {
				return none
			}
			return 4*half + 3*(i/4) + c
		}), pixels)
	}
}

func toLuma() {
	kernel("toLumaAVX2")
	luma, rgb, weights := base("luma"), base("rgb"), param("weights")
	asmkit.Cover(length("luma"), 8, func(i reg.GPVirtual) {
		channel, sum := loadRGB(asmkit.At(rgb, asmkit.Lea(asmkit.At(i, i, 2)), 1)), loadVector(ints(1<<15))
		for c := range 3 {
			build.VPADDD(opN(build.VPMULLD, broadcast(mem{Base: weights, Disp: 4 * c}), channel(c)), sum, sum)
		}
		storeLevels(opN(build.VPSRLD, operand.U8(16), sum), asmkit.At(luma, i, 1))
	})
}

func relight() {
	kernel("relightAVX2")
	rgb, before, after := base("rgb"), base("before"), base("after")
	bits := goConstant("chromaBits")
	// times multiplies the low word of each integer, which holds all of it.
	times := func(v vector, factor string) vector { return opN(build.VPMADDWD, ints(goConstant(factor)&0xffff), v) }
	descale := func(v vector) vector {
		return opN(build.VPSRAD, operand.U8(bits), opN(build.VPADDD, ints(1<<(bits-1)), v))
	}
	asmkit.Loop(length("before"), 8, func(i reg.GPVirtual) {
		place := asmkit.At(rgb, asmkit.Lea(asmkit.At(i, i, 2)), 1)
		channel, old, y := loadRGB(place), opN(build.VPMOVZXBD, asmkit.At(before, i, 1)), opN(build.VPMOVZXBD, asmkit.At(after, i, 1))
		chroma := func(c int, factor string) vector {
			v := descale(times(opN(build.VPSUBD, old, channel(c)), factor))
			return opN(build.VPMINSD, ints(goConstant("topChroma")), opN(build.VPMAXSD, ints(goConstant("leastChroma")), v))
		}
		cr, cb := chroma(0, "redToCr"), chroma(2, "blueToCb")
		red := opN(build.VPADDD, y, descale(times(cr, "crToRed")))
		green := opN(build.VPADDD, y, descale(opN(build.VPADDD, times(cr, "crToGreen"), times(cb, "cbToGreen"))))
		blue := opN(build.VPADDD, y, descale(times(cb, "cbToBlue")))

		planes := opN(build.VPACKUSWB, opN(build.VPACKSSDW, blue, blue), opN(build.VPACKSSDW, green, red))
		halves := opN(build.VPSHUFB, shuffle(func(_, i int) int { return i%3*4 + i/3 }), planes)
		packed := opN(build.VPERMD, halves, loadVector(ints(0, 1, 2, 4, 5, 6, 7, 7)))
		build.VMOVDQU(packed.AsX(), place)
		build.VMOVQ(highHalf(packed), place.Offset(16))
	})
}
