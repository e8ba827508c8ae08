package metrics

// FoldsVersion is the format version of [Folds] as JSON. Pooled states its own.
const FoldsVersion = 1

// Folds is the result of cross-validation.
type Folds struct {
	Version    int       `json:"version"`
	Accuracies []float64 `json:"accuracies"` // of each fold
	Mean       float64   `json:"mean"`
	Deviation  float64   `json:"standard_deviation"` // that of a sample
	// MeanAveragePrecisions has one for each fold, where an image can have several labels.
	MeanAveragePrecisions []float64 `json:"mean_average_precisions,omitempty"`
	// Pooled scores the images of all folds together, each by the model that never saw it.
	Pooled *Scores `json:"pooled"`
}

// FoldsSplit is the Split of scores that are pooled over folds.
const FoldsSplit = "folds"

// FoldsSummary repeats the main figures of [Folds.Pooled].
type FoldsSummary struct {
	Accuracy         float64    `json:"accuracy"`
	AccuracyInterval [2]float64 `json:"accuracy_interval"`
	Folds            int        `json:"folds"`
	Images           int        `json:"images"`
	Optimistic       bool       `json:"optimistic"`
	*MultiLabel
}

// Summary returns the main figures.
func (f *Folds) Summary() *FoldsSummary {
	return &FoldsSummary{f.Pooled.Accuracy, f.Pooled.AccuracyInterval, len(f.Accuracies), f.Pooled.Images, f.Pooled.Optimistic, f.Pooled.MultiLabel}
}
