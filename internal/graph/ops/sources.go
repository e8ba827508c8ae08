package ops

// Input is a value that is given from outside for each run.
type Input struct{ Shape []int }

// Weight is a value that is stored with the model.
type Weight struct{ Shape []int }

// Constant holds its values in row-major order, or a single one that fills the shape.
type Constant struct {
	Values []float32
	Shape  []int
}

// Noise draws values from 0 to 1, or from the standard normal distribution. They depend only on the
// key and the seed of the run. Its input gives nothing but the size of the batch.
type Noise struct {
	Shape  []int
	Normal bool
	Key    int64
}

func (o Input) result([]*Value) Type    { return Type{Shape: o.Shape} }
func (o Weight) result([]*Value) Type   { return Type{Shape: o.Shape} }
func (o Constant) result([]*Value) Type { return Type{Shape: o.Shape} }
func (o Noise) result([]*Value) Type    { return Type{Shape: o.Shape} }
