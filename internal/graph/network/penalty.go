package network

import (
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// penalty returns what all regularizers add to the loss.
func (p *Pass) penalty() tf.Value {
	model, g := p.network.Model, p.built.Graph.Scope("penalty")
	terms := tf.Values{g.Scalar(0)}
	for _, weight := range model.TrainedWeights() {
		if weight.Regularizer != nil {
			terms = append(terms, penaltyOf(g, weight.Regularizer, p.network.Variables[weight].Read))
		}
	}
	for _, node := range model.Nodes {
		if node.ActivityRegularizer != nil {
			terms = append(terms, p.perSample(penaltyOf(g, node.ActivityRegularizer, p.built.Values[p.plan.Nodes[node]])))
		}
	}
	return g.Op("AddN", nil, terms)
}

func penaltyOf(g *tf.Graph, r *layers.Regularizer, x tf.Value) tf.Value {
	penalty := g.Scale(g.Op("L2Loss", nil, x), 2*r.L2)
	if r.L1 != 0 {
		penalty = g.Add(penalty, g.Scale(g.Total(g.Op("Abs", nil, x)), r.L1))
	}
	return penalty
}

func penaltyGradient(g *tf.Graph, r *layers.Regularizer, x tf.Value) tf.Value {
	gradient := g.Scale(x, 2*r.L2)
	if r.L1 != 0 {
		gradient = g.Add(gradient, g.Scale(g.Op("Sign", nil, x), r.L1))
	}
	return gradient
}

func (p *Pass) perSample(x tf.Value) tf.Value {
	g := p.built.Graph
	return g.Div(x, g.Cast(g.BatchSize(p.network.Input), tf.Float))
}

func (p *Pass) portionOf(x tf.Value) tf.Value {
	if !p.mode.Portion.Valid() {
		return x
	}
	return p.built.Graph.Mul(x, p.mode.Portion)
}
