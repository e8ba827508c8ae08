package ends

import (
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/task"
)

// FromLogits adds the task's activation.
func FromLogits(b ops.Builder, logits *ops.Value, reading task.Task) *ops.Value {
	if reading.Activation() == "sigmoid" {
		return b.Apply(ops.Sigmoid, logits)
	}
	return b.Apply(ops.Softmax{}, logits)
}

// IntoUnit brings probabilities that can pass 0 or 1 into that range, as a classifier does.
func IntoUnit(b ops.Builder, scores *ops.Value, reading task.Task) *ops.Value {
	if reading.Activation() == "sigmoid" {
		return b.Clip(scores, 0, 1)
	}
	over := func(by ops.Reduction, x *ops.Value) *ops.Value {
		return b.Apply(ops.Reduce{By: by, Axes: []int{1}, KeepAxes: true}, x)
	}
	below := b.Apply(ops.ReLU, over(ops.Max, b.Apply(ops.Negate, scores)))
	above := b.Sub(over(ops.Max, scores), b.Scalar(1))
	shares := b.Add(b.Add(scores, below), b.Scalar(1e-7))
	passes := b.Apply(ops.Greater, b.Apply(ops.Maximum, below, above), b.Scalar(0))
	return b.Apply(ops.Select{}, passes, b.Div(shares, over(ops.Sum, shares)), scores)
}
