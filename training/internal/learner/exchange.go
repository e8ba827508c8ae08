package learner

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// exchange cuts a learner's step in two, for ranks that each have a portion of the batch. The first
// half ends in this rank's part of each gradient and moving statistic. The second is fed their sums.
type exchange struct {
	portion     tf.Value // fed: this rank's share of the batch's images
	parts, sums []tf.Value
	shapes      [][]int
}

// cut replaces the gradients, and the pass's updates, with inputs for their sums.
func (e *exchange) cut(net *network.Network, pass *network.Pass, found network.Gradients) {
	g := net.Graph.Scope("exchange")
	for _, weight := range net.Model.Weights() {
		values, part := found.Weights, found.Weights[weight]
		if update, isStatistic := pass.Updates[weight]; isStatistic {
			values, part = pass.Updates, g.Mul(update, e.portion)
		}
		if part.Valid() {
			values[weight] = g.Placeholder("sum", tf.Float, weight.Shape...)
			e.parts, e.sums, e.shapes = append(e.parts, part), append(e.sums, values[weight]), append(e.shapes, weight.Shape)
		}
	}
}

// stepTogether is step for one of several ranks. Without images, it adds zeros to the sums.
func (l *Learner) stepTogether(batch Batch, settings []tf.Feed) (loss float32, probabilities []float32, err error) {
	var parts []*tf.Tensor
	if len(batch.Targets) == 0 {
		parts, err = l.exchange.zeros()
	} else {
		loss, probabilities, parts, err = l.findParts(batch, settings)
	}
	defer tf.Free(parts...)
	if err != nil {
		return 0, nil, err
	}
	if err := separate(parts); err != nil {
		return 0, nil, err
	}
	arrays := make([][]float32, len(parts))
	for i, part := range parts {
		arrays[i], settings = part.Floats(), append(settings, tf.Feed{Input: l.exchange.sums[i], Tensor: part})
	}
	if err := l.ranks.Sum(arrays...); err != nil {
		return 0, nil, err
	}
	_, err = l.session.Run(settings, nil, l.train)
	return loss, probabilities, err
}

func (l *Learner) findParts(batch Batch, settings []tf.Feed) (loss float32, probabilities []float32, parts []*tf.Tensor, err error) {
	portion, err := tf.TensorOf([]float32{float32(len(batch.Targets)/l.classes) / float32(batch.Whole)})
	if err != nil {
		return 0, nil, nil, err
	}
	defer portion.Free()
	return l.run(batch, append(slices.Clip(settings), tf.Feed{Input: l.exchange.portion, Tensor: portion}), slices.Concat(l.learning, l.exchange.parts))
}

// separate gives each tensor memory of its own, to be summed in: TensorFlow computes equal ones once.
func separate(tensors []*tf.Tensor) (err error) {
	seen := make(map[*float32]bool, len(tensors))
	for i, tensor := range tensors {
		if start := &tensor.Floats()[0]; !seen[start] {
			seen[start] = true
			continue
		}
		tensors[i], err = tf.TensorOf(tensor.Floats(), tensor.Shape()...)
		if tensor.Free(); err != nil {
			return err
		}
	}
	return nil
}

func (e *exchange) zeros() (tensors []*tf.Tensor, err error) {
	for _, shape := range e.shapes {
		tensor, err := tf.NewTensor[float32](shape...)
		if err != nil {
			return tensors, err
		}
		clear(tensor.Floats())
		tensors = append(tensors, tensor)
	}
	return tensors, nil
}
