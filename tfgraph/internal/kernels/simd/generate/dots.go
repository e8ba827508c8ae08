package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const dotRows, dotColumns, dotBytes = 2, 5, 64

func dots() {
	r := begin("dots", "Dots")
	aStep, bStep, aTile, sums, sumsRow := r.stride("AStep"), r.stride("BStep"), r.load("A"), r.load("Sums"), asm.GP64()
	asm.IMUL3Q(operand.I32(dotColumns*vectorBytes()), r.field("ColumnTiles"), sumsRow)
	t := tile{r, dotRows, dotColumns}
	r.repeat(r.load("RowTiles"), func() {
		bTile := r.load("B")
		r.repeat(r.load("ColumnTiles"), func() {
			t.each(func(sum reg.Register, _ int) { zero(sum) })
			a, b := copyOf(aTile), copyOf(bTile)
			r.repeat(r.load("Depth"), func() {
				for offset := 0; offset < dotBytes; offset += vectorBytes() {
					t.dotTerm(at(a).Offset(offset), at(b).Offset(offset))
				}
				asm.ADDQ(aStep, a)
				asm.ADDQ(bStep, b)
			})
			for column := range dotColumns {
				addTo(at(sums).Offset(column*vectorBytes()), t.sum(0, column))
				addTo(indexed(sums, sumsRow).Offset(column*vectorBytes()), t.sum(1, column))
			}
			advance(dotColumns*vectorBytes(), sums)
			advance(dotColumns*dotBytes, bTile)
		})
		asm.ADDQ(sumsRow, sums)
		advance(dotRows*dotBytes, aTile)
	})
	end()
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
