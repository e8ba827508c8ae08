package simd

// The sums that [Set.Dots] keeps in registers, and the length of its rows.
const (
	DotRows, DotColumns = 2, 5
	DotLength           = 16
)

// Dots describes the dot products of each row of A with each row of B, over Depth matrices that lie
// AStep and BStep apart. A has RowTiles*[DotRows] rows, and B has ColumnTiles*[DotColumns]. Each
// product is added to a vector of Sums, in row-major order, whose lanes the caller adds up at last.
type Dots struct {
	A, B, Sums            []float32
	RowTiles, ColumnTiles int
	Depth, AStep, BStep   int
}

// Dots adds up dot products.
func (s Set) Dots(p *Dots) {
	rows, columns := p.RowTiles*DotRows, p.ColumnTiles*DotColumns
	reach((p.Depth-1)*p.AStep+rows*DotLength, p.A)
	reach((p.Depth-1)*p.BStep+columns*DotLength, p.B)
	reach(rows*columns*s.Lanes, p.Sums)
	if s.assembly {
		s.dots(p)
		return
	}
	for pair := range rows * columns {
		for k := range p.Depth {
			for i := range DotLength {
				p.Sums[pair*s.Lanes+i%s.Lanes] += p.A[k*p.AStep+pair/columns*DotLength+i] * p.B[k*p.BStep+pair%columns*DotLength+i]
			}
		}
	}
}
