package report

import (
	"fmt"
	"strings"

	"github.com/staghorn-ml/staghorn/training/metrics"
)

// smallSet is the number of training images below which the cross-validated score comes first.
const smallSet = 2000

// LeadsWithFolds reports whether a run's headline is its linear probe's cross-validated score.
func LeadsWithFolds(s *metrics.Scores) bool {
	return s.CrossValidated != nil && (s.CrossValidated.Images < smallSet || s.Split == metrics.FoldsSplit)
}

// ProbeChoice says in a sentence what cross-validation chose.
func ProbeChoice(p *metrics.LinearProbe) string {
	return fmt.Sprintf("The linear probe uses the features of %s, with a regularization of %.3g", strings.Join(p.Features, ", "), p.Regularization)
}

// Headline returns the scores that the page begins with.
func (p *page) Headline() *metrics.Scores {
	if p.Folds != nil && LeadsWithFolds(p.Scores) { // the run of one fold has none
		return p.Folds.Pooled
	}
	return p.Scores
}
