// Package training checks a whole config, trains its model, and writes the run folder.
package training

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/builder"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training/cluster"
	"github.com/staghorn-ml/staghorn/training/internal/learner"
)

// job is a config that has passed every check that needs no image.
type job struct {
	built     *builder.Built
	model     *layers.Model
	cfg       *builder.Resolved
	stated    config.Model
	ranks     *cluster.Group
	device    tf.Device
	listing   *dataset.Listing
	augmenter *preprocessing.Augmenter
	task      task.Task
	loss      *learner.Loss
	metrics   []metric
	stages    []stage
	probe     *probePlan // nil unless the first stage is fit.linear_probe
	// changing lists the weights of the layers that train in any stage.
	changing []*layers.Weight
}

// resolve checks a stated config, which it leaves as it is, and settles all that its run uses.
func resolve(ctx context.Context, stated *config.Config, options Options) (*job, error) {
	j := &job{ranks: options.Ranks}
	for _, check := range []func() error{
		ctx.Err,
		func() error { return j.build(ctx, stated) },
		func() error { return j.chooseDevice(cmp.Or(options.Device, stated.Device)) },
		j.checkRanks,
		j.checkOutputShape,
		func() error { return j.list(ctx, options) },
		j.chooseTask,
		func() error {
			if options.Resume || j.cfg.Data.Fold > 0 { // a run that was begun goes on as it was
				return nil
			}
			return cmp.Or(j.built.CheckScaling(), j.checkLogits())
		},
		j.checkWhitening,
		j.chooseLoss,
		func() (err error) { j.metrics, err = newMetrics(j.cfg.Compile.Metrics, j.task); return err },
		j.planStages,
		j.planProbe,
		j.checkJudgedStage,
		j.checkClasses,
		j.resolveCallbacks,
		func() error {
			return j.checkMemory(network.Options{Device: j.device, Threads: options.Threads, StockOps: options.StockOps})
		},
		func() error { _, err := j.classWeights(nil, 0); return err },
	} {
		if err := check(); err != nil {
			return nil, stated.Locate(err)
		}
	}
	for _, warning := range j.built.Warnings {
		options.notify("Warning: %s", warning)
	}
	return j, nil
}

func (j *job) build(ctx context.Context, stated *config.Config) (err error) {
	if j.built, err = savedmodels.Build(ctx, stated); err != nil {
		return err
	}
	j.model, j.cfg, j.stated = j.built.Model, j.built.Config, stated.Model
	j.augmenter, err = preprocessing.NewAugmenter(j.cfg.Augment, j.cfg.Seed)
	return err
}

func (j *job) chooseDevice(wanted config.Device) (err error) {
	turn, _ := j.ranks.Local()
	if j.device, err = tf.ChooseDevice(wanted, turn); err != nil {
		return schema.Errorf("device", "%w", err)
	}
	return nil
}

// outputError reports a mistake at the model's last layer.
func (j *job) outputError(format string, args ...any) error {
	last := j.model.Output()
	if last.Line == 0 {
		return schema.Errorf("model", format, args...)
	}
	return config.Spec{Name: last.Class, Line: last.Line}.Errorf(format, args...)
}

func (j *job) checkOutputShape() error {
	if shape := j.model.Output().Shape; len(shape) != 1 {
		return j.outputError("the output must have shape (None, classes), got %v; put Flatten or GlobalAveragePooling2D before the last Dense", shape)
	}
	return nil
}

// chooseTask ties the data's labels to the model's outputs.
func (j *job) chooseTask() error {
	outputs := j.model.Output().Shape.Size()
	if j.task = task.ForOutputs(outputs); !j.listing.Labels().Exclusive() {
		j.task, j.cfg.Data.ClassMode = task.ForThresholds(task.DefaultThresholds(outputs)), config.MultiLabel
	}
	if err := j.task.CheckActivation(string(j.model.FinalActivation())); err != nil {
		return j.outputError("%w", err)
	}
	return nil
}

// checkLogits refuses outputs that the loss would take for logits, and that cannot be.
func (j *job) checkLogits() error {
	span, signDecides := j.model.OutputRange(), j.task.Activation() == "sigmoid"
	if j.model.FinalActivation() == layers.ActivationLinear && (span.InUnit() || span.Low >= 0 && signDecides) {
		return j.outputError("the outputs would be trained as logits, but they cannot be negative; end the model in a sigmoid, a softmax or a linear layer")
	}
	return nil
}

