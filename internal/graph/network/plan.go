package network

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/fastpath"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tfbuild"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// plan is a model's op graph for one mode, and the steps that compute it.
type plan struct {
	layers.Lowered
	flow  ops.Flow
	steps []tfbuild.Step
}

// newPlan uses the fast path unless team is nil.
func newPlan(model *layers.Model, mode Mode, team *kernels.Team) plan {
	p := plan{Lowered: model.Lower(mode.Training, mode.Watch...)}
	if mode.int8 != nil {
		if p.Lowered = mode.int8.Lower(model); team != nil {
			fastpath.JoinRoundings(p.Graph)
		}
	}
	if (mode.constant || mode.Gradients) && team != nil {
		p.Graph.NarrowTokens()
	}
	var sources []*ops.Value
	if mode.trace != nil {
		sources = mode.trace(p.Lowered)
	}
	for _, node := range mode.Watch {
		sources = append(sources, p.Nodes[node])
	}
	if mode.Gradients {
		for _, weight := range model.TrainedWeights() {
			sources = append(sources, p.Weights[weight])
		}
	}
	if p.flow = p.Graph.FlowTo(sources...); team != nil {
		p.steps = fastpath.Steps(p.Graph, p.flow, fastpath.Runner{Team: team, Constant: mode.constant})
	} else {
		p.steps = tfbuild.Steps(p.Graph)
	}
	return p
}

// spentWeights returns the weights that no run reads once the steps are loaded.
func (p plan) spentWeights() (spent []*layers.Weight) {
	read := map[*ops.Value]bool{}
	for _, step := range slices.Backward(p.steps) {
		if !step.Loaded && (step.Output().Batched() || read[step.Output()]) {
			for _, op := range step.Ops {
				for _, input := range op.Inputs {
					read[input] = true
				}
			}
		}
	}
	for weight, value := range p.Weights {
		if !read[value] && weight.Regularizer == nil {
			spent = append(spent, weight)
		}
	}
	return spent
}

// hasHeavyStockOps reports whether stock ops compute a product, a convolution or a LayerNorm, which
// are what TensorFlow's optimizer fuses. Without any, it would only delay the first run.
func (p plan) hasHeavyStockOps() bool {
	return slices.ContainsFunc(p.steps, func(step tfbuild.Step) bool {
		switch step.Output().Op.(type) {
		case ops.Product, ops.Convolution, ops.DepthwiseConvolution, ops.LayerNorm:
			return step.Stock
		}
		return false
	})
}

// Activations returns how many values a forward pass computes and stores for one image: in all, and in
// its largest tensor. What the fast path fuses away does not count.
func Activations(model *layers.Model, options Options, training bool) (all, largest int) {
	for _, step := range newPlan(model, Mode{Training: training, Gradients: training}, options.newTeam()).steps {
		output := step.Output()
		_, sharesMemory := output.Op.(ops.Reshape)
		// A scale for each channel is followed by a sum, which overwrites it.
		sharesMemory = sharesMemory || step.Stock && output.Op == ops.Multiply && len(output.Inputs[1].Shape) == 1
		if output.Batched() && !sharesMemory {
			if all, largest = all+output.Size(), max(largest, output.Size()); step.Stock {
				all += output.Size() * tfbuild.Temporaries(output)
			}
		}
		if attention, is := output.Op.(ops.Attention); is && step.Stock {
			largest = max(largest, attention.Scores(output.Inputs[0], output.Inputs[1]).Size())
		}
	}
	return all, largest
}
