package main

import (
	"math"
	"slices"
	"strconv"

	"github.com/staghorn-ml/staghorn/internal/report"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

// classNames returns a model's names for its classes, or else their indices.
func classNames(classifier *savedmodels.Classifier) []string {
	names := slices.Clip(classifier.Classes)
	for index := len(names); index < classifier.Task().Classes(); index++ {
		names = append(names, strconv.Itoa(index))
	}
	return names
}

// addLabels completes the answer of a multi-label model with those of its labels that are confident enough.
func (f predictFlags) addLabels(a *answer, classifier *savedmodels.Classifier, result savedmodels.Result) {
	a.Labels = []string{}
	for _, ranked := range classifier.Top(result.Scores, math.MaxInt) {
		if slices.Contains(result.Labels, ranked.Label) && ranked.Confidence >= f.minConfidence {
			ranked.Scores = nil // which would be kept for every image
			a.Labels, a.given = append(a.Labels, ranked.Label), append(a.given, ranked)
		}
	}
	a.uncertain = len(a.Labels) == 0 && len(result.Labels) > 0
	if f.csv != "" {
		a.probabilities = classifier.Probabilities(result.Scores)
	}
}

// counted returns the rows of --counts to which an answer adds.
func (a answer) counted() []string {
	switch {
	case a.Labels == nil:
		return []string{a.Label}
	case a.uncertain:
		return []string{uncertainLabel}
	case len(a.Labels) == 0:
		return []string{report.LabelList(nil)}
	}
	return a.Labels
}

// labelsText returns the labels of a multi-label answer, each with its confidence.
func (a answer) labelsText() string {
	texts := slices.Clone(a.counted())
	for i, given := range a.given {
		texts[i] += " " + report.Percent(given.Confidence)
	}
	return report.LabelList(texts)
}

// labelsCell returns the labels of a multi-label answer as they stand in a table of labels.
func (a answer) labelsCell(classes []string) string {
	if a.uncertain {
		return uncertainLabel
	}
	set := make([]int, len(a.given))
	for i, given := range a.given {
		set[i] = given.Index
	}
	slices.Sort(set)
	return task.ListCell(set, classes)
}
