package network

import (
	"runtime"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/graph/tfbuild"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// direct predicts without TensorFlow, whose code would have to return to the caches for each call.
type direct struct {
	run            func(inputs ...[]float32) map[*ops.Value][]float32
	output, logits *ops.Value
	sample         layers.Shape
	penalty        float32
}

// newDirect returns nil unless a single loaded step takes the pass from its input to its results.
func newDirect(p *Pass, session *tf.Session) (*direct, error) {
	model := p.network.Model
	steps := slices.DeleteFunc(slices.Clone(p.plan.steps), func(step tfbuild.Step) bool { return !step.Output().Batched() })
	if len(steps) != 1 || steps[0].Run == nil || !slices.Contains(steps[0].Ops, p.plan.Logits) ||
		slices.ContainsFunc(model.Nodes, func(node *layers.Node) bool { return node.ActivityRegularizer != nil }) {
		return nil, nil
	}
	penalty, err := session.RunFloats(nil, []tf.Value{p.Penalty})
	if err != nil {
		return nil, err
	}
	return &direct{steps[0].Run, p.plan.Nodes[model.Output()], p.plan.Logits, model.Input().Shape, penalty[0][0]}, nil
}

// takes reports whether a batch is float32 samples. The session says what is wrong with any other.
func (d *direct) takes(batch *tf.Tensor) bool {
	if d == nil || batch.DataType() != tf.Float {
		return false
	}
	shape := batch.Shape()
	return len(shape) > 0 && shape[0] > 0 && slices.Equal(shape[1:], d.sample)
}

func (d *direct) predict(batch *tf.Tensor) (prediction Prediction, err error) {
	defer runtime.KeepAlive(batch)
	err = tf.Guarded(func() error {
		results := d.run(batch.Floats())
		prediction = Prediction{results[d.output], slices.Clone(results[d.logits]), d.penalty}
		return nil
	})
	return prediction, err
}
