package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

const dotRows, dotColumns, dotBytes = 2, 5, 64

func dots() {
	r := begin("dots", "Dots")
	aStep, bStep, aTile, sums, sumsRow := r.stride("AStep"), r.stride("BStep"), r.load("A"), r.load("Sums"), asm.GP64()
	asm.IMUL3Q(operand.I32(dotColumns*vectorBytes()), r.field("ColumnTiles"), sumsRow)
	t := tile{r, dotRows, dotColumns}
	asmkit.Repeat(r.load("RowTiles"), func() {
		bTile := r.load("B")
		asmkit.Repeat(r.load("ColumnTiles"), func() {
			t.each(func(sum reg.Register, _ int) { zero(sum) })
			a, b := asmkit.Copy(aTile), asmkit.Copy(bTile)
			asmkit.Repeat(r.load("Depth"), func() {
				for offset := 0; offset < dotBytes; offset += vectorBytes() {
					t.dotTerm(at(a).Offset(offset), at(b).Offset(offset))
				}
				asm.ADDQ(aStep, a)
				asm.ADDQ(bStep, b)
			})
			for column := range dotColumns {
				addTo(at(sums).Offset(column*vectorBytes()), t.sum(0, column))
				addTo(asmkit.At(sums, sumsRow, 1).Offset(column*vectorBytes()), t.sum(1, column))
			}
			advance(dotColumns*vectorBytes(), sums)
			advance(dotColumns*dotBytes, bTile)
		})
		asm.ADDQ(sumsRow, sums)
		advance(dotRows*dotBytes, aTile)
	})
	asmkit.Return()
}

func (t tile) dotTerm(a, b operand.Mem) {
	for row := range dotRows {
		asm.VMOVUPS(a.Offset(row*dotBytes), vector(t.spare(row)))
	}
	for column := range dotColumns {
		factor := vector(t.spare(dotRows))
		asm.VMOVUPS(b.Offset(column*dotBytes), factor)
		for row := range dotRows {
			asm.VFMADD231PS(vector(t.spare(row)), factor, t.sum(row, column))
		}
	}
}
