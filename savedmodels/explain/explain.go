// Package explain shows which parts of an image made a classifier choose a class, by Grad-CAM.
//
// Each feature map of one layer is weighted by the mean gradient that the class's logit has in it.
// The positive part of their sum is the heat.
package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"runtime"
	"slices"

	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/engine"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Predicted, as a class, stands for the one that the model finds most probable.
const Predicted = -1

// ErrNoLayers is the error of [New] for a SavedModel that can only be run through its signature.
var ErrNoLayers = errors.New("this SavedModel does not describe its layers, which Grad-CAM needs; use the model's .h5 or .keras file")

// Options say where an [Explainer] looks.
type Options struct {
	// Layer names the layer whose feature maps are weighted. "" means the last such maps that the
	// model computes, before any pooling. Where no layer with weights comes before them, as in a model
	// of Dense layers, each pixel is weighted by its own gradient.
	Layer string
	// Threads limits the threads that compute. 0 means one for each processor.
	Threads int
}

// Explainer explains one classifier's choices. It is safe for concurrent use. It runs its own copy
// of the weights on the classifier's device, so it also works once the classifier is closed.
type Explainer struct {
	// Layer is the name of the layer whose feature maps are weighted.
	Layer string

	classifier *savedmodels.Classifier
	session    *tfgraph.Session
	// dLogits takes the weight of each logit in the score that is explained.
	input, dLogits, output, heat tfgraph.Value
	maps                         layers.Shape
	// turns limits how many images are decoded and explained at once.
	turns chan struct{}
}

// Explanation is the evidence for one class in one image.
type Explanation struct {
	// Result is the class that is explained, with its probability.
	Result savedmodels.Result
	// Overlay is the photo, as far as the model saw it, under the heat: red is the most.
	Overlay image.Image
	Heat    HeatMap
}

// HeatMap has a value for each position of a layer's feature maps, row by row. The largest is 1,
// unless nothing speaks for the class; then all are 0.
type HeatMap struct {
	Height, Width int
	Values        []float32
}

// New starts an Explainer. The caller closes it.
func New(classifier *savedmodels.Classifier, options Options) (*Explainer, error) {
	model := classifier.Model
	if model == nil {
		return nil, ErrNoLayers
	}
	node, err := chooseLayer(model, options.Layer)
	if err != nil {
		return nil, err
	}
	e := &Explainer{Layer: node.Name, classifier: classifier, maps: node.Shape}
	if len(e.maps) != 3 { // an input without a channel axis
		shape := classifier.Recipe.Shape()
		e.maps = shape[:]
	}
	probed, probe := withProbe(model, node)
	network := engine.NewNetwork(probed, engine.Options{Device: classifier.Device, Threads: options.Threads})
	g, pass := network.Graph, network.Forward(engine.Mode{Gradients: true})
	e.input, e.output = network.Input, pass.Output
	e.dLogits = g.Placeholder("d_logits", tfgraph.Float, 1, classifier.Outputs())
	gradients := pass.Backward(g.Reshape(e.dLogits, model.Output().Shape.Batched()...))
	importance := g.Reshape(gradients.Weights[probe.offset], e.maps...)
	if isLearned(model, node) {
		importance = g.Op("Mean", nil, importance, g.Ints(0, 1))
	}
	e.heat = g.Op("Relu", nil, g.Sum(g.Mul(g.Reshape(probe.seen, e.maps...), importance), 2))
	if e.session, err = network.Start(); err != nil {
		return nil, err
	}
	e.turns = make(chan struct{}, cmp.Or(options.Threads, runtime.GOMAXPROCS(0)))
	return e, nil
}

// Close waits for the explanations in progress and frees the model. Later ones return an error.
func (e *Explainer) Close() error { return e.session.Close() }

// Explain returns the evidence in an image file's bytes for a class, given by its index or as
// [Predicted]. A bad file gives the errors of [preprocessing.Decode]. The context ends a wait for a
// turn, and stops the work before the model runs.
func (e *Explainer) Explain(ctx context.Context, file []byte, class int) (*Explanation, error) {
	if classes := max(2, e.classifier.Outputs()); class < Predicted || class >= classes {
		return nil, fmt.Errorf("the class must be 0 to %d, got %d", classes-1, class)
	}
	select {
	case e.turns <- struct{}{}:
		defer func() { <-e.turns }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	batch, err := tfgraph.NewTensor[float32](append([]int{1}, e.classifier.Model.Input().Shape...)...)
	if err != nil {
		return nil, err
	}
	defer batch.Free()
	photo, err := e.prepare(batch.Floats(), file)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	input := tfgraph.Feed{Input: e.input, Tensor: batch}
	result, err := e.result(input, class)
	if err != nil {
		return nil, err
	}
	heat, err := e.heatMap(input, result.Index)
	if err != nil {
		return nil, err
	}
	return &Explanation{Result: result, Overlay: overlay(photo, heat), Heat: heat}, nil
}

// prepare fills the model's input, and returns the photo to draw on.
func (e *Explainer) prepare(input []float32, file []byte) (*preprocessing.Pixels, error) {
	recipe := e.classifier.Recipe
	var prepared, photo *preprocessing.Pixels
	var prepareErr, photoErr error
	_, err := preprocessing.WithDecoded(file, func(decoded *preprocessing.Pixels) {
		prepared, prepareErr = recipe.Prepare(decoded)
		photo, photoErr = backdrop(decoded, recipe)
	})
	if err := cmp.Or(err, prepareErr, photoErr); err != nil {
		return nil, err
	}
	recipe.Normalize(input, prepared)
	return photo, nil
}

func (e *Explainer) result(input tfgraph.Feed, class int) (savedmodels.Result, error) {
	fetched, err := e.session.RunFloats([]tfgraph.Feed{input}, []tfgraph.Value{e.output})
	if err != nil {
		return savedmodels.Result{}, err
	}
	ranked := e.classifier.Top(fetched[0], math.MaxInt)
	if slices.ContainsFunc(ranked, func(r savedmodels.Result) bool { return math.IsNaN(r.Confidence) }) {
		return savedmodels.Result{}, errors.New("the model's scores are not numbers; its weights are damaged, or its training diverged")
	}
	return ranked[slices.IndexFunc(ranked, func(r savedmodels.Result) bool { return class == Predicted || r.Index == class })], nil
}

func (e *Explainer) heatMap(input tfgraph.Feed, class int) (HeatMap, error) {
	weights := make([]float32, e.classifier.Outputs())
	if len(weights) == 1 {
		weights[0] = float32(2*class - 1) // a single logit speaks for the second class
	} else {
		weights[class] = 1
	}
	dLogits, err := tfgraph.TensorOf(weights, 1, len(weights))
	if err != nil {
		return HeatMap{}, err
	}
	defer dLogits.Free()
	fetched, err := e.session.RunFloats([]tfgraph.Feed{input, {Input: e.dLogits, Tensor: dLogits}}, []tfgraph.Value{e.heat})
	if err != nil {
		return HeatMap{}, err
	}
	values := fetched[0]
	if most := slices.Max(values); most > 0 {
		for i := range values {
			values[i] /= most
		}
	}
	return HeatMap{Height: e.maps[0], Width: e.maps[1], Values: values}, nil
}
