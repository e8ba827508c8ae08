package probe

import (
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/training/internal/matrix"
)

// span is the columns of one tap.
type span struct{ from, to int }

// view is the standardized features of one set of taps. It scales them so that their variances add up to 1.
type view struct {
	values  matrix.Matrix // of all taps
	columns []int
	scale   float32
}

func viewOf(values matrix.Matrix, taps []span, set []int) view {
	v := view{values: values, scale: float32(1 / math.Sqrt(float64(len(set))))}
	for _, tap := range set {
		for column := taps[tap].from; column < taps[tap].to; column++ {
			v.columns = append(v.columns, column)
		}
	}
	return v
}

// with returns the same view of other values.
func (v view) with(values matrix.Matrix) view { return view{values, v.columns, v.scale} }

// rows returns a copy of the features of some images.
func (v view) rows(images []int) matrix.Matrix {
	picked := v.values.Pick(images, v.columns)
	picked.Scale(v.scale)
	return picked
}

// chunk is how many rows or columns are copied at a time.
const chunk = 1024

// columnChunks yields the view's columns in groups, each with the position of its first.
func (v view) columnChunks(yield func(first int, part view) bool) {
	for first := 0; first < len(v.columns); first += chunk {
		if !yield(first, view{v.values, v.columns[first:min(first+chunk, len(v.columns))], v.scale}) {
			return
		}
	}
}

// gram returns the inner products of some images' features.
func (v view) gram(threads matrix.Threads, images []int) matrix.Matrix {
	gram := matrix.New(len(images), len(images))
	for _, part := range v.columnChunks {
		threads.AddGram(gram, 1, part.rows(images).AsIs())
	}
	gram.Mirror()
	return gram
}

// addMoments adds a multiple of x·xᵀ to the upper triangle of sums, for the features x of each image.
func (v view) addMoments(threads matrix.Threads, sums matrix.Matrix, factor float32, images []int) {
	for part := range slices.Chunk(images, chunk) {
		threads.AddGram(sums, factor, v.rows(part).T())
	}
}

// combine turns weights for the inner products with some images into weights for the features.
func (v view) combine(threads matrix.Threads, images []int, dual matrix.Matrix) matrix.Matrix {
	weights := matrix.New(len(v.columns), dual.Columns)
	for first, part := range v.columnChunks {
		weights.RowRange(first, first+len(part.columns)).Add(1, threads.Product(part.rows(images).T(), dual.AsIs()))
	}
	return weights
}
