// Package ends gives the ops that an export adds before and after a model, so that it needs no code of Staghorn's.
package ends

import (
	"errors"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// Steps is a recipe's normalizing. Without a sample-wise step, all of it is in Before.
type Steps struct {
	Before tf.PixelScaling
	// Center subtracts the image's own mean, and Scale then divides by its own deviation plus [Epsilon].
	Center, Scale bool
	After         tf.PixelScaling
}

// Epsilon is what Keras adds to an image's standard deviation.
const Epsilon = 1e-6

// StepsOf takes a recipe that needs no fitting.
func StepsOf(r *preprocessing.Recipe) (Steps, error) {
	if whole := r.PixelScaling(); whole != nil {
		return Steps{Before: *whole}, nil
	}
	before, errBefore := preprocessing.NewRecipe(config.Preprocess{ColorMode: r.ColorMode, PreprocessInput: r.PreprocessInput, Rescale: r.Rescale})
	after, errAfter := preprocessing.NewRecipe(config.Preprocess{ColorMode: r.ColorMode, Mean: r.Mean, Std: r.Std})
	if err := errors.Join(errBefore, errAfter); err != nil {
		return Steps{}, err
	}
	return Steps{*before.PixelScaling(), true, r.SamplewiseStdNormalization, *after.PixelScaling()}, nil
}

// Normalizing returns the graph from prepared images, with levels from 0 to 255, to the model's input.
func Normalizing(r *preprocessing.Recipe) (*ops.Graph, error) {
	steps, err := StepsOf(r)
	if err != nil {
		return nil, err
	}
	shape := r.Shape()
	g := ops.NewGraph(append([]int{ops.Batch}, shape[:]...))
	b := ops.Builder{Graph: g, Layer: "normalize_pixels"}
	mean := func(x *ops.Value) *ops.Value { // one long sum would lose digits
		for _, axis := range []int{1, 2, 3} {
			x = b.Apply(ops.Reduce{By: ops.Mean, Axes: []int{axis}, KeepAxes: true}, x)
		}
		return x
	}
	x := scale(b, g.Input(), steps.Before)
	if steps.Center {
		if x = b.Sub(x, mean(x)); steps.Scale {
			x = b.Div(x, b.Add(b.Apply(ops.Sqrt, mean(b.Apply(ops.Square, x))), b.Scalar(Epsilon)))
		}
		x = scale(b, x, steps.After)
	}
	g.Outputs = []*ops.Value{x}
	return g, nil
}

// scale reverses channels with a convolution, which every runtime has and runs in the layout of those after it.
func scale(b ops.Builder, x *ops.Value, scaling tf.PixelScaling) *ops.Value {
	channels := len(scaling.Scale)
	if scaling.Reversed {
		unit, kernel := [2]int{1, 1}, make([]float32, channels*channels)
		for to := range channels {
			kernel[(channels-1-to)*channels+to] = 1
		}
		x = b.Apply(ops.Convolution{Size: unit, Strides: unit, Dilation: unit, Groups: 1}, x, b.Apply(ops.Constant{Values: kernel, Shape: []int{1, 1, channels, channels}}))
	}
	perChannel := func(values []float32) *ops.Value {
		return b.Apply(ops.Constant{Values: values, Shape: []int{channels}})
	}
	return b.Add(b.Mul(x, perChannel(scaling.Scale)), perChannel(scaling.Offset))
}
