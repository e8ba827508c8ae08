package savedmodels

import (
	"errors"
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/fold"
	"github.com/staghorn-ml/staghorn/internal/graph/onnx"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/graph/tflite"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/ends"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// portableFormats are those for other runtimes, by ending. Their files take levels from 0 to 255 and give
// probabilities, and Staghorn does not read them.
var portableFormats = map[string]func(ops.File) ([]byte, error){".onnx": onnx.Encode, ".tflite": tflite.Encode}

func isPortable(path string) bool { return portableFormats[endingOf(path)] != nil }

// The names in a portable file. It has the second output only if the model's own is not the first.
const (
	imagesInput         = "images"
	probabilitiesOutput = "probabilities"
	scoresOutput        = "scores"
	notesKey            = "staghorn"
)

func (d *Description) savePortable(path string, replace bool) error {
	if d.Model == nil {
		return fmt.Errorf("%s can be exported only as a SavedModel: %w", d.opaque.dir, d.opaque.noLayers)
	}
	c, err := d.startForExport()
	if err != nil {
		return err
	}
	file, err := c.portable()
	if err := errors.Join(err, c.Close()); err != nil {
		return err
	}
	content, err := portableFormats[endingOf(path)](file)
	if err != nil {
		return err
	}
	return wholefile.Create(path, replace, wholefile.Bytes(content))
}

// startForExport settles the recipe and what the outputs mean, which can take a trial.
func (d *Description) startForExport() (*Classifier, error) {
	return New(d, Options{Device: "cpu", Threads: 1, StockOps: true})
}

// portable returns the model between its normalizing and its probabilities, with notes that say so.
func (c *Classifier) portable() (ops.File, error) {
	g, err := ends.Normalizing(c.Recipe)
	if err != nil {
		return ops.File{}, err
	}
	lowered := c.Int8.Lower(c.Model)
	input := lowered.Graph.Input()
	input.Op, input.Inputs = ops.Reshape{Shape: input.Shape}, g.Outputs
	g.Values = append(g.Values, lowered.Graph.Values...)

	b := ops.Builder{Graph: g, Layer: probabilitiesOutput}
	scores := b.Reshape(lowered.Graph.Outputs[0], c.Outputs())
	g.Outputs = []*ops.Value{scores}
	if c.kind == logits {
		g.Outputs = []*ops.Value{ends.FromLogits(b, scores, c.Task()), scores}
	} else if !c.outputRange().InUnit() {
		g.Outputs = []*ops.Value{ends.IntoUnit(b, scores, c.Task()), scores}
	}

	notes, err := c.portableNotes()
	return ops.File{Graph: fold.Graph(g, valuesOf(lowered)), Input: imagesInput, Outputs: []string{probabilitiesOutput, scoresOutput}[:len(g.Outputs)],
		Metadata: map[string]string{notesKey: string(notes)}}, err
}

func (c *Classifier) portableNotes() ([]byte, error) {
	described := c.Description
	described.Preprocess, described.outputKind = new(withoutNormalizing(c.Recipe.Preprocess)), probabilities
	described.Compile, described.TrainedOn = nil, nil
	return described.notes()
}

func valuesOf(lowered layers.Lowered) map[*ops.Value][]float32 {
	values := map[*ops.Value][]float32{}
	for weight, value := range lowered.Weights {
		values[value] = weight.Values
	}
	return values
}

// withoutNormalizing returns the recipe of a model that takes levels from 0 to 255.
func withoutNormalizing(p config.Preprocess) config.Preprocess {
	p.PreprocessInput, p.Rescale, p.Mean, p.Std = "", 1, nil, nil
	p.SamplewiseCenter, p.SamplewiseStdNormalization, p.FeaturewiseCenter, p.FeaturewiseStdNormalization = false, false, false, false
	return p
}
