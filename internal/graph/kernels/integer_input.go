package kernels

import (
	"math"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// windows returns, for each of some output pixels of a batch, the levels of the inputs under the kernel.
func (m *integerMatrix) windows(w *worker, b *Block, x []float32, from, to int) []uint8 {
	in, out, windows := b.Input, b.unpooled(), bytesOf[uint8](&w.arena, (to-from)*m.depth)
	round := func(levels []uint8, first, count, stride int) {
		m.set.Round(&simd.Rounding{Dst: levels, Src: x[first*in.Channels:], Factors: b.Integers.Factors, Zeros: m.zeros,
			Rows: count, Columns: in.Channels, DstRow: m.pixel, SrcRow: stride * in.Channels})
	}
	// eachRow visits the pixels that share a row, with the image and the place of the first one's window.
	eachRow := func(visit func(windows []uint8, count, image, top, left int)) {
		for pixel, count := from, 0; pixel < to; pixel += count {
			row, column := pixel/out.Width, pixel%out.Width
			count = min(to-pixel, out.Width-column)
			visit(windows[(pixel-from)*m.depth:], count, row/out.Height, row%out.Height*b.Strides[0]-b.Pads[0][0], column*b.Strides[1]-b.Pads[1][0])
		}
	}
	if b.Pointwise() {
		round(windows, from, to-from, 1)
		return windows
	}
	if b.Size == [2]int{1, 1} && b.Pads == [2][2]int{} {
		eachRow(func(windows []uint8, count, image, top, left int) {
			round(windows, (image*in.Height+top)*in.Width+left, count, b.Strides[1])
		})
		return windows
	}
	// The rows of the input that are read, counted through the batch, are rounded once.
	firstRow, endRow := math.MaxInt, 0
	eachRow(func(_ []uint8, _, image, top, _ int) {
		firstRow, endRow = min(firstRow, image*in.Height+min(max(top, 0), in.Height-1)), image*in.Height+min(max(top+b.Size[0], 1), in.Height)
	})
	levels := bytesOf[uint8](&w.arena, (endRow-firstRow)*in.Width*m.pixel)
	round(levels, firstRow*in.Width, (endRow-firstRow)*in.Width, 1)
	eachRow(func(windows []uint8, count, image, top, left int) {
		for i := range b.Size[0] {
			var row []uint8 // stays empty in the padding
			if y := top + i; y >= 0 && y < in.Height {
				row = levels[(image*in.Height+y-firstRow)*in.Width*m.pixel:][:in.Width*m.pixel]
			}
			run := b.Size[1] * m.pixel
			for pixel := range count {
				m.copyRun(windows[pixel*m.depth+i*run:][:run], row, (left+pixel*b.Strides[1])*m.pixel)
			}
		}
	})
	return windows
}

// copyRun fills run from a row of levels, from a byte on. Outside the row lie blank pixels.
func (m *integerMatrix) copyRun(run, row []uint8, start int) {
	if start >= 0 && start+len(run) <= len(row) {
		copy(run, row[start:])
		return
	}
	for at := 0; at < len(run); at += m.pixel {
		if start+at >= 0 && start+at < len(row) {
			copy(run[at:at+m.pixel], row[start+at:])
		} else {
			copy(run[at:], m.blank)
		}
	}
}
