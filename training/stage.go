package training

import (
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/builder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training/internal/learner"
)

// stage is a stretch of training with one optimizer and one set of trained layers.
type stage struct {
	epochs    int
	optimizer learner.Optimizer
	class     string // of the optimizer
	// trainable and inference hold those fields of each node of the model.
	trainable, inference []bool
}

// planStages checks the first stage and those of fit.stages, and leaves the model as the first has it.
func (j *job) planStages() error {
	first := config.Stage{Epochs: j.cfg.Fit.Epochs}
	if j.cfg.Fit.LinearProbe != nil {
		first.Epochs = 0
	}
	for _, stated := range append([]config.Stage{first}, j.cfg.Fit.Stages...) {
		spec := j.cfg.Compile.Optimizer
		if stated.Optimizer != nil {
			spec = *stated.Optimizer
		}
		s := stage{epochs: stated.Epochs}
		var err error
		if s.optimizer, s.class, err = learner.Optimizers.Build(spec); err != nil {
			return err
		}
		if stated.LearningRate > 0 {
			s.optimizer.Shared().SetRate(stated.LearningRate)
		}
		if err := builder.Freeze(j.built.Base, stated.Freezing); err != nil {
			return schema.Errorf("fit.stages", "%w", err)
		}
		if len(j.model.TrainedWeights()) == 0 {
			return schema.Errorf("model", "has no weight to train; add a Dense layer, or unfreeze some of the base")
		}
		for _, node := range j.model.Nodes {
			s.trainable, s.inference = append(s.trainable, node.Trainable), append(s.inference, node.Inference)
		}
		j.stages = append(j.stages, s)
	}
	for i, node := range j.model.Nodes {
		if slices.ContainsFunc(j.stages, func(s stage) bool { return s.trainable[i] }) {
			j.changing = append(j.changing, node.Weights...)
		}
	}
	j.stages[0].freeze(j.model)
	var err error
	j.cfg.Compile.Optimizer, err = learner.Optimizers.SpecOf(j.stages[0].class, j.stages[0].optimizer)
	return err
}

func (s stage) freeze(model *layers.Model) {
	for i, node := range model.Nodes {
		node.Trainable, node.Inference = s.trainable[i], s.inference[i]
	}
}

// frozenEnd returns the last node of the model's frozen prefix, or nil if it has none: the layers at
// its start that hold weights, train none, draw nothing at random and add nothing to the loss.
func (s stage) frozenEnd(model *layers.Model) *layers.Node {
	bottlenecks := model.Bottlenecks()
	var end *layers.Node
	hasWeights := false
	for i, node := range model.Nodes {
		_, normalizes := node.Layer.(*layers.Normalization)
		if node.IsRandom() || node.ActivityRegularizer != nil || (s.trainable[i] && len(node.Weights) > 0 && !normalizes) {
			break
		}
		hasWeights = hasWeights || len(node.Weights) > 0
		if hasWeights && slices.Contains(bottlenecks, node) {
			end = node
		}
	}
	return end
}

// trainedPart returns the model after its frozen prefix.
func (s stage) trainedPart(model *layers.Model) *layers.Model {
	if end := s.frozenEnd(model); end != nil {
		return model.After(end)
	}
	return model
}
