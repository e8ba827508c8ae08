package matrix

import (
	"sync"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

// One task computes a tile of a product, a slab of terms at a time.
const tileSide, slabDepth = 192, 256

// Threads computes with at most so many threads.
type Threads int

// Operand is a matrix, or its transpose, as a factor of a product.
type Operand struct {
	stored     Matrix
	transposed bool
}

// AsIs returns the matrix as a factor.
func (m Matrix) AsIs() Operand { return Operand{m, false} }

// T returns the transpose as a factor.
func (m Matrix) T() Operand { return Operand{m, true} }

func (o Operand) size() (rows, columns int) {
	if o.transposed {
		return o.stored.Columns, o.stored.Rows
	}
	return o.stored.Rows, o.stored.Columns
}

func (o Operand) part(top, left, rows, columns int) Operand {
	if o.transposed {
		return o.stored.part(left, top, columns, rows).T()
	}
	return o.stored.part(top, left, rows, columns).AsIs()
}

// Product returns a·b.
func (t Threads) Product(a, b Operand) Matrix {
	rows, _ := a.size()
	_, columns := b.size()
	c := New(rows, columns)
	t.addProduct(c, 1, a, b, false)
	return c
}

// AddGram adds a multiple of a·aᵀ to the upper triangle of c, and spoils the lower.
func (t Threads) AddGram(c Matrix, factor float32, a Operand) {
	t.addProduct(c, factor, a, Operand{a.stored, !a.transposed}, true)
}

// addProduct adds a multiple of a·b to c, or with upper to the tiles that reach its upper triangle.
func (t Threads) addProduct(c Matrix, factor float32, a, b Operand, upper bool) {
	_, depth := a.size()
	var group errgroup.Group
	group.SetLimit(max(1, int(t)))
	for top := 0; top < c.Rows && depth > 0; top += tileSide {
		for left := 0; left < c.Columns; left += tileSide {
			if upper && left < top {
				continue
			}
			rows, columns := min(tileSide, c.Rows-top), min(tileSide, c.Columns-left)
			tile := func() error {
				addTile(c.part(top, left, rows, columns), factor, a.part(top, 0, rows, depth), b.part(0, left, depth, columns))
				return nil
			}
			if t > 1 && rows*columns*depth > 1<<20 { // less is done sooner than it is handed over
				group.Go(tile)
			} else {
				_ = tile()
			}
		}
	}
	_ = group.Wait() // no tile fails
}

// vectorSets is empty on a processor that has none of the vector routines.
var vectorSets = simd.Supported()

// scratch holds the copies that a tile is computed from, so that they lie close together.
type scratch struct {
	a, panel [tileSide * slabDepth]float32
	sums     [tileSide * tileSide]float32
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func addTile(c Matrix, factor float32, a, b Operand) {
	if len(vectorSets) == 0 {
		turn := map[bool]blas.Transpose{false: blas.NoTrans, true: blas.Trans}
		blas32.Gemm(turn[a.transposed], turn[b.transposed], factor, a.stored.general(), b.stored.general(), 1, c.general())
		return
	}
	set, s := vectorSets[len(vectorSets)-1], scratches.Get().(*scratch)
	defer scratches.Put(s)
	_, terms := a.size()
	for first := 0; first < terms; first += slabDepth {
		depth := min(slabDepth, terms-first)
		product := simd.Product{A: s.a[:], Rows: c.Rows, Depth: depth, Runs: 1, ARow: depth, AStep: 1, BStep: set.PanelWidth(), CRow: tileSide}
		a.part(0, first, c.Rows, depth).copyTo(s.a[:], depth, set)
		for left := 0; left < c.Columns; left += set.PanelWidth() {
			width := min(set.PanelWidth(), c.Columns-left)
			b.part(first, left, depth, width).copyTo(s.panel[:], set.PanelWidth(), set)
			product.B, product.C, product.Vectors = s.panel[:], s.sums[left:], set.Vectors(width)
			if first > 0 {
				product.Addend = product.C
			}
			set.Multiply(&product)
		}
	}
	c.Add(factor, Matrix{c.Rows, c.Columns, tileSide, s.sums[:]})
}

// copyTo writes the operand's rows a stride apart.
func (o Operand) copyTo(to []float32, stride int, set simd.Set) {
	m := o.stored
	if o.transposed {
		set.Transpose(&simd.Transposition{Dst: to, Src: m.values, Rows: m.Rows, Columns: m.Columns, DstRow: stride, SrcRow: m.stride})
		return
	}
	for i := range m.Rows {
		copy(to[i*stride:], m.Row(i))
	}
}
