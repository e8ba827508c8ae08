//go:build !amd64

package preprocessing

// Without assembly, each kernel is its plain twin.

func sampleRow(dst []float32, p *Pixels, row *warpRow) { sampleRowPlain(dst, p, row) }

func mapLevels(values []float32, m *spreadMap, low, high float32) {
	mapLevelsPlain(values, m, low, high)
}

func mapBytes(dst []float32, src []uint8, m *spreadMap) { mapBytesPlain(dst, src, m) }

func resampleRow(dst, src []uint8, windows []window, channels int) {
	resampleRowPlain(dst, src, windows, channels)
}

func weighRows(dst, src []uint8, stride int, weights []int32) {
	weighRowsPlain(dst, src, stride, weights)
}

func toLuma(luma, rgb []uint8, weights *lumaWeights) { toLumaPlain(luma, rgb, weights) }

func relight(rgb, before, after []uint8) { relightPlain(rgb, before, after) }

func clipCounts(counts *histogram, limit int32) int32 { return clipCountsPlain(counts, limit) }

func accumulate(dst *curve, counts *histogram, extra int32, scale float32) {
	accumulatePlain(dst, counts, extra, scale)
}

func interleave(dst *[256]uint32, a, b, c, d *curve) { interleavePlain(dst, a, b, c, d) }

func blendCurves(row []uint8, columns *tileColumns, bottomShare float32) {
	blendCurvesPlain(row, 0, columns, bottomShare)
}

func blurDown(sums []int16, src []uint8, stride int, weights []int16) {
	blurDownPlain(sums, src, stride, weights)
}

func blurAcross(dst []uint8, sums []int16, step int, weights []int16) {
	blurAcrossPlain(dst, sums, step, weights)
}

func medianRow(dst, src []uint8, stride, step, size int) {
	medianRowPlain(dst, src, stride, step, size)
}
