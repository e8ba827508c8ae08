package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

// transpose moves blocks of 8 rows by 4 columns. It uses 8 lanes at either width.
func transpose() {
	r := begin("transpose", "Transposition")
	srcRow, dstRow, src, dst := r.stride("SrcRow"), r.stride("DstRow"), r.load("Src"), r.load("Dst")
	y := func(number int) reg.Register { return reg.LookupPhysical(reg.KindVector, reg.Index(number), reg.S256) }
	asmkit.Repeat(r.load("down"), func() {
		rows, out := newSeries(src, srcRow, 8), asmkit.Copy(dst)
		asmkit.Repeat(r.load("across"), func() {
			for i := range 4 {
				asm.VBROADCASTF128(rows.at(i), y(i))
				asm.VINSERTF128(operand.U8(1), rows.at(i+4), y(i), y(i))
			}
			for i := 0; i < 4; i += 2 {
				asm.VUNPCKLPS(y(i+1), y(i), y(4+i/2))
				asm.VUNPCKHPS(y(i+1), y(i), y(6+i/2))
			}
			for column := range 4 {
				pair := 4 + column&2
				asm.VSHUFPS(operand.U8([]int{0x44, 0xee}[column%2]), y(pair+1), y(pair), y(column))
				asm.VMOVUPS(y(column), at(out))
				asm.ADDQ(dstRow, out)
			}
			advance(4*4, rows.bases...)
		})
		asm.LEAQ(operand.Mem{Base: src, Index: srcRow, Scale: 8}, src)
		advance(8*4, dst)
	})
	asmkit.Return()
}
