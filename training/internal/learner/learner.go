// Package learner holds the losses, the optimizers and their schedules, and the session in which a
// model learns from one batch at a time.
package learner

import (
	"errors"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training/cluster"
)

// Objective is what a learner minimizes, and how.
type Objective struct {
	Task         task.Task
	Loss         *Loss
	Optimizer    Optimizer
	ClassWeights []float32      // of a class's images or, with several labels, of that label in them; nil: all 1
	Ranks        *cluster.Group // among which each batch is divided
}

// Learner is a session that trains a model one batch at a time. The weights stay inside it.
type Learner struct {
	network  *network.Network
	session  *tf.Session
	classes  int
	ranks    *cluster.Group
	exchange exchange // unused without ranks

	targets, rate, count, seed tf.Value   // fed at each step
	learning, assessing        []tf.Value // the loss and the probabilities, in training and in inference
	train                      tf.Value
	slots                      []*tf.Variable // the optimizer's state
	scratch                    []*tf.Variable // what its ops need, but never read before they write
	averages                   map[*layers.Weight]*tf.Variable
}

// New starts the session, with the model's weights in it. The caller closes it.
func New(model *layers.Model, goal Objective, options network.Options) (*Learner, error) {
	net := network.New(model, options)
	g := net.Graph
	l := &Learner{network: net, classes: goal.Task.Classes(), ranks: goal.Ranks, averages: map[*layers.Weight]*tf.Variable{}}
	l.targets = g.Placeholder("targets", tf.Float, -1, l.classes)
	l.rate, l.count = g.Placeholder("rate", tf.Float), g.Placeholder("count", tf.Float)
	l.seed = g.Placeholder("seed", tf.Int64, 2)
	if l.ranks != nil {
		l.exchange.portion = g.Placeholder("portion", tf.Float)
	}

	pass := net.Forward(network.Mode{Training: true, Gradients: true, Seed: l.seed, Portion: l.exchange.portion})
	var positiveWeights []float32
	if !goal.Task.Exclusive() {
		positiveWeights = goal.ClassWeights
	}
	perSample, dLogits := goal.Loss.build(g, pass.Logits, l.targets, goal.Task, positiveWeights)
	share := g.Op("Reciprocal", nil, g.Cast(g.BatchSize(l.targets), tf.Float))
	if goal.ClassWeights != nil && goal.Task.Exclusive() {
		share = g.Mul(share, g.Sum(g.Mul(l.targets, tf.Const(g, goal.ClassWeights, l.classes)), 1))
	}
	l.learning = []tf.Value{g.Add(g.Total(g.Mul(perSample, share)), pass.Penalty), l.probabilities(pass, goal.Task)}
	if l.ranks != nil {
		share = g.Mul(share, l.exchange.portion)
	}
	l.addUpdates(pass, pass.Backward(g.Mul(dLogits, g.Reshape(share, -1, 1))), goal.Optimizer)

	pass = net.Forward(network.Mode{})
	perSample, _ = goal.Loss.build(g, pass.Logits, l.targets, goal.Task, nil)
	l.assessing = []tf.Value{g.Add(g.Op("Mean", nil, perSample, g.Ints(0)), pass.Penalty), l.probabilities(pass, goal.Task)}

	var err error
	if l.session, err = net.Start(); err != nil {
		return nil, err
	}
	zeroed := slices.Concat(l.slots, l.scratch)
	if err := l.session.Assign(zeroed, make([][]float32, len(zeroed))); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// probabilities returns the model's output, after the softmax or sigmoid that it may lack.
func (l *Learner) probabilities(pass *network.Pass, kind task.Task) tf.Value {
	if l.network.Model.FinalActivation() != layers.ActivationLinear {
		return pass.Output
	}
	return l.network.Graph.Op(map[string]string{"sigmoid": "Sigmoid", "softmax": "Softmax"}[kind.Activation()], nil, pass.Output)
}

func (l *Learner) addUpdates(pass *network.Pass, found network.Gradients, rule Optimizer) {
	if l.ranks != nil {
		l.exchange.cut(l.network, pass, found)
	}
	weights := l.network.Model.TrainedWeights()
	gradients := make([]tf.Value, len(weights))
	for i, weight := range weights {
		gradients[i] = found.Weights[weight]
	}
	g := l.network.Graph.Scope("optimizer")
	rule.Shared().clip(g, gradients)
	if l.ranks == nil {
		// A variable that is changed while an op still needs its old value would be copied first.
		g = g.After(g.Group(slices.Concat(gradients, l.learning)...))
	}
	var done []tf.Value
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
func (l *Learner) addUpdate(g *tf.Graph, weight *layers.Weight, gradient tf.Value, rule Optimizer) tf.Value {
	variable, tuning := l.network.Variables[weight], rule.Shared()
	adder := func(list *[]*tf.Variable) func(string) tf.Value {
		return func(name string) tf.Value {
			*list = append(*list, l.network.Graph.Variable(variable.Handle.OpName()+"/"+name, weight.Shape...))
			return (*list)[len(*list)-1].Handle
		}
	}
	slot := adder(&l.slots)
	current := func() tf.Value {
		return g.Op("ReadVariableOp", tf.Attrs{"dtype": tf.Float}, variable.Handle)
	}
	if decay := rule.weightDecay(variable); decay > 0 {
		g = g.After(g.Op("AssignSubVariableOp", nil, variable.Handle, g.Mul(current(), g.Scale(l.rate, decay))))
	}
	g = g.After(rule.apply(update{g, l.network, variable, gradient, l.rate, l.count, slot, adder(&l.scratch)}))
	if weight.Constraint != nil {
		g = g.After(g.Op("AssignVariableOp", nil, variable.Handle, network.Constrain(g, weight, current())))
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

// Batch is one batch, and the settings of the step that learns from it.
type Batch struct {
	Inputs  *tf.Tensor
	Targets []float32 // a row for each sample, a column for each class
	Whole   int       // the batch's samples on all ranks together
	Rate    float64
	Count   int      // the number of the step for this optimizer, from 1
	Seed    [2]int64 // for the random layers
}

// Step learns from one batch, and returns its loss and the probabilities before the update.
func (l *Learner) Step(batch Batch) (loss float32, probabilities []float32, err error) {
	rate, rateErr := tf.TensorOf([]float32{float32(batch.Rate)})
	count, countErr := tf.TensorOf([]float32{float32(batch.Count)})
	seed, seedErr := tf.TensorOf(batch.Seed[:], 2)
	defer tf.Free(rate, count, seed)
	if err := errors.Join(rateErr, countErr, seedErr); err != nil {
		return 0, nil, err
	}
	settings := []tf.Feed{{Input: l.rate, Tensor: rate}, {Input: l.count, Tensor: count}, {Input: l.seed, Tensor: seed}}
	if l.ranks != nil {
		return l.stepTogether(batch, settings)
	}
	loss, probabilities, _, err = l.run(batch, settings, l.learning, l.train)
	return loss, probabilities, err
}

// Assess is Step in inference: it changes nothing, and weighs all classes alike.
func (l *Learner) Assess(batch Batch) (loss float32, probabilities []float32, err error) {
	loss, probabilities, _, err = l.run(batch, nil, l.assessing)
	return loss, probabilities, err
}

// run takes fetches that begin with the loss and the probabilities. The caller frees the rest.
func (l *Learner) run(batch Batch, feeds []tf.Feed, fetches []tf.Value, ops ...tf.Value) (float32, []float32, []*tf.Tensor, error) {
	input, inputErr := l.network.Feed(batch.Inputs)
	targets, targetsErr := tf.TensorOf(batch.Targets, len(batch.Targets)/l.classes, l.classes)
	defer targets.Free()
	if err := errors.Join(inputErr, targetsErr); err != nil {
		return 0, nil, nil, err
	}
	results, err := l.session.Run(append(feeds, input, tf.Feed{Input: l.targets, Tensor: targets}), fetches, ops...)
	if err != nil {
		return 0, nil, nil, err
	}
	defer tf.Free(results[:2]...)
	return results[0].Floats()[0], slices.Clone(results[1].Floats()), results[2:], nil
}

// AdoptAverages replaces each trained weight with its moving average, where the optimizer keeps one.
func (l *Learner) AdoptAverages() error {
	var weights, averages []*tf.Variable
	for weight, average := range l.averages {
		weights, averages = append(weights, l.network.Variables[weight]), append(averages, average)
	}
	values, err := l.session.Read(averages)
	if err != nil {
		return err
	}
	return l.session.Assign(weights, values)
}

// Close frees the session.
func (l *Learner) Close() error { return l.session.Close() }
