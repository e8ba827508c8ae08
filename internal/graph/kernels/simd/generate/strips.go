package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/staghorn-ml/staghorn/internal/asmkit"
)

func stripBytes() int { return 2 * vectorBytes() }

func slide() {
	r := begin("slide", "Sliding")
	for _, size := range []int{3, 5, 7} {
		r.when("Size", size, func() {
			for stride := 1; stride <= 2 && size*stride < 14; stride++ {
				r.when("Stride", stride, func() {
					for _, pixels := range []int{8, 7, 4, 1} {
						r.when("tile", pixels, slider{r, size, stride, pixels}.emit)
					}
				})
			}
		})
	}
	asmkit.Return()
}

// slider sums some pixels of one vector, in the registers from 0 on. A row of the kernel is in those from 8 on,
// so each input is loaded once for all the sums that it is in.
type slider struct {
	*routine
	size, step, pixels int
}

func (s slider) emit() {
	s.slots = 0
	srcRow, dstPixel, dstRow := s.stride("SrcRow"), s.stride("DstPixel"), s.load("Columns")
	asm.IMULQ(dstPixel, dstRow)
	nextRow, dst, top := s.spill(dstRow), s.spill(s.load("Dst")), s.spill(s.load("Top"))
	asmkit.Repeat(s.spill(s.load("Rows")), func() {
		src, weights, height := s.clip(top, srcRow)
		asmkit.Cover(s.load("Columns"), s.pixels, func(x reg.GPVirtual) {
			s.eachVector(func(offset reg.Register) {
				in, taps := asm.GP64(), asmkit.Copy(weights)
				asm.IMUL3Q(operand.U32(s.step*stripBytes()), x, in)
				asm.ADDQ(src, in)
				asm.ADDQ(offset, in)
				asm.ADDQ(offset, taps)
				asm.VMOVUPS(asmkit.At(s.load("Shift"), offset, 1), vector(0))
				for pixel := 1; pixel < s.pixels; pixel++ {
					asm.VMOVAPS(vector(0), vector(pixel))
				}
				asmkit.Repeat(asmkit.Copy(height), func() {
					s.addRow(in, taps)
					asm.ADDQ(srcRow, in)
					advance(s.size*stripBytes(), taps)
				})
				out := asmkit.Copy(x)
				asm.IMULQ(dstPixel, out)
				asm.ADDQ(dst, out)
				asm.ADDQ(offset, out)
				s.store(out, dstPixel, asmkit.Copy(nextRow))
			})
		})
		asm.ADDQ(asmkit.Copy(nextRow), dst)
		asm.ADDQ(operand.I8(s.step), top)
	})
}

// clip returns where the rows of a window that lie in Src begin, in Src and in Weights, and their number.
func (s slider) clip(top operand.Mem, srcRow reg.Register) (src, weights, height operand.Mem) {
	first, end := asmkit.Copy(operand.I32(0)), asmkit.Copy(top)
	asm.TESTQ(end, end)
	asm.CMOVQGT(end, first)
	advance(s.size, end)
	asm.CMPQ(end, s.field("SrcRows"))
	asm.CMOVQGT(s.field("SrcRows"), end)
	asm.SUBQ(first, end)
	skipped := asmkit.Copy(first)
	asm.SUBQ(top, skipped)
	asm.IMUL3Q(operand.U32(s.size*stripBytes()), skipped, skipped)
	asm.ADDQ(s.field("Weights"), skipped)
	asm.IMULQ(srcRow, first)
	asm.ADDQ(s.field("Src"), first)
	return s.spill(first), s.spill(skipped), s.spill(end)
}

func (s slider) addRow(in, taps reg.Register) {
	for tap := range s.size {
		asm.VMOVUPS(at(taps).Offset(tap*stripBytes()), vector(8+tap))
	}
	for column := range (s.pixels-1)*s.step + s.size {
		asm.VMOVUPS(at(in).Offset(column*stripBytes()), vector(15))
		for pixel := range s.pixels {
			if tap := column - pixel*s.step; tap >= 0 && tap < s.size {
				asm.VFMADD231PS(vector(15), vector(8+tap), vector(pixel))
			}
		}
	}
}

// store limits and writes the sums, and asks for the lines that the next row will write.
func (s slider) store(out, dstPixel, nextRow reg.Register) {
	low, high := s.broadcast("Low", 8), s.broadcast("High", 9)
	for pixel := range s.pixels {
		clamp(vector(pixel), low, high)
		asm.VMOVUPS(vector(pixel), at(out))
		asm.PREFETCHT0(asmkit.At(out, nextRow, 1))
		asm.ADDQ(dstPixel, out)
	}
}

func move() {
	const lead = 8 // pixels: no prefetcher follows these strides from row to row
	r := begin("move", "Moving")
	for vectors := 1; vectors <= 2; vectors++ {
		r.when("Vectors", vectors, func() {
			srcPixel, dstPixel, srcRow, dstRow := r.stride("SrcPixel"), r.stride("DstPixel"), r.stride("SrcRow"), r.stride("DstRow")
			srcStart, dstStart := r.load("Src"), r.load("Dst")
			sums := r.load("Sums")
			asmkit.Repeat(r.load("Rows"), func() {
				zero(vector(0), vector(1))
				src, dst := asmkit.Copy(srcStart), asmkit.Copy(dstStart)
				asmkit.Repeat(r.load("Columns"), func() {
					for i := range vectors {
						if i*vectorBytes()%64 == 0 {
							asm.PREFETCHT0(asmkit.At(src, srcPixel, lead).Offset(i * vectorBytes()))
							asm.PREFETCHT0(asmkit.At(dst, dstPixel, lead).Offset(i * vectorBytes()))
						}
						asm.VMOVUPS(at(src).Offset(i*vectorBytes()), vector(2))
						asm.VMOVUPS(vector(2), at(dst).Offset(i*vectorBytes()))
						asm.VADDPS(vector(2), vector(i), vector(i))
					}
					asm.ADDQ(srcPixel, src)
					asm.ADDQ(dstPixel, dst)
				})
				asm.ADDQ(srcRow, srcStart)
				asm.ADDQ(dstRow, dstStart)
				r.unlessZero("Sums", func() {
					for i := range vectors {
						asm.VMOVUPS(vector(i), at(sums).Offset(i*vectorBytes()))
					}
					asm.ADDQ(r.stride("SumsRow"), sums)
				})
			})
		})
	}
	asmkit.Return()
}
