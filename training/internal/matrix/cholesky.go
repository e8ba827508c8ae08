package matrix

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
)

// smallestBlock is the size of a triangle that is no longer halved.
const smallestBlock = 16

// ErrNotPositive says that a matrix is not positive definite, as far as float32 can tell.
var ErrNotPositive = errors.New("the matrix is not positive definite")

// half returns where a triangle is cut: near its middle, after whole vectors.
func half(size int) int { return (size/2 + smallestBlock - 1) / smallestBlock * smallestBlock }

// Factor replaces the upper triangle of a symmetric matrix by Cholesky's factor U, for which the
// matrix is Uᵀ·U. It reads only that triangle, and spoils the other.
func (t Threads) Factor(a Matrix) error {
	if size := a.Rows; size > smallestBlock {
		cut := half(size)
		first, beside, rest := a.part(0, 0, cut, cut), a.part(0, cut, cut, size-cut), a.part(cut, cut, size-cut, size-cut)
		if err := t.Factor(first); err != nil {
			return err
		}
		t.Substitute(first.T(), beside)
		t.AddGram(rest, -1, beside.T())
		return t.Factor(rest)
	}
	for i := range a.Rows {
		row := a.Row(i)[i:]
		if !(row[0] > 0) {
			return ErrNotPositive
		}
		root := float32(math.Sqrt(float64(row[0])))
		for j := range row {
			row[j] /= root
		}
		for j := 1; j < len(row); j++ {
			below := a.Row(i + j)[i+j:]
			for k, value := range row[j:] {
				below[k] -= row[j] * value
			}
		}
	}
	return nil
}

// Solve replaces b by the x for which a·x is b, given what [Threads.Factor] has made of a.
func (t Threads) Solve(factor, b Matrix) {
	t.Substitute(factor.T(), b)
	t.Substitute(factor.AsIs(), b)
}

// Substitute replaces b by the x for which u·x is b, where u is an upper triangle or its transpose.
func (t Threads) Substitute(u Operand, b Matrix) {
	size := b.Rows
	if size <= smallestBlock {
		turn := blas.NoTrans
		if u.transposed {
			turn = blas.Trans
		}
		blas32.Trsm(blas.Left, turn, 1, blas32.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: size, Stride: u.stored.stride, Data: u.stored.values}, b.general())
		return
	}
	// The rows that depend on no others are solved first.
	cut := half(size)
	early, earlyRows, late, lateRows := cut, size-cut, 0, cut
	if u.transposed {
		early, earlyRows, late, lateRows = 0, cut, cut, size-cut
	}
	known, rest := b.RowRange(early, early+earlyRows), b.RowRange(late, late+lateRows)
	t.Substitute(u.part(early, early, earlyRows, earlyRows), known)
	t.addProduct(rest, -1, u.part(late, early, lateRows, earlyRows), known.AsIs(), false)
	t.Substitute(u.part(late, late, lateRows, lateRows), rest)
}
