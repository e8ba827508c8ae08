package report

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/training/metrics"
)

// FineTuningChoice says in a sentence which model a run kept, and why.
func FineTuningChoice(t *metrics.FineTuning) string {
	kept, frozen := "frozen", Percent(t.FrozenAccuracy)
	switch {
	case t.Kept:
		kept = "fine-tuned"
	case t.FrozenAccuracy == 1:
		return fmt.Sprintf("The frozen model is kept: it is right on all %d validation images, so fine-tuning could show no gain and was skipped", t.Images)
	case t.Accuracy == nil:
		return fmt.Sprintf("The frozen model is kept: it is right on %s of %d validation images, and fine-tuning diverged; try a lower learning rate", frozen, t.Images)
	}
	return fmt.Sprintf("The %s model is kept: on %d validation images, the accuracy was %s frozen and %s fine-tuned", kept, t.Images, frozen, Percent(*t.Accuracy))
}
