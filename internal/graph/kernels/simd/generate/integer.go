package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

// A group of terms takes groupSteps steps, each with the four bytes of a lane.
const integerGroup, groupSteps = 16, 4

// integerTile is a tile of sums of bytes. With VNNI its registers hold the sums. With AVX2 they hold the
// 16-bit sums of one group, which are then widened into totals on the stack: five multiplications for
// four steps, where widening each step would take eight.
type integerTile struct {
	tile
	own    *routine // for the fields that are not those of the embedded Product
	totals operand.Mem
}

func multiplyIntegers() {
	r := begin("multiplyIntegers", "Product")
	own := &routine{structName: "IntegerProduct", arguments: r.arguments}
	var totals operand.Mem
	if !wide() { // and a vector of ones, and room to align them
		totals = asm.AllocLocal((tileRows*2 + 2) * vectorBytes())
	}
	for vectors := *lanes / 4; vectors > 0; vectors-- {
		r.when("Vectors", vectors, func() {
			for rows := tileRows; rows > 0; rows-- {
				r.when("height", rows, integerTile{tile{r, rows, vectors}, own, totals}.emit)
			}
		})
	}
	asmkit.Return()
}

func (t integerTile) emit() {
	t.slots = 0 // the tiles exclude each other
	if !wide() {
		aligned := asmkit.Lea(t.totals.Offset(vectorBytes() - 1))
		asm.ANDQ(operand.I8(-vectorBytes()), aligned)
		t.totals = at(aligned).Offset(vectorBytes())
		asm.VPCMPEQW(vector(0), vector(0), vector(0))
		asm.VPABSW(vector(0), vector(0))
		asm.VMOVDQA(vector(0), t.ones())
	}
	levelRow, cRow := t.own.load("LevelRow"), t.spill(t.stride("CRow"))
	levels, next, nextStep, cOffset := t.spill(t.own.load("Levels")), t.own.load("Next"), t.own.load("nextStep"), asmkit.Copy(operand.I32(0))
	sweep := func(t integerTile, count string) {
		asmkit.Repeat(t.spill(t.load(count)), func() {
			t.prefetchBeside("C", cOffset, cRow)
			t.unlessZero("Addend", func() { t.prefetchBeside("Addend", cOffset, cRow) })
			t.clear()
			a, b := newSeries(levels, levelRow, t.rows), t.own.load("Weights")
			asmkit.Repeat(t.own.load("Groups"), func() {
				for line := range *lanes / 8 {
					asm.PREFETCHT1(at(next).Offset(64 * line))
				}
				asm.ADDQ(nextStep, next)
				t.group(a, b)
				a.add(operand.I8(integerGroup))
				advance(groupSteps*t.vectors*vectorBytes(), b)
			})
			t.toFloats()
			t.store(cOffset, cRow)
			height := asm.GP64()
			asm.IMUL3Q(operand.U8(t.rows), levelRow, height)
			asm.ADDQ(height, levels)
		})
	}
	// Below four rows there is only ever one tile.
	if sweep(t, "tiles"); t.rows > 3 {
		t.rows--
		t.unlessZero("lowerTiles", func() { sweep(t, "lowerTiles") })
	}
}

func (t integerTile) ones() operand.Mem { return t.totals.Offset(-vectorBytes()) }

func (t integerTile) eachTotal(body func(sum reg.Register, total operand.Mem)) {
	for i := range t.rows * t.vectors {
		body(vector(i), t.totals.Offset(i*vectorBytes()))
	}
}

func (t integerTile) clear() {
	if wide() {
		t.each(func(sum reg.Register, _ int) { zero(sum) })
		return
	}
	zero(vector(0))
	t.eachTotal(func(_ reg.Register, total operand.Mem) { asm.VMOVDQA(vector(0), total) })
}

func (t integerTile) toFloats() {
	if wide() {
		t.each(func(sum reg.Register, _ int) { asm.VCVTDQ2PS(sum, sum) })
		return
	}
	t.eachTotal(func(sum reg.Register, total operand.Mem) { asm.VCVTDQ2PS(total, sum) })
}

// group adds a group of terms.
func (t integerTile) group(a series, b reg.Register) {
	for step := range groupSteps {
		for column := range t.vectors {
			asm.VMOVUPS(at(b).Offset((step*t.vectors+column)*vectorBytes()), vector(t.spare(column)))
		}
		for row := range t.rows {
			levels, term := vector(t.spare(t.vectors)), vector(t.spare(t.vectors+1))
			asm.VBROADCASTSS(a.at(row).Offset(4*step), levels)
			for column := range t.vectors {
				switch weights, sum := vector(t.spare(column)), t.sum(row, column); {
				case wide():
					asm.VPDPBUSD(weights, levels, sum)
				case step == 0:
					asm.VPMADDUBSW(weights, levels, sum)
				default:
					asm.VPMADDUBSW(weights, levels, term)
					asm.VPADDW(term, sum, sum)
				}
			}
		}
	}
	if wide() {
		return
	}
	ones := vector(t.spare(0))
	asm.VMOVDQA(t.ones(), ones)
	t.eachTotal(func(sum reg.Register, total operand.Mem) {
		asm.VPMADDWD(ones, sum, sum)
		asm.VPADDD(total, sum, sum)
		asm.VMOVDQA(sum, total)
	})
}

// round takes a group of values at a time, in two vectors or in one.
func round() {
	r := begin("round", "Rounding")
	src, dst, factors, zeros, columns := r.load("Src"), r.load("Dst"), r.load("Factors"), r.load("Zeros"), r.load("Columns")
	srcRow, ceiling := r.stride("SrcRow"), constant(15, 256) // above it, the conversion could overflow
	asmkit.Repeat(r.load("Rows"), func() {
		asmkit.Cover(columns, integerGroup, func(i reg.GPVirtual) {
			for part := range integerGroup / *lanes {
				v := vector(part)
				asm.VMOVUPS(asmkit.At(src, i, 4).Offset(part*vectorBytes()), v)
				asm.VMULPS(asmkit.At(factors, i, 4).Offset(part*vectorBytes()), v, v)
				asm.VMINPS(v, ceiling, v)
				asm.VCVTPS2DQ(v, v)
			}
			if wide() {
				asm.VPMOVSDW(reg.Z0, reg.Y0)
			} else {
				asm.VPACKSSDW(reg.Y1, reg.Y0, reg.Y0)
				asm.VPERMQ(operand.U8(0b11_01_10_00), reg.Y0, reg.Y0)
			}
			asm.VPADDSW(asmkit.At(zeros, i, 2), reg.Y0, reg.Y0)
			asm.VEXTRACTI128(operand.U8(1), reg.Y0, reg.X1)
			asm.VPACKUSWB(reg.X1, reg.X0, reg.X0)
			asm.VMOVDQU(reg.X0, asmkit.At(dst, i, 1))
		})
		asm.ADDQ(srcRow, src)
		asm.ADDQ(r.field("DstRow"), dst)
	})
	asmkit.Return()
}
