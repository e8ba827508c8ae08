// Package metrics scores a classifier's predictions, by scikit-learn's definitions.
package metrics

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Version is the format version of [Scores] as JSON.
const Version = 1

// Prediction is a classifier's answer for one image.
type Prediction struct {
	Path            string
	True, Predicted int
	Probabilities   []float64 // one for each class
}

// Confidence returns the probability of the predicted class.
func (p Prediction) Confidence() float64 { return p.Probabilities[p.Predicted] }

// Correct reports whether the predicted class is the true one.
func (p Prediction) Correct() bool { return p.True == p.Predicted }

// Scores is what metrics.json holds. [Score] fills all but Split, Optimistic, Loss and Skipped.
type Scores struct {
	Version int    `json:"version"`
	Split   string `json:"split"`
	// Optimistic says that the split also steered or fed the training.
	Optimistic bool `json:"optimistic"`
	Images     int  `json:"images"`
	Skipped    int  `json:"skipped"` // files that could not be read

	Accuracy         float64    `json:"accuracy"`
	AccuracyInterval [2]float64 `json:"accuracy_interval"` // Wilson's, at 95%
	Baseline         float64    `json:"baseline"`          // the accuracy of always naming the largest class
	Loss             float64    `json:"loss"`
	BalancedAccuracy float64    `json:"balanced_accuracy"`
	Kappa            *float64   `json:"kappa"` // nil where chance alone agrees fully

	Classes         []string      `json:"classes"`
	ConfusionMatrix [][]int       `json:"confusion_matrix"` // [true][predicted]
	PerClass        []ClassScores `json:"per_class"`
	MacroAverage    ClassScores   `json:"macro_average"`
	WeightedAverage ClassScores   `json:"weighted_average"`
	Calibration     Calibration   `json:"calibration"`
	Coverage        []Coverage    `json:"coverage"`
}

// ClassScores is a row of the classification report. A ratio with nothing to divide by is 0. The
// areas are one class against the rest; they are nil, and left out of the averages, for a class
// that has no images or has them all.
type ClassScores struct {
	Class            string   `json:"class,omitempty"`
	Precision        float64  `json:"precision"`
	Recall           float64  `json:"recall"`
	F1               float64  `json:"f1"`
	Support          int      `json:"support"`
	ROCAUC           *float64 `json:"roc_auc"`
	AveragePrecision *float64 `json:"average_precision"` // the area under the precision-recall curve
}

// Score compares predictions with their true classes.
func Score(classes []string, predictions []Prediction) (*Scores, error) {
	if len(predictions) == 0 {
		return nil, fmt.Errorf("scores need at least one image, got none")
	}
	s := &Scores{Version: Version, Images: len(predictions), Classes: classes, ConfusionMatrix: make([][]int, len(classes))}
	for i := range s.ConfusionMatrix {
		s.ConfusionMatrix[i] = make([]int, len(classes))
	}
	for _, p := range predictions {
		if min(p.True, p.Predicted) < 0 || max(p.True, p.Predicted) >= len(classes) || len(p.Probabilities) != len(classes) {
			return nil, fmt.Errorf("%s: a prediction must be among %d classes, got true class %d, predicted class %d and %d probabilities",
				p.Path, len(classes), p.True, p.Predicted, len(p.Probabilities))
		}
		s.ConfusionMatrix[p.True][p.Predicted]++
	}
	s.scoreClasses(predictions)
	s.MacroAverage = average(s.PerClass, func(ClassScores) float64 { return 1 })
	s.WeightedAverage = average(s.PerClass, func(row ClassScores) float64 { return float64(row.Support) })
	s.BalancedAccuracy = average(s.PerClass, func(row ClassScores) float64 { return float64(min(row.Support, 1)) }).Recall
	s.AccuracyInterval = wilsonInterval(s.Accuracy, s.Images)
	s.Calibration, s.Coverage = calibrate(predictions), cover(predictions)
	return s, nil
}

func (s *Scores) scoreClasses(predictions []Prediction) {
	var correct, agreeByChance int
	for class, name := range s.Classes {
		var support, predicted int
		for other := range s.Classes {
			support += s.ConfusionMatrix[class][other]
			predicted += s.ConfusionMatrix[other][class]
		}
		hits := s.ConfusionMatrix[class][class]
		row := ClassScores{Class: name, Support: support,
			Precision: ratio(hits, predicted), Recall: ratio(hits, support), F1: ratio(2*hits, support+predicted)}
		if support > 0 && support < s.Images {
			scores, positive := make([]float64, len(predictions)), make([]bool, len(predictions))
			for i, p := range predictions {
				scores[i], positive[i] = p.Probabilities[class], p.True == class
			}
			roc, precisionRecall := Areas(scores, positive)
			row.ROCAUC, row.AveragePrecision = &roc, &precisionRecall
		}
		s.PerClass = append(s.PerClass, row)
		s.Baseline = max(s.Baseline, ratio(support, s.Images))
		correct, agreeByChance = correct+hits, agreeByChance+support*predicted
	}
	s.Accuracy = ratio(correct, s.Images)
	if chance := ratio(agreeByChance, s.Images*s.Images); chance < 1 {
		s.Kappa = new((s.Accuracy - chance) / (1 - chance))
	}
}

func average(rows []ClassScores, weigh func(ClassScores) float64) ClassScores {
	mean := func(pick func(ClassScores) *float64) *float64 {
		var values, weights []float64
		for _, row := range rows {
			if value := pick(row); value != nil {
				values, weights = append(values, *value), append(weights, weigh(row))
			}
		}
		if len(values) == 0 {
			return nil
		}
		return new(stat.Mean(values, weights))
	}
	averaged := ClassScores{
		Precision:        *mean(func(row ClassScores) *float64 { return &row.Precision }),
		Recall:           *mean(func(row ClassScores) *float64 { return &row.Recall }),
		F1:               *mean(func(row ClassScores) *float64 { return &row.F1 }),
		ROCAUC:           mean(func(row ClassScores) *float64 { return row.ROCAUC }),
		AveragePrecision: mean(func(row ClassScores) *float64 { return row.AveragePrecision }),
	}
	for _, row := range rows {
		averaged.Support += row.Support
	}
	return averaged
}

func wilsonInterval(share float64, count int) [2]float64 {
	z, n := distuv.UnitNormal.Quantile(0.975), float64(count)
	centre := (share + z*z/(2*n)) / (1 + z*z/n)
	reach := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n)) / (1 + z*z/n)
	return [2]float64{max(0, centre-reach), min(1, centre+reach)}
}

func ratio(part, whole int) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
