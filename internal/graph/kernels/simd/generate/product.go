package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

const (
	tileRows        = 6
	depthwisePixels = 4
)

func multiply() {
	r := begin("multiply", "Product")
	for vectors := max(3, *lanes/4); vectors > 0; vectors-- {
		r.when("Vectors", vectors, func() {
			for rows := mostRows(vectors); rows > 0; rows-- {
				r.when("height", rows, tile{r, rows, vectors}.emit)
			}
		})
	}
	asmkit.Return()
}

// mostRows returns the height of the highest tile that the registers hold.
func mostRows(vectors int) int {
	if !wide() && vectors == 3 {
		return 4
	}
	return tileRows
}

// tile is a block of sums in registers. The registers after them are for operands.
type tile struct {
	*routine
	rows, vectors int
}

func (t tile) sum(row, column int) reg.Register { return vector(row*t.vectors + column) }

func (t tile) spare(number int) int { return t.rows*t.vectors + number }

func (t tile) each(body func(sum reg.Register, column int)) {
	for row := range t.rows {
		for column := range t.vectors {
			body(t.sum(row, column), column)
		}
	}
}

// gap returns the bytes from the end of one run to the start of the next.
func (t tile) gap(run string, step reg.Register) operand.Mem {
	length, gap := t.load("Depth"), t.stride(run)
	asm.IMULQ(step, length)
	asm.SUBQ(length, gap)
	return t.spill(gap)
}

func (t tile) emit() {
	t.slots = 0 // the tiles exclude each other
	aRow, aStep, bStep := t.stride("ARow"), t.stride("AStep"), t.stride("BStep")
	aGap, bGap := t.gap("ARun", aStep), t.gap("BRun", bStep)
	cRow := t.spill(t.stride("CRow"))
	repeats, aStart, bStart, cStart := t.load("Repeats"), t.spill(t.load("A")), t.spill(t.load("B")), t.spill(asmkit.Copy(operand.I32(0)))
	ahead := t.load("B") // is in the cache anyway
	t.unlessZero("aheadStep", func() { asm.MOVQ(t.field("Ahead"), ahead) })
	asm.INCQ(repeats)
	asmkit.Repeat(t.spill(repeats), func() {
		aTile, cOffset := asmkit.Copy(aStart), asmkit.Copy(cStart)
		sweep := func(t tile, count string) {
			asmkit.Repeat(t.load(count), func() {
				t.unlessZero("Addend", func() {
					t.prefetchBeside("C", cOffset, cRow)
					t.prefetchBeside("Addend", cOffset, cRow)
				})
				t.each(func(sum reg.Register, _ int) { zero(sum) })
				a, b := newSeries(aTile, aRow, t.rows), asmkit.Copy(bStart)
				asmkit.Repeat(t.load("Runs"), func() {
					asmkit.Repeat(t.load("Depth"), func() {
						asm.PREFETCHT1(at(ahead))
						asm.ADDQ(t.field("aheadStep"), ahead)
						t.term(a, b)
						a.add(aStep)
						asm.ADDQ(bStep, b)
					})
					a.add(aGap)
					asm.ADDQ(bGap, b)
				})
				t.store(cOffset, cRow)
				height := asm.GP64()
				asm.IMUL3Q(operand.U8(t.rows), aRow, height)
				asm.ADDQ(height, aTile)
			})
		}
		// Up to half the most rows there is only ever one tile.
		if sweep(t, "tiles"); t.rows > mostRows(t.vectors)/2 {
			t.unlessZero("lowerTiles", func() { sweep(tile{t.routine, t.rows - 1, t.vectors}, "lowerTiles") })
		}
		asm.ADDQ(t.stride("ANext"), aStart)
		asm.ADDQ(t.stride("BNext"), bStart)
		asm.ADDQ(t.stride("CNext"), cStart)
	})
}

// prefetchBeside asks for the lines to the right of the tile, which the product of the next panel will need.
// The processor does not foresee them, as a panel is too narrow.
func (t tile) prefetchBeside(name string, cOffset reg.Register, cRow operand.Mem) {
	row := t.load(name)
	asm.ADDQ(cOffset, row)
	for range t.rows {
		for offset := 0; offset < t.vectors*vectorBytes(); offset += 64 {
			asm.PREFETCHT0(at(row).Offset(offset))
			asm.PREFETCHT1(at(row).Offset(t.vectors*vectorBytes() + offset))
		}
		asm.ADDQ(cRow, row)
	}
}

