// Package metrics scores a classifier's predictions, by scikit-learn's definitions.
package metrics

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/task"
	"gonum.org/v1/gonum/stat"
)

// Version is the format version of [Scores] as JSON.
const Version = 2

// MaxDenseClasses is the most classes for which anything is kept for each pair of classes, or for
// each class of each image. Above it the confusion matrix is sparse, and the areas are nil.
const MaxDenseClasses = 1000

// Scores is what metrics.json holds. [Score] fills all but Split, CrossValidated, LinearProbe, FineTuning, Optimistic and
// its reason, Loss and Skipped.
type Scores struct {
	Version int    `json:"version"`
	Split   string `json:"split"`
	// CrossValidated is there if a linear probe gave the model its final weights, and LinearProbe if the run had one.
	CrossValidated *FoldsSummary `json:"cross_validated,omitempty"`
	LinearProbe    *LinearProbe  `json:"linear_probe,omitempty"`
	FineTuning     *FineTuning   `json:"fine_tuning,omitempty"` // if a stage had keep_if_better
	// Optimistic says that new images will probably score lower, and OptimisticReason says why, as a clause.
	Optimistic       bool   `json:"optimistic"`
	OptimisticReason string `json:"optimistic_reason,omitempty"`
	Images           int    `json:"images"`
	Scenes           int    `json:"scenes"`  // 0 in a file of version 1, whose interval counts images
	Skipped          int    `json:"skipped"` // files that could not be read

	// MultiLabel is nil where each image has one class. With it, Accuracy counts the images whose labels are all
	// right, Baseline is that of the commonest set of labels, BalancedAccuracy is the mean of each label's own, and
	// there is no kappa, confusion matrix, calibration or coverage.
	*MultiLabel

	Accuracy         float64    `json:"accuracy"`
	AccuracyInterval [2]float64 `json:"accuracy_interval"` // Wilson's at 95%, counting scenes
	Baseline         float64    `json:"baseline"`          // the accuracy of always naming the largest class
	Loss             float64    `json:"loss"`
	BalancedAccuracy float64    `json:"balanced_accuracy"`
	Kappa            *float64   `json:"kappa"` // nil where chance alone agrees fully

	Classes         []string      `json:"classes"`
	ConfusionMatrix [][]int       `json:"confusion_matrix,omitempty"` // [true][predicted], up to MaxDenseClasses
	ConfusionCells  []Cell        `json:"confusion_cells,omitempty"`  // in its place above that
	PerClass        []ClassScores `json:"per_class"`
	MacroAverage    ClassScores   `json:"macro_average"` // over the classes that have images
	WeightedAverage ClassScores   `json:"weighted_average"`
	Calibration     Calibration   `json:"calibration,omitzero"`
	Coverage        []Coverage    `json:"coverage,omitzero"`
	// ImageScenes numbers each prediction's scene, from 1. It is nil if no two images share one.
	ImageScenes []int `json:"image_scenes,omitempty"`
}

// UnmarshalJSON also reads version 1, whose macro average counted classes without images as 0, and
// brings it up to date.
func (s *Scores) UnmarshalJSON(text []byte) error {
	type plain Scores
	if err := json.Unmarshal(text, (*plain)(s)); err != nil || s.Version != 1 {
		return err
	}
	s.Version, s.MacroAverage = Version, macroAverage(s.PerClass)
	if s.Optimistic {
		s.OptimisticReason = "some or all of the images took part in training, or in steering it"
	}
	return nil
}

// MarkOptimistic adds a reason why the scores are optimistic, unless it is empty.
func (s *Scores) MarkOptimistic(reason string) {
	if s.Optimistic && reason != "" {
		s.OptimisticReason += "; "
	}
	s.Optimistic, s.OptimisticReason = s.Optimistic || reason != "", s.OptimisticReason+reason
}

// ClassScores is a row of the classification report. A ratio with nothing to divide by is 0. The
// areas are one class against the rest; they are nil, and left out of the averages, for a class
// that has no images or has them all, and for all classes above [MaxDenseClasses]. With several labels there is
// no such limit, and a label that all images have has an average precision of 1.
type ClassScores struct {
	Class            string   `json:"class,omitempty"`
	Precision        float64  `json:"precision"`
	Recall           float64  `json:"recall"`
	F1               float64  `json:"f1"`
	Support          int      `json:"support"`
	ROCAUC           *float64 `json:"roc_auc"`
	AveragePrecision *float64 `json:"average_precision"` // the area under the precision-recall curve
}

