package training

import (
	"errors"
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/engine"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// objective is what a learner minimizes, and how.
type objective struct {
	loss         *loss
	optimizer    optimizer
	classWeights []float32 // nil: all 1
}

// learner is a session that trains a model one batch at a time. The weights stay inside it.
type learner struct {
	network   *engine.Network
	session   *tfgraph.Session
	inference *engine.Pass
	classes   int

	targets, rate, count, seed tfgraph.Value // fed at each step
	loss, output               tfgraph.Value
	train                      tfgraph.Value
	slots                      []*tfgraph.Variable // the optimizer's state
	averages                   map[*layers.Weight]*tfgraph.Variable
}

func newLearner(model *layers.Model, goal objective, options engine.Options) (*learner, error) {
	network := engine.NewNetwork(model, options)
	g, outputs := network.Graph, model.Output().Shape.Size()
	l := &learner{network: network, classes: max(outputs, 2), averages: map[*layers.Weight]*tfgraph.Variable{}}
	l.targets = g.Placeholder("targets", tfgraph.Float, -1, l.classes)
	l.rate, l.count = g.Placeholder("rate", tfgraph.Float), g.Placeholder("count", tfgraph.Float)
	l.seed = g.Placeholder("seed", tfgraph.Int64, 2)

	pass := network.Forward(engine.Mode{Training: true, Gradients: true, Seed: l.seed})
	perSample, dLogits := goal.loss.build(g, pass.Logits, l.targets, outputs)
	share := g.Op("Reciprocal", nil, g.Cast(g.BatchSize(l.targets), tfgraph.Float))
	if goal.classWeights != nil {
		share = g.Mul(share, g.Sum(g.Mul(l.targets, tfgraph.Const(g, goal.classWeights, l.classes)), 1))
	}
	l.loss, l.output = g.Add(g.Total(g.Mul(perSample, share)), pass.Penalty), pass.Output
	l.addUpdates(pass, pass.Backward(g.Mul(dLogits, g.Reshape(share, -1, 1))), goal.optimizer)
	l.inference = network.Forward(engine.Mode{})

	var err error
	if l.session, err = network.Start(); err != nil {
		return nil, err
	}
	if err := l.session.Assign(l.slots, make([][]float32, len(l.slots))); err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

func (l *learner) addUpdates(pass *engine.Pass, found engine.Gradients, rule optimizer) {
	weights := l.network.Model.TrainedWeights()
	gradients := make([]tfgraph.Value, len(weights))
	for i, weight := range weights {
		gradients[i] = found.Weights[weight]
	}
	g := l.network.Graph.Scope("optimizer")
	rule.shared().clip(g, gradients)
	// A variable that is changed while an op still needs its old value would be copied first.
	g = g.After(g.Group(append(slices.Clone(gradients), l.loss)...))
	var done []tfgraph.Value
	for i, weight := range weights {
		done = append(done, l.addUpdate(g, weight, gradients[i], rule))
	}
	for _, weight := range l.network.Model.Weights() {
		if value, updated := pass.Updates[weight]; updated {
			done = append(done, g.Op("AssignVariableOp", nil, l.network.Variables[weight].Handle, value))
		}
	}
	l.train = g.Group(done...)
}

// addUpdate adds, in Keras' order, a weight's decay, update, constraint and moving average.
func (l *learner) addUpdate(g *tfgraph.Graph, weight *layers.Weight, gradient tfgraph.Value, rule optimizer) tfgraph.Value {
	variable, tuning := l.network.Variables[weight], rule.shared()
	slot := func(name string) tfgraph.Value {
		l.slots = append(l.slots, l.network.Graph.Variable(variable.Handle.OpName()+"/"+name, weight.Shape...))
		return l.slots[len(l.slots)-1].Handle
	}
	current := func() tfgraph.Value {
		return g.Op("ReadVariableOp", tfgraph.Attrs{"dtype": tfgraph.Float}, variable.Handle)
	}
	if tuning.WeightDecay > 0 {
		g = g.After(g.Op("AssignSubVariableOp", nil, variable.Handle, g.Mul(current(), g.Scale(l.rate, tuning.WeightDecay))))
	}
	g = g.After(rule.apply(update{g, variable, gradient, l.rate, l.count, slot}))
	if weight.Constraint != nil {
		g = g.After(g.Op("AssignVariableOp", nil, variable.Handle, weight.Constraint.Apply(g, current())))
	}
	if tuning.UseEMA {
		slot("average")
		average := l.slots[len(l.slots)-1]
		l.averages[weight] = average
		momentum := g.Scale(g.Clip(g.Sub(l.count, g.Scalar(1)), 0, 1), tuning.EMAMomentum) // 0 at the first step
		mixed := g.Add(g.Mul(average.Read, momentum), g.Mul(current(), g.Sub(g.Scalar(1), momentum)))
		g = g.After(g.Op("AssignVariableOp", nil, average.Handle, mixed))
	}
	return g.Group()
}

// lesson is one batch, and the settings of the step that learns from it.
type lesson struct {
	inputs  *tfgraph.Tensor
	targets []float32 // a row for each sample, a column for each class
	rate    float64
	count   int      // the number of the step for this optimizer, from 1
	seed    [2]int64 // for the random layers
}

// step learns from one batch, and returns its loss and the model's output before the update.
func (l *learner) step(batch lesson) (loss float32, output []float32, err error) {
	input, inputErr := l.network.Feed(batch.inputs)
	targets, targetsErr := tfgraph.TensorOf(batch.targets, len(batch.targets)/l.classes, l.classes)
	rate, rateErr := tfgraph.TensorOf([]float32{float32(batch.rate)})
	count, countErr := tfgraph.TensorOf([]float32{float32(batch.count)})
	seed, seedErr := tfgraph.TensorOf(batch.seed[:], 2)
	defer tfgraph.Free(targets, rate, count, seed)
	if err := errors.Join(inputErr, targetsErr, rateErr, countErr, seedErr); err != nil {
		return 0, nil, err
	}
	feeds := []tfgraph.Feed{input, {Input: l.targets, Tensor: targets}, {Input: l.rate, Tensor: rate},
		{Input: l.count, Tensor: count}, {Input: l.seed, Tensor: seed}}
	results, err := l.session.RunFloats(feeds, []tfgraph.Value{l.loss, l.output}, l.train)
	if err != nil {
		return 0, nil, err
	}
	return results[0][0], results[1], nil
}

func (l *learner) predict(batch *tfgraph.Tensor) (engine.Prediction, error) {
	return l.inference.Predict(l.session, batch)
}

// adoptAverages replaces each trained weight with its moving average, where the optimizer keeps one.
func (l *learner) adoptAverages() error {
	var weights, averages []*tfgraph.Variable
	for weight, average := range l.averages {
		weights, averages = append(weights, l.network.Variables[weight]), append(averages, average)
	}
	values, err := l.session.Read(averages)
	if err != nil {
		return err
	}
	return l.session.Assign(weights, values)
}

func (l *learner) close() error { return l.session.Close() }