// term adds the outer product of a column of A and a row of B to the sums.
func (t tile) term(a series, b reg.Register) {
	for column := range t.vectors {
		asm.VMOVUPS(at(b).Offset(column*vectorBytes()), vector(t.spare(column)))
	}
	for row := range t.rows {
		factor := vector(t.spare(t.vectors))
		asm.VBROADCASTSS(a.at(row), factor)
		for column := range t.vectors {
			asm.VFMADD231PS(vector(t.spare(column)), factor, t.sum(row, column))
		}
	}
}

// store finishes and writes the tile, and moves cOffset to the next.
func (t tile) store(cOffset reg.Register, cRow operand.Mem) {
	walk := func(name string, body func(sum reg.Register, place operand.Mem)) reg.Register {
		pointer := t.load(name)
		asm.ADDQ(cOffset, pointer)
		t.each(func(sum reg.Register, column int) {
			body(sum, at(pointer).Offset(column*vectorBytes()))
			if column == t.vectors-1 {
				asm.ADDQ(cRow, pointer)
			}
		})
		return pointer
	}
	t.unlessZero("Scale", func() {
		scales, shifts, scale, shift := t.load("Scale"), t.load("Shift"), vector(t.spare(0)), vector(t.spare(1))
		for column := range t.vectors {
			asm.VMOVUPS(at(scales).Offset(column*vectorBytes()), scale)
			asm.VMOVUPS(at(shifts).Offset(column*vectorBytes()), shift)
			for row := range t.rows {
				asm.VFMADD213PS(shift, scale, t.sum(row, column))
			}
		}
	})
	t.unlessZero("Addend", func() {
		walk("Addend", func(sum reg.Register, place operand.Mem) { asm.VADDPS(place, sum, sum) })
	})
	t.unlessZero("floors", func() {
		low := t.broadcast("Low", t.spare(0))
		t.each(func(sum reg.Register, _ int) { asm.VMAXPS(sum, low, sum) })
	})
	t.unlessZero("ceilings", func() {
		high := t.broadcast("High", t.spare(0))
		t.each(func(sum reg.Register, _ int) { asm.VMINPS(sum, high, sum) })
	})
	asm.MOVQ(walk("C", func(sum reg.Register, place operand.Mem) { asm.VMOVUPS(sum, place) }), cOffset)
	asm.SUBQ(t.field("C"), cOffset)
}

func filter() {
	r := begin("filter", "Depthwise")
	srcPixel, tapBytes := r.stride("SrcPixel"), r.load("Vectors")
	asm.IMUL3Q(operand.U8(vectorBytes()), tapBytes, tapBytes)
	srcTap, srcRow, dstPixel := r.spill(r.stride("SrcTap")), r.spill(r.stride("SrcRow")), r.spill(r.stride("DstPixel"))
	src, dst := r.spill(r.load("Src")), r.spill(r.load("Dst"))
	asmkit.Repeat(r.spill(r.load("Groups")), func() {
		r.eachVector(func(offset reg.Register) {
			row, weights, weight := asmkit.Copy(src), r.load("Weights"), vector(depthwisePixels)
			asm.ADDQ(offset, row)
			for pixel := range depthwisePixels {
				zero(vector(pixel))
			}
			asmkit.Repeat(r.load("Height"), func() {
				pixels := newSeries(row, srcPixel, depthwisePixels)
				asmkit.Repeat(r.load("Width"), func() {
					asm.VMOVUPS(asmkit.At(weights, offset, 1), weight)
					for pixel := range depthwisePixels {
						asm.VFMADD231PS(pixels.at(pixel), weight, vector(pixel))
					}
					pixels.add(srcTap)
					asm.ADDQ(tapBytes, weights)
				})
				asm.ADDQ(srcRow, row)
			})
			out := asmkit.Copy(dst)
			for pixel := range depthwisePixels {
				asm.VMOVUPS(vector(pixel), asmkit.At(out, offset, 1))
				asm.ADDQ(dstPixel, out)
			}
		})
		group := asm.GP64()
		asm.IMUL3Q(operand.U8(depthwisePixels), srcPixel, group)
		asm.ADDQ(group, src)
		asm.IMUL3Q(operand.U8(depthwisePixels), dstPixel, group)
		asm.ADDQ(group, dst)
	})
	asmkit.Return()
}
