package training

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/builder"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

const weightsGroup, slotsGroup, keptGroup = "weights", "slots", "kept "

type checkpoint = runfolder.Checkpoint[position]

const modelPart = "the model"

// identity holds a digest of each part of a run that must not change when it is resumed.
type identity map[string][sha256.Size]byte

// differences names the parts of id that other does not have alike.
func (id identity) differences(other identity) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(id)), func(name string) bool { return id[name] == other[name] })
}

// identify must run before any weight is trained or restored.
func (f *Fit) identify() (identity, error) {
	fit := f.cfg.Fit
	fit.Epochs, fit.Verbose, fit.FeatureCacheMB, fit.Stages = 0, 0, 0, slices.Clone(fit.Stages)
	for i := range fit.Stages {
		fit.Stages[i].Epochs = 0
	}
	compile := f.cfg.Compile // version 1 hashes a weight decay of 0 as none
	if compile.Optimizer.Args = maps.Clone(compile.Optimizer.Args); fmt.Sprint(compile.Optimizer.Args["weight_decay"]) == "0" {
		delete(compile.Optimizer.Args, "weight_decay")
	}
	id := identity{}
	for name, section := range map[string]any{"the seed": f.cfg.Seed, "the classes": f.data.Classes, "data.folds": f.cfg.Data.Folds,
		"preprocess": f.cfg.Preprocess,
		"augment":    f.cfg.Augment, modelPart: builder.WithoutRevision(f.cfg.Model), "compile": compile, "fit (other than its epochs)": fit} {
		text, err := schema.MarshalJSON(section)
		if err != nil {
			return nil, err
		}
		id[name] = sha256.Sum256(text)
	}
	for _, split := range []*dataset.Split{f.data.Train, f.data.Validation, f.data.Test} {
		digest := sha256.New()
		for _, item := range split.Items {
			if fmt.Fprintln(digest, item.Fingerprint, item.Label); !f.task.Exclusive() { // a code stands for other classes in other data
				fmt.Fprintln(digest, split.Labels().ClassesOf(item.Label))
			}
		}
		id["the "+split.Name+" images"] = [sha256.Size]byte(digest.Sum(nil))
	}
	base := crc32.NewIEEE()
	for _, node := range f.built.Base {
		for _, weight := range node.Weights {
			base.Write(runfolder.BytesOf(weight.Values))
		}
	}
	id["the base's weights"] = sha256.Sum256(base.Sum(nil))
	return id, nil
}

// saveCheckpoint starts writing the checkpoint and, after it, history.csv: so a row there is never
// computed again.
func (f *Fit) saveCheckpoint() error {
	if !f.Leads() {
		return nil
	}
	writer := f.checkpoints
	if f.learner != nil { // the linear probe has none
		err := f.storeWeights()
		if err == nil {
			writer.slots, err = f.learner.Slots(writer.slots)
		}
		if err != nil {
			return err
		}
	}
	c := &checkpoint{Identity: writer.identity, At: f.at, HasRate: f.at.Rate != nil}
	c.Arrays()[slotsGroup] = writer.slots
	for _, stage := range f.stages {
		c.Epochs = append(c.Epochs, stage.epochs)
	}
	for _, weight := range f.changing {
		c.Arrays()[weightsGroup] = append(c.Arrays()[weightsGroup], weight.Values)
	}
	for name, weights := range f.kept {
		c.Arrays()[keptGroup+name] = weights
	}
	for _, callback := range f.statefulCallbacks() {
		var state bytes.Buffer
		if err := gob.NewEncoder(&state).Encode(callback.State); err != nil {
			return fmt.Errorf("a callback's State: %w", err)
		}
		c.Callbacks = append(c.Callbacks, state.Bytes())
	}
	writer.start(func() error {
		for _, values := range c.Arrays()[weightsGroup] {
			if !task.Finite(values...) {
				return diverged(fmt.Sprintf("some weights are no longer numbers after epoch %d", len(c.At.History)))
			}
		}
		if err := c.Write(f.folder); err != nil {
			return err
		}
		return f.folder.Write(runfolder.HistoryFile, c.At.History.CSV())
	})
	return nil
}

