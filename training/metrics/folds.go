package metrics

// FoldsVersion is the format version of [Folds] as JSON. Pooled states its own.
const FoldsVersion = 1

// Folds is the result of cross-validation.
type Folds struct {
	Version    int       `json:"version"`
	Accuracies []float64 `json:"accuracies"` // of each fold
	Mean       float64   `json:"mean"`
	Deviation  float64   `json:"standard_deviation"` // that of a sample
	// Pooled scores the images of all folds together, each by the model that never saw it.
	Pooled *Scores `json:"pooled"`
}
