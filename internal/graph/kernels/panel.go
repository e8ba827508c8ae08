package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// kernel is the weights of a convolution.
type kernel struct {
	values []float32
	// reversed says that they belong to the convolution whose input gradient is being computed:
	// the taps run backwards, and channels and filters change places.
	reversed bool
}

// pack writes width filters from first on: for each tap, a stride apart, a matrix of channels by
// filters. Filters past the last are zero.
func (k kernel) pack(w *worker, dst []float32, stride int, b *Block, first, width int) {
	taps, channels, present := b.Size[0]*b.Size[1], b.Input.Channels, min(width, b.Filters-first)
	for tap := range taps {
		matrix := dst[tap*stride:][:channels*width]
		if present < width {
			clear(matrix)
		}
		if k.reversed {
			w.transpose(matrix, width, k.values[((taps-1-tap)*b.Filters+first)*channels:], channels, present, channels)
		} else {
			copyRows(matrix, width, k.values[tap*channels*b.Filters+first:], b.Filters, channels, present)
		}
	}
}

// copyRows copies a matrix between two row strides.
func copyRows(dst []float32, dstRow int, src []float32, srcRow, rows, columns int) {
	if columns == line { // without a call for each row, their cache misses overlap
		for i := range rows {
			row := [line]float32(src[i*srcRow:])
			*(*[line]float32)(dst[i*dstRow:]) = row
		}
		return
	}
	for i := range rows {
		copy(dst[i*dstRow:], src[i*srcRow:][:columns])
	}
}

// transpose writes the rows of a matrix as columns.
func (w *worker) transpose(dst []float32, dstRow int, src []float32, srcRow, rows, columns int) {
	w.Transpose(&simd.Transposition{Dst: dst, Src: src, Rows: rows, Columns: columns, DstRow: dstRow, SrcRow: srcRow})
}

// panels is weights cut into groups of filters, each as wide as one product and contiguous.
type panels struct {
	data               []float32
	count, width, size int
	filters            int // padded to whole vectors
}

// newPanels makes room for a number of matrices, of channels by filters, in each panel.
func (t *Team) newPanels(b *Block, matrices, width int) panels {
	p := panels{filters: t.set.Padded(b.Filters)}
	p.width = min(width, p.filters)
	p.count, p.size = ceilDiv(p.filters, p.width), matrices*spaced(b.Input.Channels*p.width)
	p.data = t.shared.take(p.count * p.size)
	return p
}

func (p panels) at(panel int) []float32 { return p.data[panel*p.size:][:p.size] }

// fill returns the job that writes each panel.
func (p panels) fill(write func(w *worker, panel int)) job {
	return inGroups(p.count, 8192/p.size, func(w *worker, from, to int) {
		for panel := from; panel < to; panel++ {
			w.used = 0
			write(w, panel)
		}
	})
}

// cachedWeights is the most values that stay in the second-level cache between their uses.
const cachedWeights = 1 << 16

// multiply computes a product whose B is at an offset in each panel.
func (p panels) multiply(w *worker, product *simd.Product, offset int, c []float32) {
	product.BStep = p.width
	for panel := range p.count {
		product.B, product.C = p.at(panel)[offset:], c[panel*p.width:]
		product.Vectors = w.Vectors(min(p.width, p.filters-panel*p.width))
		if length := product.Runs * product.Depth * p.width; len(p.data) > cachedWeights { // the last panel is followed by the next matrix
			product.Ahead = p.data[min((panel+1)%p.count*p.size+offset+(panel+1)/p.count*length, len(p.data)-length):][:length]
		}
		w.Multiply(product)
	}
}

// multiplyWide computes a product whose B is in rows of any number of whole vectors, and either
// stores it in c or adds it.
func (w *worker) multiplyWide(product *simd.Product, b, c []float32, columns int, add bool) {
	for first := 0; first < columns; first += w.PanelWidth() {
		product.B, product.C, product.Addend = b[first:], c[first:], nil
		if add {
			product.Addend = product.C
		}
		product.Vectors = w.Vectors(min(w.PanelWidth(), columns-first))
		w.Multiply(product)
	}
}
