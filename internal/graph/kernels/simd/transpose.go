package simd

// Transposition describes Dst[j*DstRow+i] = Src[i*SrcRow+j] for i below Rows and j below Columns.
type Transposition struct {
	Dst, Src                      []float32
	Rows, Columns, DstRow, SrcRow int

	down, across int // for the assembly: the whole blocks
}

// Transpose transposes a matrix of any size.
func (s Set) Transpose(p *Transposition) {
	const blockRows, blockColumns = 8, 4
	reach((p.Columns-1)*p.DstRow+p.Rows, p.Dst)
	reach((p.Rows-1)*p.SrcRow+p.Columns, p.Src)
	if p.down, p.across = 0, 0; s.assembly && p.Rows >= blockRows && p.Columns >= blockColumns {
		p.down, p.across = p.Rows/blockRows, p.Columns/blockColumns
		s.transpose(p)
	}
	for i := range p.Rows {
		done := 0
		if i < p.down*blockRows {
			done = p.across * blockColumns
		}
		for j := done; j < p.Columns; j++ {
			p.Dst[j*p.DstRow+i] = p.Src[i*p.SrcRow+j]
		}
	}
}
