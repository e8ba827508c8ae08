// Asmgen writes the AVX2 twin of writePhotoRowPlain.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

// These are as in ycbcr.go.
const laneBits, fractionBits, lift = 21, 11, 384 << 11

func broadcast(value reg.Register) reg.VecVirtual {
	vector := build.YMM()
	build.VMOVQ(value, vector.AsX())
	build.VPBROADCASTD(vector.AsX(), vector)
	return vector
}

func main() {
	interleaving := build.GLOBL("interleaving", build.RODATA|build.NOPTR)
	build.DATA(0, operand.String("\x00\x04\x08\x01\x05\x09\x02\x06\x0a\x03\x07\x0b\x00\x00\x00\x00"))

	build.TEXT("writePhotoRowAVX2", build.NOSPLIT, "func(pixels, luma *byte, chroma *int64, count, step, base int)")
	load := func(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }
	pixels, luma, chroma, count, base := load("pixels"), load("luma"), load("chroma"), load("count"), load("base")
	build.SUBQ(operand.U32(lift), base)
	steps, bases, laneMask := broadcast(load("step")), broadcast(base), broadcast(asmkit.Copy(operand.U32(1<<laneBits-1)))
	lifts, order := build.YMM(), build.YMM()
	build.VMOVQ(asmkit.Copy(operand.U64(lift*(1|1<<laneBits|1<<(2*laneBits)))), lifts.AsX())
	build.VPBROADCASTQ(lifts.AsX(), lifts)
	build.VBROADCASTI128(interleaving, order)

	asmkit.Loop(count, 8, func(x reg.GPVirtual) {
		brightness := build.YMM()
		build.VPMOVZXBD(asmkit.At(luma, x, 1), brightness)
		build.VPMULLD(steps, brightness, brightness)
		build.VPADDD(bases, brightness, brightness)
		var halves [2]reg.VecVirtual // pixels 0, 1, 4, 5 and 2, 3, 6, 7
		for i := range halves {
			halves[i] = build.YMM()
			build.VMOVDQU(asmkit.At(chroma, x, 8).Offset(16*i), halves[i].AsX())
			build.VINSERTI128(operand.U8(1), asmkit.At(chroma, x, 8).Offset(32+16*i), halves[i], halves[i])
			build.VPADDQ(lifts, halves[i], halves[i])
		}
		var colors [3]reg.VecVirtual
		for i := range colors {
			for _, half := range halves[:2*min(i, 1)] {
				build.VPSRLQ(operand.U8(laneBits), half, half)
			}
			colors[i] = build.YMM()
			build.VSHUFPS(operand.U8(0x88), halves[1], halves[0], colors[i])
			build.VPAND(laneMask, colors[i], colors[i])
			build.VPADDD(brightness, colors[i], colors[i])
			build.VPSRAD(operand.U8(fractionBits), colors[i], colors[i])
		}
		levels := colors[0]
		build.VPACKSSDW(colors[1], levels, levels)
		build.VPACKSSDW(colors[2], colors[2], colors[2])
		build.VPACKUSWB(colors[2], levels, levels)
		build.VPSHUFB(order, levels, levels)
		build.VMOVDQU(levels.AsX(), operand.Mem{Base: pixels})
		build.VEXTRACTI128(operand.U8(1), levels, operand.Mem{Base: pixels, Disp: 12})
		build.ADDQ(operand.U8(24), pixels)
	})
	asmkit.Return()
	build.Generate()
}
