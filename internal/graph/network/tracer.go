package network

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/quantized"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Tracer shows what each product and convolution of a model takes, and how much its result matters.
type Tracer struct {
	Sites []quantized.Site

	pass              *Pass
	session           *tf.Session
	dLogits           tf.Value
	inputs, gradients []tf.Value
}

// NewTracer starts a session with a copy of the model's weights. The caller closes it.
func NewTracer(model *layers.Model, options Options) (*Tracer, error) {
	t, net := &Tracer{}, New(model, options)
	t.pass = net.Forward(Mode{trace: func(l layers.Lowered) (sources []*ops.Value) {
		t.Sites = quantized.Sites(l)
		for _, site := range t.Sites {
			sources, l.Graph.Outputs = append(sources, site.Value), append(l.Graph.Outputs, site.Inputs[0], site.Value)
		}
		return sources
	}})
	built := &t.pass.built
	t.dLogits = net.Graph.Placeholder("logits_gradient", tf.Float, t.pass.plan.Logits.Shape...)
	built.AddGradient(t.pass.plan.Logits, t.dLogits)
	built.Backward()
	for _, site := range t.Sites { // a session cannot fetch what it is fed
		t.inputs = append(t.inputs, built.Graph.Op("Identity", nil, built.Values[site.Inputs[0]]))
		t.gradients = append(t.gradients, built.Graph.Op("Identity", nil, built.Gradient(site.Value)))
	}
	var err error
	t.session, err = net.Start()
	return t, err
}

// Inputs returns the input of each site for a batch, and last the logits. The caller frees them.
func (t *Tracer) Inputs(batch *tf.Tensor) ([]*tf.Tensor, error) {
	feed, err := t.pass.network.Feed(batch)
	if err != nil {
		return nil, err
	}
	return t.session.Run([]tf.Feed{feed}, append(slices.Clip(t.inputs), t.pass.Logits))
}

// Gradients returns the gradient at the result of each site, given that at the logits. The caller frees them.
func (t *Tracer) Gradients(batch, dLogits *tf.Tensor) ([]*tf.Tensor, error) {
	feed, err := t.pass.network.Feed(batch)
	if err != nil {
		return nil, err
	}
	return t.session.Run([]tf.Feed{feed, {Input: t.dLogits, Tensor: dLogits}}, t.gradients)
}

// Close frees the session.
func (t *Tracer) Close() error { return (&Predictor{pass: t.pass, session: t.session}).Close() }
