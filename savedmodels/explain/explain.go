// Package explain shows which parts of an image made a classifier choose a class.
//
// A model's head is all that follows its last feature maps. It may read maps of several depths. The
// margin by which a class's logit beats a rival's is shared among the positions of those maps, and a
// position is as hot as its smallest share against the strongest rivals. A transformer's maps are
// its patch tokens, and what a class token gathers is traced to them through the last attention before
// it. A label of a multi-label model has no rivals: its margin is that over its threshold. At a layer
// that the caller names, the method is Grad-CAM instead.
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
	"strings"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Predicted, as a class, stands for the one that the model finds most probable.
const Predicted = -1

// rivals is the number of other classes that a class is compared with.
const rivals = 3

var errNoLayers = errors.New("this SavedModel does not describe its layers, which a heat map needs; use the model's .h5 or .keras file")

// Options say where an [Explainer] looks.
type Options struct {
	// Layer names a layer with feature maps, for Grad-CAM there. "" means all the maps that the
	// model's head reads, which in a model of Dense layers are the pixels.
	Layer string
	// Threads limits the threads that compute. 0 means one for each processor.
	Threads int
}

// Explainer explains one classifier's choices. It is safe for concurrent use. It runs its own copy
// of the weights with the classifier's device and ops, so it also works once the classifier is closed.
type Explainer struct {
	// Layer is the name of the layer whose feature maps are read, or several names joined by ", ".
	Layer string

	classifier *savedmodels.Classifier
	gradCAM    bool
	network    *network.Network
	session    *tf.Session
	pass       *network.Pass
	maps       []featureMaps // without their values
	gradients  []tf.Value    // for each of the maps
	// logitWeights takes the weight of each logit in the score whose gradients are computed.
	logitWeights tf.Value
	// slots limits how many images are decoded and explained at once.
	slots chan struct{}
}

// Explanation is the evidence for one class in one image.
type Explanation struct {
	// Result is the class that is explained, with its probability, and all Labels that the image is given.
	Result savedmodels.Result
	// Overlay is the photo, as far as the model saw it, under the heat: red is the most.
	Overlay image.Image
	Heat    HeatMap
}

// New starts an Explainer. The classifier must have a Model. The caller closes the Explainer.
func New(classifier *savedmodels.Classifier, options Options) (*Explainer, error) {
	if classifier == nil || classifier.Model == nil {
		return nil, errNoLayers
	}
	model, probes := probeHead(classifier.Model)
	var err error
	if options.Layer != "" {
		if model, probes, err = probeLayer(classifier.Model, options.Layer); err != nil {
			return nil, err
		}
	}
	var watched []*layers.Node
	for _, probe := range probes {
		watched = append(watched, probe.node)
	}
	e := &Explainer{classifier: classifier, gradCAM: options.Layer != ""}
	e.network = network.New(model, network.Options{Device: classifier.Device, StockOps: classifier.StockOps, Threads: options.Threads})
	g := e.network.Graph
	e.pass = e.network.Forward(network.Mode{Watch: watched})
	e.logitWeights = g.Placeholder("logit_weights", tf.Float, 1, classifier.Outputs())
	gradients := e.pass.Backward(g.Reshape(e.logitWeights, model.Output().Shape.Batched()...)).Watched
	var names []string
	for i, probe := range probes {
		if !probe.mapped {
			continue
		}
		maps := featureMaps{grid: probe.grid, channels: probe.node.Shape[len(probe.node.Shape)-1], watched: i}
		if image := classifier.Recipe.Shape(); probe.grid == (grid{}) {
			maps.height, maps.width, maps.channels = image[0], image[1], image[2]
		}
		name, _, _ := strings.Cut(probe.node.Name, "/")
		e.maps, e.gradients, names = append(e.maps, maps), append(e.gradients, gradients[i]), append(names, name)
	}
	if e.session, err = e.network.Start(); err != nil {
		return nil, err
	}
	e.Layer = strings.Join(names, ", ")
	e.slots = make(chan struct{}, cmp.Or(options.Threads, runtime.GOMAXPROCS(0)))
	return e, nil
}

// Close waits for the explanations in progress and frees the model. Later ones return an error.
func (e *Explainer) Close() error { return e.session.Close() }