func (j *job) chooseLoss() (err error) {
	activation := j.model.FinalActivation()
	j.loss = &learner.Loss{Class: j.task.DefaultLoss()}
	if stated := j.cfg.Compile.Loss; stated != nil {
		if j.loss, _, err = learner.Losses.Build(*stated); err != nil {
			return err
		}
		if err := j.task.CheckLoss(j.loss.Class); err != nil {
			return stated.Errorf("%w", err)
		}
		if activation == layers.ActivationLinear && !j.loss.FromLogits {
			return stated.Errorf("takes probabilities, but the model ends in no softmax or sigmoid; " +
				"give the last layer that activation, or write this loss with {from_logits: true}")
		}
	}
	j.loss.FromLogits = activation == layers.ActivationLinear
	resolved, err := schema.SpecOf(j.loss.Class, j.loss)
	j.cfg.Compile.Loss = &resolved
	return err
}

func (j *job) list(ctx context.Context, options Options) (err error) {
	list := dataset.List
	if options.followsFirstRelease(j.cfg.Name) {
		list = dataset.ListAsStated
	}
	if j.listing, err = list(ctx, j.cfg.Data); err != nil {
		return err
	}
	if j.cfg.Data = j.listing.Data; j.cfg.Data.Fold == 0 {
		for _, line := range j.listing.Layout {
			options.notify("%s", line)
		}
	}
	found := j.listing.Classes
	if j.built.Classes != nil && !slices.Equal(j.built.Classes, found) {
		if j.cfg.Data.Classes != nil || !slices.Equal(slices.Sorted(slices.Values(j.built.Classes)), slices.Sorted(slices.Values(found))) {
			return schema.Errorf("model.from", "its outputs are the classes %q, and the data has %q; "+
				"for other classes, cut it with model.cut_at and add a new last layer", j.built.Classes, found)
		}
		j.cfg.Data.Classes = j.built.Classes
		if j.listing, err = list(ctx, j.cfg.Data); err != nil {
			return err
		}
	}
	j.cfg.Data.Classes = j.listing.Classes
	return nil
}

func (j *job) checkClasses() error {
	classes := j.listing.Classes
	if len(classes) < 2 {
		return schema.Errorf("data.train", "needs at least two classes, got %q", classes)
	}
	if len(classes) != j.task.Classes() {
		activation := layers.ActivationSoftmax
		if !j.task.Exclusive() {
			activation = layers.ActivationSigmoid
		}
		return j.outputError("the model has %d outputs, but the data has %d classes; end it with Dense: {units: %[2]d, activation: %s}",
			j.task.Outputs(), len(classes), activation)
	}
	mode, wanted := j.cfg.Data.ClassMode, j.task.ClassMode(j.loss.Class)
	if mode != "" && mode != wanted && (len(classes) > 2 || mode == "categorical" || wanted == "categorical") {
		return schema.Errorf("data.class_mode", "must be %s for this loss and output, got %s; it can be left out", wanted, mode)
	}
	return nil
}

// classWeights returns each class's weight in the loss, given how many of all training images each has; nil for
// none. Without counts it returns the weights that are stated by class.
func (j *job) classWeights(counts []int, all int) ([]float32, error) {
	stated, classes := j.cfg.Fit.ClassWeight, j.listing.Classes
	if !stated.Balanced && len(stated.ByClass) == 0 {
		return nil, nil
	}
	weights := slices.Repeat([]float32{1}, len(classes))
	if stated.Balanced {
		var images, present float64
		for _, count := range counts {
			images, present = images+float64(count), present+float64(min(count, 1))
		}
		for class, count := range counts {
			if weights[class] = float32(images / (present * float64(max(count, 1)))); !j.task.Exclusive() {
				weights[class] = float32(max(all-count, 1)) / float32(max(count, 1)) // as much as the images without the label
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(stated.ByClass)) {
		class := slices.Index(classes, key)
		if index, err := strconv.Atoi(key); class < 0 && err == nil && index >= 0 && index < len(classes) {
			class = index
		} else if class < 0 {
			name, err := schema.Choose("class", key, classes)
			if err != nil {
				return nil, schema.Errorf("fit.class_weight", "%w", err)
			}
			class = slices.Index(classes, name)
		}
		if weights[class] = float32(stated.ByClass[key]); weights[class] < 0 {
			return nil, schema.Errorf("fit.class_weight", "the weight of %s must be at least 0, got %v", key, weights[class])
		}
	}
	return weights, nil
}
