// Package matrix multiplies and factors float32 matrices with the fast path's vector routines. No
// result depends on the number of threads.
package matrix

import "gonum.org/v1/gonum/blas/blas32"

// Matrix is a view of values in row-major order.
type Matrix struct {
	Rows, Columns int
	stride        int
	values        []float32
}

// New returns a matrix of zeros.
func New(rows, columns int) Matrix { return Of(make([]float32, rows*columns), rows, columns) }

// Of returns a view of values.
func Of(values []float32, rows, columns int) Matrix { return Matrix{rows, columns, columns, values} }

// Row returns a view of one row.
func (m Matrix) Row(i int) []float32 { return m.values[i*m.stride:][:m.Columns] }

// RowRange returns a view of the rows from one index up to another.
func (m Matrix) RowRange(from, to int) Matrix { return m.part(from, 0, to-from, m.Columns) }

// ColumnRange returns a view of the columns from one index up to another.
func (m Matrix) ColumnRange(from, to int) Matrix { return m.part(0, from, m.Rows, to-from) }

func (m Matrix) part(top, left, rows, columns int) Matrix {
	return Matrix{rows, columns, m.stride, m.values[min(top*m.stride+left, len(m.values)):]}
}

// Pick returns a copy of the values that lie in some rows and some columns.
func (m Matrix) Pick(rows, columns []int) Matrix {
	picked := New(len(rows), len(columns))
	for i, row := range rows {
		to, from := picked.Row(i), m.Row(row)
		for j, column := range columns {
			to[j] = from[column]
		}
	}
	return picked
}

// Clone returns a copy.
func (m Matrix) Clone() Matrix {
	clone := New(m.Rows, m.Columns)
	clone.Set(m)
	return clone
}

// Set copies the values of another matrix of the same size.
func (m Matrix) Set(other Matrix) {
	for i := range m.Rows {
		copy(m.Row(i), other.Row(i))
	}
}

// Add adds a multiple of another matrix of the same size.
func (m Matrix) Add(factor float32, other Matrix) {
	for i := range m.Rows {
		blas32.Implementation().Saxpy(m.Columns, factor, other.Row(i), 1, m.Row(i), 1)
	}
}

// Scale multiplies each value.
func (m Matrix) Scale(factor float32) {
	for i := range m.Rows {
		row := m.Row(i)
		for j := range row {
			row[j] *= factor
		}
	}
}

// Transposed returns a copy with the rows as columns.
func (m Matrix) Transposed() Matrix {
	turned := New(m.Columns, m.Rows)
	for i := range m.Rows {
		for j, value := range m.Row(i) {
			turned.values[j*m.Rows+i] = value
		}
	}
	return turned
}

// ColumnSquares returns the sum of the squares in each column.
func (m Matrix) ColumnSquares() []float64 {
	sums := make([]float64, m.Columns)
	for i := range m.Rows {
		for j, value := range m.Row(i) {
			sums[j] += float64(value) * float64(value)
		}
	}
	return sums
}

// Dot returns the inner product of two rows, summed in float64.
func Dot(a, b []float32) float64 { return blas32.Implementation().Dsdot(len(a), a, 1, b, 1) }

// Mirror copies the upper triangle of a square matrix into the lower.
func (m Matrix) Mirror() {
	for i := range m.Rows {
		for j, value := range m.Row(i)[i+1:] {
			m.values[(i+1+j)*m.stride+i] = value
		}
	}
}

func (m Matrix) general() blas32.General {
	return blas32.General{Rows: m.Rows, Cols: m.Columns, Stride: m.stride, Data: m.values}
}