// Explain returns the evidence in an image file's bytes for a class, given by its index or as
// [Predicted]. A bad file gives the errors of [preprocessing.Decode]. The context ends a wait for a
// free thread, and stops the work before the model runs.
func (e *Explainer) Explain(ctx context.Context, file []byte, class int) (*Explanation, error) {
	if classes := e.classifier.Task().Classes(); class < Predicted || class >= classes {
		return nil, fmt.Errorf("the class must be 0 to %d, got %d", classes-1, class)
	}
	select {
	case e.slots <- struct{}{}:
		defer func() { <-e.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	batch, err := tf.NewTensor[float32](append([]int{1}, e.classifier.Model.Input().Shape...)...)
	if err != nil {
		return nil, err
	}
	defer batch.Free()
	photo, err := e.prepare(ctx, batch.Floats(), file)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	result, heat, err := e.run(batch, class)
	if err != nil {
		return nil, err
	}
	return &Explanation{Result: result, Overlay: overlay(photo, heat), Heat: heat}, nil
}

// prepare fills the model's input, and returns the photo to draw on.
func (e *Explainer) prepare(ctx context.Context, input []float32, file []byte) (*preprocessing.Pixels, error) {
	recipe := e.classifier.Recipe
	var prepared, photo *preprocessing.Pixels
	var prepareErr, photoErr error
	_, err := recipe.WithDecoded(ctx, file, func(decoded *preprocessing.Pixels) {
		prepared, prepareErr = recipe.Prepare(decoded)
		photo, photoErr = backdrop(decoded, recipe)
	})
	if err := cmp.Or(err, prepareErr, photoErr); err != nil {
		return nil, err
	}
	recipe.Normalize(input, prepared)
	return photo, nil
}

// run computes the feature maps once. They are fed back for each gradient, so only the layers after
// them run again.
func (e *Explainer) run(batch *tf.Tensor, class int) (result savedmodels.Result, heat HeatMap, err error) {
	feeds := []tf.Feed{{Input: e.network.Input, Tensor: batch}}
	fetched, err := e.session.Run(feeds, append([]tf.Value{e.pass.Output, e.pass.Logits}, e.pass.Watched...))
	if err != nil {
		return result, heat, err
	}
	defer tf.Free(fetched...)
	output, logits := slices.Clone(fetched[0].Floats()), fetched[1].Floats()
	if err := task.CheckOutputs(output); err != nil {
		return result, heat, err
	}
	maps := slices.Clone(e.maps)
	for i, watched := range fetched[2:] {
		feeds = append(feeds, tf.Feed{Input: e.pass.Watched[i], Tensor: watched})
	}
	for i, m := range maps {
		maps[i].values = m.onGrid(fetched[2+m.watched].Floats())
	}
	ranked := e.classifier.Top(output, math.MaxInt)
	rank := slices.IndexFunc(ranked, func(r savedmodels.Result) bool { return class == Predicted || r.Index == class })
	result = ranked[rank]
	result.Labels = e.classifier.Result(output).Labels
	others := slices.Delete(ranked, rank, rank+1)
	own := e.classifier.Task().Evidence(result.Index)
	if e.gradCAM || !e.classifier.Task().Exclusive() {
		if err := e.setGradients(maps, feeds, own); err != nil {
			return result, heat, err
		}
		if e.gradCAM {
			return result, gradCAM(maps[0]).positivePart(), nil
		}
		margin := float64(logits[result.Index]) - task.Logit(e.classifier.Thresholds[result.Index])
		return result, shareMargin(margin, maps).positivePart(), nil
	}
	for i, rival := range others[:min(rivals, len(others))] {
		weights, margin := e.classifier.Task().Evidence(rival.Index), 0.0
		for j := range weights {
			weights[j] = own[j] - weights[j]
			margin += float64(weights[j] * logits[j])
		}
		if err := e.setGradients(maps, feeds, weights); err != nil {
			return result, heat, err
		}
		if shares := shareMargin(margin, maps); i == 0 {
			heat = shares
		} else if both := heat.minimum(shares); slices.Max(both.Values) > 0 { // a weaker rival never empties the map
			heat = both
		}
	}
	return result, heat.positivePart(), nil
}

// setGradients gives the maps the gradients of a weighted sum of the logits.
func (e *Explainer) setGradients(maps []featureMaps, feeds []tf.Feed, weights []float32) error {
	tensor, err := tf.TensorOf(weights, 1, len(weights))
	if err != nil {
		return err
	}
	defer tensor.Free()
	gradients, err := e.session.RunFloats(append(feeds, tf.Feed{Input: e.logitWeights, Tensor: tensor}), e.gradients)
	for i, gradient := range gradients {
		maps[i].gradient = maps[i].onGrid(gradient)
	}
	return err
}
