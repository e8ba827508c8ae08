package learner

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// StoreWeights copies the session's weights over those of the model.
func (l *Learner) StoreWeights() error { return l.network.Store(l.session) }

// Weights returns a copy of all weights, in the memory of an earlier copy if one is given.
func (l *Learner) Weights(earlier [][]float32) ([][]float32, error) {
	return l.read(l.network.AllVariables(), earlier)
}

// SetWeights returns to what [Learner.Weights] gave.
func (l *Learner) SetWeights(values [][]float32) error {
	return l.session.Assign(l.network.AllVariables(), values)
}

// Slots is [Learner.Weights] for the optimizer's state.
func (l *Learner) Slots(earlier [][]float32) ([][]float32, error) { return l.read(l.slots, earlier) }

// SetSlots returns to what [Learner.Slots] gave.
func (l *Learner) SetSlots(values [][]float32) error {
	if len(values) != len(l.slots) {
		return fmt.Errorf("the optimizer has %d slots, got %d", len(l.slots), len(values))
	}
	return l.session.Assign(l.slots, values)
}

func (l *Learner) read(variables []*tf.Variable, into [][]float32) ([][]float32, error) {
	if len(into) != len(variables) {
		into = make([][]float32, len(variables))
	}
	return into, l.session.ReadInto(into, variables)
}

// SlotsPerWeight returns how many copies of each trained weight an optimizer keeps, by giving it one.
func SlotsPerWeight(rule Optimizer) (int, error) {
	model, err := layers.NewModel("probe", layers.Shape{2})
	if err == nil {
		_, err = model.Add(config.Named("Dense", config.Args{"units": 2, "use_bias": false}))
	}
	if err != nil {
		return 0, err
	}
	model.Initialize(0)
	l, err := New(model, Objective{Task: task.ForOutputs(2), Loss: &Loss{Class: task.CategoricalLoss}, Optimizer: rule}, network.Options{Threads: 1})
	if err != nil {
		return 0, err
	}
	return len(l.slots), l.Close()
}
