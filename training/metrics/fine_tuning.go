package metrics

// FineTuning is how a stage with keep_if_better did against the linear probe before it. Both were fitted on
// the same images, and scored on the same validation images.
type FineTuning struct {
	Kept bool `json:"kept"` // false: the run's model is the frozen one
	// ByPrecision says that an image can have several labels, so the two accuracies are mean average precisions.
	ByPrecision    bool    `json:"by_mean_average_precision,omitempty"`
	Images         int     `json:"validation_images"`
	FrozenAccuracy float64 `json:"frozen_accuracy"`
	// Accuracy is nil if the stage diverged, or was skipped because the frozen model made no mistake.
	Accuracy *float64 `json:"fine_tuned_accuracy"`
}
