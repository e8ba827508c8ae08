package preprocessing

func sampleRow(dst []float32, p *Pixels, row *warpRow) { sampleRowPlain(dst, p, row) }

func mapLevels(values []float32, m *spreadMap) { mapLevelsPlain(values, m) }

func weighRows(dst, src []uint8, stride int, weights []int32) {
	weighRowsPlain(dst, src, stride, weights)
}
