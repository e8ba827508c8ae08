package fold

import (
	"math"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// cubicSteps is the number of positions between two pixels at which TensorFlow knows the cubic's weights.
const cubicSteps = 1024

// bicubic resizes images along one axis as TensorFlow does. TFLite has no such op, and that of ONNX does
// not round the positions.
func (f *folder) bicubic(x *ops.Value, axis, size int) *ops.Value {
	source := x.Shape[axis]
	matrix := make([]float32, source*size)
	for to := range size {
		position := float64(float32((float32(to)+0.5)*(float32(source)/float32(size))) - 0.5)
		position = math.RoundToEven(position*cubicSteps) / cubicSteps
		first, end := max(0, int(math.Floor(position))-1), min(source, int(math.Floor(position))+3)
		total := 0.0
		for from := first; from < end; from++ {
			total += keysCubic(float64(from) - position)
		}
		for from := first; from < end; from++ {
			matrix[from*size+to] = float32(keysCubic(float64(from)-position) / total)
		}
	}
	swap := ops.Transpose{Order: []int{0, 1, 2, 3}}
	swap.Order[axis], swap.Order[3] = 3, axis
	return f.Apply(swap, f.Apply(ops.Product{}, f.Apply(swap, x), f.constant(matrix, source, size)))
}

// keysCubic is the weight of a pixel at a distance of up to 2.
func keysCubic(distance float64) float64 {
	x := math.Abs(distance)
	if x < 1 {
		return (1.5*x-2.5)*x*x + 1
	}
	return ((-0.5*x+2.5)*x-4)*x + 2
}
