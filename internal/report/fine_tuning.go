package report

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/training/metrics"
)

// measureOf returns the name of the score that judged a stage, and how to write it.
func measureOf(t *metrics.FineTuning) (name string, write func(float64) string) {
	if t.ByPrecision {
		return "mean average precision", func(score float64) string { return fmt.Sprintf("%.4f", score) }
	}
	return "accuracy", Percent
}

// FrozenScore says in a sentence what a stage has to beat.
func FrozenScore(t *metrics.FineTuning) string {
	measure, write := measureOf(t)
	return fmt.Sprintf("With the base frozen, the validation %s is %s", measure, write(t.FrozenAccuracy))
}

// FineTuningChoice says in a sentence which model a run kept, and why.
func FineTuningChoice(t *metrics.FineTuning) string {
	measure, write := measureOf(t)
	kept, frozen := "frozen", write(t.FrozenAccuracy)
	standing := fmt.Sprintf("it is right on %s of %d validation images", frozen, t.Images)
	if t.ByPrecision {
		standing = fmt.Sprintf("its %s is %s on %d validation images", measure, frozen, t.Images)
	} else if t.FrozenAccuracy == 1 {
		standing = fmt.Sprintf("it is right on all %d validation images", t.Images)
	}
	switch {
	case t.Kept:
		kept = "fine-tuned"
	case t.FrozenAccuracy == 1:
		return fmt.Sprintf("The frozen model is kept: %s, so fine-tuning could show no gain and was skipped", standing)
	case t.Accuracy == nil:
		return fmt.Sprintf("The frozen model is kept: %s, and fine-tuning diverged; try a lower learning rate", standing)
	}
	return fmt.Sprintf("The %s model is kept: on %d validation images, the %s was %s frozen and %s fine-tuned", kept, t.Images, measure, frozen, write(*t.Accuracy))
}
