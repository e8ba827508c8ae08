package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/training/metrics"
)

// When the verdict speaks up.
const (
	overfitGap      = 0.10 // training accuracy over validation accuracy
	overfitRise     = 0.15 // of the validation loss over its lowest, as a share of that
	leastLossRise   = 0.05 // a smaller rise is noise, whatever its share
	stillFalling    = 0.02 // of the validation loss in the last epoch, as a share of its lowest before
	wideInterval    = 0.15
	miscalibration  = 0.10
	calibrationSize = 100 // the scenes that a judgement of confidences needs
)

// finding is one remark of the verdict.
type finding struct {
	Problem    bool // and not just a note
	Lead, Text string
}

// Percent writes a share as 12.3%.
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// findings returns what a user should know before using the model, problems first.
func (r *Run) findings() []finding {
	found := slices.Concat(againstBaseline(r.Scores), r.ofTraining(), ofClasses(r.Scores), r.ofCertainty())
	notes := slices.DeleteFunc(slices.Clone(found), func(f finding) bool { return f.Problem })
	return append(slices.DeleteFunc(found, func(f finding) bool { return !f.Problem }), notes...)
}

func againstBaseline(s *metrics.Scores) []finding {
	switch {
	case s.MultiLabel != nil:
		return againstChance(s)
	case s.Baseline == 1:
		return []finding{{false, "All these images are of one class.", "The score says nothing about the others."}}
	case s.Accuracy <= s.Baseline && s.CrossValidated != nil:
		return []finding{{true, "The model is no better than the baseline.", fmt.Sprintf(
			"Always naming the largest class is right on %s of these images. Check the labels, add photos, or try another base.", Percent(s.Baseline))}}
	case s.Accuracy <= s.Baseline:
		return []finding{{true, "The model is no better than the baseline.", fmt.Sprintf(
			"Always naming the largest class is right on %s of these images. Check the scaling of the pixels and the learning rate, "+
				"train for longer, or start from a pretrained base.", Percent(s.Baseline))}}
	case s.AccuracyInterval[0] <= s.Baseline:
		return []finding{{true, "The model may be no better than the baseline.", fmt.Sprintf(
			"Always naming the largest class is right on %s of these images, and with so few scenes the lead over that could be chance.", Percent(s.Baseline))}}
	}
	return nil
}

// keptEpoch returns the index of the epoch whose weights were scored, as far as the config tells.
func (r *Run) keptEpoch() int {
	for _, callback := range r.Config.Fit.Callbacks {
		if monitor, _ := callback.Args["monitor"].(string); callback.Args["restore_best_weights"] == true {
			return bestEpoch(r.History, monitor)
		}
	}
	return len(r.History) - 1
}

func bestEpoch(history metrics.History, figure string) (best int) {
	sign := 1.0
	if strings.HasSuffix(figure, "loss") {
		sign = -1
	}
	for epoch, logs := range history {
		if sign*logs[figure] > sign*history[best][figure] {
			best = epoch
		}
	}
	return best
}

func (r *Run) ofTraining() []finding {
	if len(r.History) == 0 || r.Scores.FineTuning != nil && !r.Scores.FineTuning.Kept {
		return nil
	}
	if _, validated := r.History[0]["val_loss"]; !validated {
		return []finding{{false, "There were no validation images,", "so the curves cannot show overfitting. Set data.validation_split."}}
	}
	epoch, lowestAt := r.keptEpoch(), bestEpoch(r.History, "val_loss")
	kept, lowest := r.History[epoch], r.History[lowestAt]
	var signs []string
	if kept["accuracy"]-kept["val_accuracy"] > overfitGap {
		remedies := "More images, augmentation, dropout or a pretrained base"
		if r.Scores.LinearProbe != nil {
			remedies = "More images"
		}
		signs = append(signs, fmt.Sprintf("In epoch %d it was right on %s of the training images, but on only %s of the validation images. %s would help.",
			epoch+1, Percent(kept["accuracy"]), Percent(kept["val_accuracy"]), remedies))
	}
	rise := kept["val_loss"] - lowest["val_loss"]
	if epoch > lowestAt+1 && rise > max(leastLossRise, overfitRise*lowest["val_loss"]) && kept["loss"] < lowest["loss"] {
		signs = append(signs, fmt.Sprintf("After epoch %d the validation loss rose from %.3g to %.3g while the training loss fell. "+
			"EarlyStopping on val_loss with restore_best_weights would keep that epoch.", lowestAt+1, lowest["val_loss"], kept["val_loss"]))
	}
	if len(signs) > 0 {
		return []finding{{true, "The model overfits.", strings.Join(signs, " ")}}
	}
	if last := len(r.History) - 1; last > 0 && lowestAt == last &&
		lowest["val_loss"] < (1-stillFalling)*r.History[bestEpoch(r.History[:last], "val_loss")]["val_loss"] && r.Scores.Accuracy < 1 {
		key := "fit.epochs"
		if r.Scores.LinearProbe != nil {
			key = "the last stage's epochs"
		}
		return []finding{{false, "It was still learning.", "The validation loss was lowest in the last epoch, so more epochs may help. " +
			"Raise " + key + " and resume the run."}}
	}
	return nil
}

func ofClasses(s *metrics.Scores) []finding {
	missed := slices.DeleteFunc(withImages(s), func(c metrics.ClassScores) bool { return c.Recall > 0 })
	switch {
	case len(missed) == 1:
		return []finding{{true, "One class is never recognised:", shortened(missed[0].Class) + "."}}
	case len(missed) > 1:
		return []finding{{true, fmt.Sprintf("%d classes are never recognised,", len(missed)),
			fmt.Sprintf("such as %s and %s.", shortened(missed[0].Class), shortened(missed[1].Class))}}
	}
	if worst := mixUps(s); len(worst) > 0 && worst[0].Images > 1 {
		m := worst[0]
		return []finding{{false, "The commonest mistake", fmt.Sprintf("is to take %s for %s: %d of its %d images.",
			shortened(s.Classes[m.True]), shortened(s.Classes[m.Predicted]), m.Images, s.PerClass[m.True].Support)}}
	}
	return nil
}

func (r *Run) ofCertainty() (found []finding) {
	s := r.Scores
	if s.Optimistic {
		found = append(found, finding{true, "These figures are optimistic.",
			sentence(s.OptimisticReason) + " Only test images of scenes that training never saw give a fair score."})
	}
	if r.Folds != nil && r.Folds.Pooled.Optimistic && s.Split != metrics.FoldsSplit {
		found = append(found, finding{true, "The cross-validated figures are optimistic.", sentence(r.Folds.Pooled.OptimisticReason)})
	}
	if s.AccuracyInterval[1]-s.AccuracyInterval[0] > wideInterval && (r.Folds == nil || s.Split == metrics.FoldsSplit) {
		basis := "few images"
		if s.Scenes < s.Images {
			basis = fmt.Sprintf("few scenes (%d, in %d images)", s.Scenes, s.Images)
		}
		remedy := "More of them, or cross-validation with data.folds, would narrow it."
		if r.Folds != nil {
			remedy = "More of them would narrow it."
		}
		found = append(found, finding{false, "The score is rough,", "as it rests on " + basis + ". " + remedy})
	}
	if s.Scenes >= calibrationSize && s.Calibration.ExpectedError > miscalibration {
		found = append(found, finding{false, "Confidences cannot be taken at their word.",
			fmt.Sprintf("On average they are %.0f points from the accuracy that they promise.", 100*s.Calibration.ExpectedError)})
	}
	return found
}
