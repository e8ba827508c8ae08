package matrix

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func random(source *rand.Rand, rows, columns int) Matrix {
	m := New(rows, columns)
	for i := range m.values {
		m.values[i] = float32(source.NormFloat64())
	}
	return m
}

func exact(o Operand) mat.Matrix {
	dense := mat.NewDense(o.stored.Rows, o.stored.Columns, nil)
	dense.Apply(func(i, j int, _ float64) float64 { return float64(o.stored.Row(i)[j]) }, dense)
	if o.transposed {
		return dense.T()
	}
	return dense
}

// onEachProcessor runs a test with this processor's vector routines, and with none.
func onEachProcessor(t *testing.T, test func(t *testing.T)) {
	t.Run("vectors", test)
	supported := vectorSets
	defer func() { vectorSets = supported }()
	vectorSets = nil
	t.Run("plain", test)
}

func TestProductsAgreeWithGonum(t *testing.T) {
	onEachProcessor(t, func(t *testing.T) {
		source := rand.New(rand.NewPCG(1, 2))
		for trial := range 24 {
			size := func() int { return 1 + int(math.Pow(400, source.Float64())) }
			operand := func(rows, columns int, transposed bool) Operand {
				if transposed {
					return random(source, columns+1, rows+2).part(1, 1, columns, rows).T()
				}
				return random(source, rows+1, columns+2).part(1, 1, rows, columns).AsIs()
			}
			depth := size()
			a, b := operand(size(), depth, trial&1 > 0), operand(depth, size(), trial&2 > 0)
			var want mat.Dense
			if want.Mul(exact(a), exact(b)); !mat.EqualApprox(exact(Threads(2).Product(a, b).AsIs()), &want, 1e-4) {
				t.Errorf("trial %d: the product of %v and %v values is wrong", trial, len(a.stored.values), len(b.stored.values))
			}
		}
	})
}

func TestSolutionsAreRightWithAnyThreads(t *testing.T) {
	onEachProcessor(t, func(t *testing.T) {
		source := rand.New(rand.NewPCG(3, 4))
		for _, size := range []int{1, 2, 16, 17, 33, 100, 450} {
			root, b := random(source, size, 2*size+5), random(source, size, 7)
			var solutions []Matrix
			for _, threads := range []Threads{1, 3} {
				a, x := New(size, size), b.Clone()
				threads.AddGram(a, 1, root.AsIs())
				a.Mirror()
				factor := a.Clone()
				if err := threads.Factor(factor); err != nil {
					t.Fatal(err)
				}
				threads.Solve(factor, x)
				var got mat.Dense
				if got.Product(exact(root.AsIs()), exact(root.T()), exact(x.AsIs())); !mat.EqualApprox(&got, exact(b.AsIs()), 1e-4) {
					t.Errorf("size %d on %d threads: a·x is not b", size, threads)
				}
				solutions = append(solutions, x)
			}
			if !slices.Equal(solutions[0].values, solutions[1].values) {
				t.Errorf("size %d: the threads change the solution", size)
			}
		}
	})
}

func TestIndefiniteMatrixIsRefused(t *testing.T) {
	if err := Threads(1).Factor(Of([]float32{1, 2, 2, 1}, 2, 2)); !errors.Is(err, ErrNotPositive) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkFactor(b *testing.B) {
	const size = 450
	a := New(size, size)
	Threads(1).AddGram(a, 1, random(rand.New(rand.NewPCG(5, 6)), size, 2*size).AsIs())
	for b.Loop() {
		if err := Threads(1).Factor(a.Clone()); err != nil {
			b.Fatal(err)
		}
	}
}
