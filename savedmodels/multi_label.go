package savedmodels

import (
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// oneClassMode is the data.class_mode that says that a model with several outputs names one class.
const oneClassMode = "categorical"

// taskFor returns the task of the model, once the length of its output is known.
func (d *Description) taskFor(outputs int) task.Task {
	if d.Thresholds != nil {
		return task.ForThresholds(d.Thresholds)
	}
	return task.ForOutputs(outputs)
}

// parseThresholds reads a number, which stands for all classes, or a list with one for each.
func parseThresholds(text string) ([]float64, error) {
	var thresholds []float64
	if err := schema.Unmarshal([]byte(text), &thresholds); err != nil || !areThresholds(thresholds) {
		return nil, fmt.Errorf("thresholds must be a number from 0 to 1, or a list with one for each class, got %.80q", text)
	}
	return thresholds, nil
}

func areThresholds(values []float64) bool {
	return len(values) > 0 && !slices.ContainsFunc(values, func(value float64) bool { return !(value >= 0 && value <= 1) })
}

// stateTask applies what the user says of the labels: a data.class_mode, thresholds, both or neither.
func (d *Description) stateTask(classMode string, thresholds []float64) error {
	switch {
	case classMode != "" && classMode != config.MultiLabel && thresholds != nil:
		return fmt.Errorf("thresholds are for data.class_mode=%s, got %s", config.MultiLabel, classMode)
	case thresholds != nil:
		d.Thresholds, d.namesOneClass = thresholds, false
	case classMode == config.MultiLabel && d.Thresholds == nil:
		d.Thresholds, d.namesOneClass = task.DefaultThresholds(1), false
	case classMode != "" && classMode != config.MultiLabel:
		d.Thresholds, d.namesOneClass = nil, true
	}
	d.spreadThreshold(d.knownOutputs())
	return nil
}

// spreadThreshold gives a single threshold to each of the outputs, if their number is known.
func (d *Description) spreadThreshold(outputs int) {
	if len(d.Thresholds) == 1 && outputs > 1 {
		d.Thresholds = slices.Repeat(d.Thresholds, outputs)
	}
}

// checkThresholds reports thresholds that do not suit the outputs.
func (d *Description) checkThresholds(outputs int) error {
	switch {
	case d.Thresholds == nil:
		return nil
	case outputs < 2:
		return fmt.Errorf("a model with several labels and thresholds needs an output for each, and at least 2, got %d", outputs)
	case len(d.Thresholds) != outputs || !areThresholds(d.Thresholds):
		return fmt.Errorf("thresholds must be %d numbers from 0 to 1, one for each output, got %.3g", outputs, d.Thresholds)
	case d.endsInSoftmax():
		return fmt.Errorf("this model ends in a softmax, so it names one class, and takes no thresholds or data.class_mode=%s", config.MultiLabel)
	}
	return nil
}

func (d *Description) endsInSoftmax() bool {
	return d.Model != nil && d.Model.FinalActivation() == layers.ActivationSoftmax
}

// storedLoss returns Keras' name of the loss that the model was compiled with, or "".
func (d *Description) storedLoss() string {
	if d.Compile == nil || d.Compile.Loss == nil {
		return ""
	}
	loss, _ := schema.Choose("", d.Compile.Loss.Name, []string{task.BinaryLoss, task.CategoricalLoss, task.SparseLoss})
	return loss
}

// isTaskOpen reports whether neither Staghorn's training nor a statement has said how many labels an image gets.
func (d *Description) isTaskOpen() bool {
	return d.Thresholds == nil && !d.namesOneClass && len(d.TrainedOn) == 0 && !d.endsInSoftmax()
}

// inferTask takes a model for multi-label if it was trained as one is. Two outputs leave that open, since they are
// a common way to write two classes.
func (d *Description) inferTask() {
	if outputs := d.knownOutputs(); d.Model != nil && outputs > 2 && d.isTaskOpen() && d.storedLoss() == task.BinaryLoss {
		d.Thresholds = task.DefaultThresholds(outputs)
		d.Warnings = append(d.Warnings, fmt.Sprintf("the model has %d outputs and was trained with binary cross-entropy, so an image is given every label "+
			"whose probability is at least %v; state thresholds for other ones, or data.class_mode=%s if an image has one class", outputs, task.DefaultThreshold, oneClassMode))
	}
}

// hasIndependentProbabilities goes by the last layer, or else by two made-up images, since a confident model's
// sigmoids can sum to 1 for one.
func (c *Classifier) hasIndependentProbabilities() bool {
	if c.Model != nil && c.Model.FinalActivation() == layers.ActivationSigmoid {
		return true
	}
	return slices.ContainsFunc([]int{0, len(trialLevels) + 1}, func(number int) bool {
		row, err := c.trial(number)
		return err == nil && task.Finite(row...) && !sumsToOne(row)
	})
}

// warnOfOpenTask speaks up where a model with independent outputs is read as naming one class, and nothing says so.
func (c *Classifier) warnOfOpenTask() {
	if c.Outputs() < 2 || !c.isTaskOpen() {
		return
	}
	independent := c.storedLoss() == task.BinaryLoss
	if c.kind == probabilities && (independent || c.storedLoss() == "") {
		independent = c.hasIndependentProbabilities()
	}
	if independent {
		c.Warnings = append(slices.Clip(c.Warnings), fmt.Sprintf("the model's %d outputs are independent, as those of sigmoids are, and only the largest is given as the answer; "+
			"state data.class_mode=%s if an image can have several labels, or data.class_mode=%s if not", c.Outputs(), config.MultiLabel, oneClassMode))
	}
}