func (f *Fit) statefulCallbacks() []Callback {
	return slices.DeleteFunc(slices.Clone(f.callbacks), func(c Callback) bool { return c.State == nil })
}

// migratePaths updates the identity of a run of format 1 that was made in Go, in which model.from and
// model.architecture stood as they were stated.
func (f *Fit) migratePaths(c *checkpoint) {
	model := builder.WithoutRevision(f.cfg.Model)
	model.From, model.Architecture = f.stated.From, f.stated.Architecture
	if text, err := schema.MarshalJSON(model); err == nil && f.options.format == 1 && c.Identity[modelPart] == sha256.Sum256(text) {
		c.Identity[modelPart] = f.checkpoints.identity[modelPart]
	}
}

// restoreRun takes the position and the weights from a checkpoint, if it is of this same run.
func (f *Fit) restoreRun(c *checkpoint) error {
	f.migratePaths(c)
	changed := identity(c.Identity).differences(f.checkpoints.identity)
	for i := 0; len(changed) == 0 && i < c.At.Stage; i++ {
		if c.Epochs[i] != f.stages[i].epochs {
			changed = append(changed, "the epochs of a finished stage")
		}
	}
	if len(changed) > 0 {
		return fmt.Errorf("cannot resume %s, because %s changed since it began; undo that, or train a new run (model.from can start it from this one)",
			f.Dir(), strings.Join(changed, " and "))
	}
	if f.folder.IsStaged() && !slices.EqualFunc(c.Epochs, f.stages, func(epochs int, s stage) bool { return epochs == s.epochs }) {
		return f.changedReplacement()
	}
	if begun, epochs := len(c.At.History)-c.At.StageStart+min(c.At.Batch, 1), f.stages[c.At.Stage].epochs; epochs < begun {
		key := "fit.epochs"
		if c.At.Stage > 0 {
			key = fmt.Sprintf("fit.stages.%d.epochs", c.At.Stage-1)
		}
		return fmt.Errorf("cannot resume %s: training cannot be undone, so %s must be at least %d, got %d", f.Dir(), key, begun, epochs)
	}
	weights := c.Arrays()[weightsGroup]
	if len(weights) != len(f.changing) {
		return errCheckpointDoesNotFit
	}
	for i, weight := range f.changing {
		weight.Values = weights[i]
	}
	for group, arrays := range c.Arrays() {
		if name, isKept := strings.CutPrefix(group, keptGroup); isKept {
			f.kept[name] = arrays
		}
	}
	if f.at = c.At; c.HasRate && f.at.Rate == nil {
		f.at.Rate = new(0.0)
	}
	return nil
}

// changedReplacement refuses a change to a forced run that is unfinished, since it may be meant for the earlier run.
func (f *Fit) changedReplacement() error {
	return fmt.Errorf("cannot resume %s with other settings, because it holds two runs%s", f.Dir(), wholefile.Open(f.Dir(), wholefile.Run).Unfinished())
}

var errCheckpointDoesNotFit = errors.New("cannot resume: the checkpoint was written with other weights or callbacks")

// restoreStage takes the optimizer's and the callbacks' state from a checkpoint.
func (f *Fit) restoreStage(c *checkpoint) error {
	callbacks, slots := f.statefulCallbacks(), c.Arrays()[slotsGroup]
	if len(callbacks) != len(c.Callbacks) {
		return errCheckpointDoesNotFit
	}
	for i, callback := range callbacks {
		if err := gob.NewDecoder(bytes.NewReader(c.Callbacks[i])).Decode(callback.State); err != nil {
			return fmt.Errorf("a callback's State: %w", err)
		}
	}
	f.checkpoints.slots = slots
	return f.learner.SetSlots(slots)
}
