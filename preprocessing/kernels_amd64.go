package preprocessing

import "golang.org/x/sys/cpu"

//go:generate go run ./internal/asmgen -out kernels_amd64.s

// Each kernel gives the same bits as its plain twin, whose comment is its contract, and touches no
// memory that its twin would not unless a comment here says so. A kernel that does not work in place
// finishes a row by going over the last full vector again.
var hasAVX2 = cpu.X86.HasAVX2

//go:noescape
func sampleRGBAVX2(dst []float32, src *uint8, row *warpRow, width int)

//go:noescape
func sampleGrayAVX2(dst []float32, src *uint8, row *warpRow, width int)

func sampleRow(dst []float32, p *Pixels, row *warpRow) {
	switch {
	case !hasAVX2 || p.Width < 8 || p.Height < 2 || len(p.Data) < p.Height*p.stride():
		sampleRowPlain(dst, p, row)
	case p.Channels == 3:
		sampleRGBAVX2(dst, &p.Data[0], row, p.Width)
	default:
		sampleGrayAVX2(dst, &p.Data[0], row, p.Width)
	}
}

// inVectors returns how many of count values the assembly takes, at size a time.
func inVectors(count, size int) int {
	if !hasAVX2 {
		return 0
	}
	return count - count%size
}

//go:noescape
func mapLevelsAVX2(values []float32, m *spreadMap, low, high float32)

func mapLevels(values []float32, m *spreadMap, low, high float32) {
	done := inVectors(len(values), mapPeriod)
	if done > 0 {
		mapLevelsAVX2(values[:done], m, low, high)
	}
	mapLevelsPlain(values[done:], m, low, high)
}

//go:noescape
func mapBytesAVX2(dst []float32, src []uint8, m *spreadMap)

func mapBytes(dst []float32, src []uint8, m *spreadMap) {
	done := inVectors(len(src), mapPeriod)
	if done > 0 {
		mapBytesAVX2(dst, src[:done], m)
	}
	mapBytesPlain(dst[done:], src[done:], m)
}

// resampleRGBAVX2 reads up to 5 bytes past the last window.
//
//go:noescape
func resampleRGBAVX2(dst, src []uint8, windows []window)

func resampleRow(dst, src []uint8, windows []window, channels int) {
	if last := windows[len(windows)-1]; hasAVX2 && channels == 3 && 3*(last.start+len(last.weights))+5 <= len(src) {
		resampleRGBAVX2(dst, src, windows)
		return
	}
	resampleRowPlain(dst, src, windows, channels)
}

//go:noescape
func weighRowsAVX2(dst, src []uint8, stride int, weights []int32)

func weighRows(dst, src []uint8, stride int, weights []int32) {
	if inVectors(len(dst), 16) > 0 {
		weighRowsAVX2(dst, src, stride, weights)
		return
	}
	weighRowsPlain(dst, src, stride, weights)
}

//go:noescape
func toLumaAVX2(luma, rgb []uint8, weights *lumaWeights)

func toLuma(luma, rgb []uint8, weights *lumaWeights) {
	if inVectors(len(luma), 8) > 0 {
		toLumaAVX2(luma, rgb, weights)
		return
	}
	toLumaPlain(luma, rgb, weights)
}

//go:noescape
func relightAVX2(rgb, before, after []uint8)

func relight(rgb, before, after []uint8) {
	done := inVectors(len(before), 8)
	if done > 0 {
		relightAVX2(rgb, before[:done], after)
	}
	relightPlain(rgb[3*done:], before[done:], after[done:])
}

//go:noescape
func clipCountsAVX2(counts *histogram, limit int32) int32

func clipCounts(counts *histogram, limit int32) int32 {
	if hasAVX2 {
		return clipCountsAVX2(counts, limit)
	}
	return clipCountsPlain(counts, limit)
}

//go:noescape
func accumulateAVX2(dst *curve, counts *histogram, extra int32, scale float32)

func accumulate(dst *curve, counts *histogram, extra int32, scale float32) {
	if hasAVX2 {
		accumulateAVX2(dst, counts, extra, scale)
		return
	}
	accumulatePlain(dst, counts, extra, scale)
}

//go:noescape
func interleaveAVX2(dst *[256]uint32, a, b, c, d *curve)

func interleave(dst *[256]uint32, a, b, c, d *curve) {
	if hasAVX2 {
		interleaveAVX2(dst, a, b, c, d)
		return
	}
	interleavePlain(dst, a, b, c, d)
}

//go:noescape
func blendCurvesAVX2(row []uint8, columns *tileColumns, bottomShare float32)

func blendCurves(row []uint8, columns *tileColumns, bottomShare float32) {
	done := inVectors(len(row), 8)
	if done > 0 {
		blendCurvesAVX2(row[:done], columns, bottomShare)
	}
	blendCurvesPlain(row, done, columns, bottomShare)
}

//go:noescape
func blurDownAVX2(sums []int16, src []uint8, stride int, weights []int16)

func blurDown(sums []int16, src []uint8, stride int, weights []int16) {
	if inVectors(len(sums), 64) > 0 {
		blurDownAVX2(sums, src, stride, weights)
		return
	}
	blurDownPlain(sums, src, stride, weights)
}

// blurAcrossAVX2 reads one weight more, and the sums that it stands for.
//
//go:noescape
func blurAcrossAVX2(dst []uint8, sums []int16, step int, weights []int16)

func blurAcross(dst []uint8, sums []int16, step int, weights []int16) {
	if inVectors(len(dst), 32) > 0 {
		blurAcrossAVX2(dst, sums, step, weights)
		return
	}
	blurAcrossPlain(dst, sums, step, weights)
}

// medianRowAVX2 counts in bytes, so it takes a size up to 15.
//
//go:noescape
func medianRowAVX2(dst, src []uint8, stride, step, size int)

//go:noescape
func median3AVX2(dst, src []uint8, stride, step int)

//go:noescape
func median5AVX2(dst, src []uint8, stride, step int)

func medianRow(dst, src []uint8, stride, step, size int) {
	switch {
	case size == 3 && inVectors(len(dst), 32) > 0:
		median3AVX2(dst, src, stride, step)
	case size == 5 && inVectors(len(dst), 32) > 0:
		median5AVX2(dst, src, stride, step)
	case size <= 15 && inVectors(len(dst), 128) > 0:
		medianRowAVX2(dst, src, stride, step, size)
	default:
		medianRowPlain(dst, src, stride, step, size)
	}
}