// Score compares predictions with their true labels. classes has the names of the labels' classes.
func Score(labels task.Labels, classes []string, predictions []Prediction) (*Scores, error) {
	if len(predictions) == 0 {
		return nil, fmt.Errorf("scores need at least one image, got none")
	}
	support, predicted, hits := make([]int, len(classes)), make([]int, len(classes)), make([]int, len(classes))
	correct, truths, hasAreas := 0, make([][]int, len(predictions)), len(classes) <= MaxDenseClasses || !labels.Exclusive()
	for i, p := range predictions {
		truth, answer := p.classes()
		isUnknown := func(class int) bool { return class < 0 || class >= len(classes) }
		if slices.ContainsFunc(slices.Concat(truth, answer), isUnknown) || p.isMultiLabel() == labels.Exclusive() ||
			len(p.Probabilities) != len(classes) && (hasAreas || p.Probabilities != nil) {
			return nil, fmt.Errorf("%s: a prediction must be among %d classes, got true classes %d, predicted classes %d and %d probabilities",
				p.Path, len(classes), truth, answer, len(p.Probabilities))
		}
		truths[i] = truth
		for _, class := range truth {
			support[class]++
		}
		for _, class := range answer {
			if predicted[class]++; slices.Contains(truth, class) {
				hits[class]++
			}
		}
		if p.Correct() {
			correct++
		}
	}
	s := &Scores{Version: Version, Images: len(predictions), Classes: classes, Accuracy: ratio(correct, len(predictions))}
	agreeByChance := 0
	for class, name := range classes {
		row := ClassScores{Class: name, Support: support[class], Precision: ratio(hits[class], predicted[class]),
			Recall: ratio(hits[class], support[class]), F1: ratio(2*hits[class], support[class]+predicted[class])}
		if hasAreas && row.Support > 0 && row.Support < s.Images {
			row.ROCAUC, row.AveragePrecision = areas(predictions, truths, class)
		} else if row.Support == s.Images && !labels.Exclusive() {
			row.AveragePrecision = new(1.0)
		}
		s.PerClass, agreeByChance = append(s.PerClass, row), agreeByChance+support[class]*predicted[class]
	}
	s.MacroAverage = macroAverage(s.PerClass)
	s.WeightedAverage = average(s.PerClass, func(row ClassScores) float64 { return float64(row.Support) })
	s.BalancedAccuracy = s.MacroAverage.Recall
	s.countScenes(predictions)
	if !labels.Exclusive() {
		s.addMultiLabel(predictions, tallies{support, predicted, hits})
		return s, nil
	}
	s.countConfusions(predictions)
	s.Baseline, s.Calibration, s.Coverage = ratio(slices.Max(support), s.Images), calibrate(predictions), cover(predictions)
	if chance := ratio(agreeByChance, s.Images*s.Images); chance < 1 {
		s.Kappa = new((s.Accuracy - chance) / (1 - chance))
	}
	return s, nil
}

func macroAverage(rows []ClassScores) ClassScores {
	return average(rows, func(row ClassScores) float64 { return float64(min(row.Support, 1)) })
}

// average leaves out the rows that have no weight.
func average(rows []ClassScores, weigh func(ClassScores) float64) (averaged ClassScores) {
	mean := func(pick func(ClassScores) *float64) *float64 {
		var values, weights []float64
		for _, row := range rows {
			if value := pick(row); value != nil && weigh(row) > 0 {
				values, weights = append(values, *value), append(weights, weigh(row))
			}
		}
		if len(values) == 0 {
			return nil
		}
		return new(stat.Mean(values, weights))
	}
	for _, row := range rows {
		averaged.Support += row.Support
	}
	if !slices.ContainsFunc(rows, func(row ClassScores) bool { return weigh(row) > 0 }) {
		return averaged
	}
	averaged.Precision = *mean(func(row ClassScores) *float64 { return &row.Precision })
	averaged.Recall = *mean(func(row ClassScores) *float64 { return &row.Recall })
	averaged.F1 = *mean(func(row ClassScores) *float64 { return &row.F1 })
	averaged.ROCAUC = mean(func(row ClassScores) *float64 { return row.ROCAUC })
	averaged.AveragePrecision = mean(func(row ClassScores) *float64 { return row.AveragePrecision })
	return averaged
}

func ratio(part, whole int) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
