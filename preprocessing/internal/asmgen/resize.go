package main

import (
	"go/types"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

func resampleRGB() {
	kernel("resampleRGBAVX2")
	dst, src, next := base("dst"), base("src"), base("windows")
	windowType := target.Scope().Lookup("window").Type()
	window := gotypes.NewComponent(windowType, mem{Base: next})
	// The low half sums the even source pixels, and the high half the odd ones.
	spread := loadVector(shuffle(func(half, i int) int {
		if i%4 != 0 || i/4 == 3 {
			return none
		}
		return 3*half + i/4
	}))
	spreadWeights := loadVector(shuffle(func(half, i int) int { return 4*half + i%4 }))
	asmkit.Loop(length("windows"), 1, func(reg.GPVirtual) {
		start, weights := load(window.Field("start")), load(window.Field("weights").Base())
		from := asmkit.Lea(asmkit.At(src, asmkit.Lea(asmkit.At(start, start, 2)), 1))
		sums := zero()
		asmkit.Loop(load(window.Field("weights").Len()), 2, func(k reg.GPVirtual) {
			pixels := opN(build.VPSHUFB, spread, opN(build.VPBROADCASTQ, mem{Base: from}))
			pair := opN(build.VPSHUFB, spreadWeights, opN(build.VPBROADCASTQ, asmkit.At(weights, k, 4)))
			build.VPADDD(opN(build.VPMULLD, pair, pixels), sums, sums)
			build.ADDQ(operand.U8(6), from)
		})
		pixel := highHalf(sums)
		build.VPADDD(sums.AsX(), pixel, pixel)
		build.VPADDD(ints(goConstant("pillowHalf")), pixel, pixel)
		build.VPSRAD(operand.U8(goConstant("pillowBits")), pixel, pixel)
		build.VPACKSSDW(pixel, pixel, pixel)
		build.VPACKUSWB(pixel, pixel, pixel)
		build.VPEXTRW(operand.U8(0), pixel, mem{Base: dst})
		build.VPEXTRB(operand.U8(2), pixel, mem{Base: dst, Disp: 2})
		build.ADDQ(operand.U8(3), dst)
		build.ADDQ(operand.U8(types.SizesFor("gc", "amd64").Sizeof(windowType)), next)
	})
}

func weighRows() {
	kernel("weighRowsAVX2")
	dst, src, stride, weights, count := base("dst"), base("src"), param("stride"), base("weights"), length("weights")
	asmkit.Cover(length("dst"), 16, func(i reg.GPVirtual) {
		half := ints(goConstant("pillowHalf"))
		from, sums := asmkit.Lea(asmkit.At(src, i, 1)), []vector{loadVector(half), loadVector(half)}
		asmkit.Loop(count, 1, func(k reg.GPVirtual) {
			weight := broadcast(asmkit.At(weights, k, 4))
			for n, sum := range sums {
				build.VPADDD(opN(build.VPMULLD, weight, opN(build.VPMOVZXBD, mem{Base: from, Disp: 8 * n})), sum, sum)
			}
			build.ADDQ(stride, from)
		})
		for n, sum := range sums {
			storeLevels(opN(build.VPSRAD, operand.U8(goConstant("pillowBits")), sum), asmkit.At(dst, i, 1).Offset(8*n))
		}
	})
}
