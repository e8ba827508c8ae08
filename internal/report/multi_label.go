package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"

	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

const (
	mostCurves = 6 // labels in the chart of precision against recall
	// nearChance is the share of the way from chance to 1 below which a mean average precision is called no better.
	nearChance = 0.1
)

// LabelList returns an image's labels for people to read.
func LabelList(names []string) string { return cmp.Or(strings.Join(names, ", "), "(none)") }

// MainScore ends a sentence with the score by which models are judged, as in "accuracy is 12.3%".
func MainScore(s *metrics.Scores) string {
	if s.MultiLabel != nil {
		return fmt.Sprintf("mean average precision is %.3f", s.MeanAveragePrecision)
	}
	return "accuracy is " + Percent(s.Accuracy)
}

// ChancePrecision returns the mean average precision of a model that gives every image the same scores.
func ChancePrecision(s *metrics.Scores) float64 {
	return float64(s.MacroAverage.Support) / float64(s.Images*max(len(withImages(s)), 1))
}

func againstChance(s *metrics.Scores) []finding {
	if chance := ChancePrecision(s); chance > 0 && chance < 1 && s.MeanAveragePrecision <= chance+nearChance*(1-chance) {
		return []finding{{true, "The model is little better than chance.", fmt.Sprintf(
			"Scores that ignore the image have a mean average precision of %.3f here. Check the labels, add photos, or train from a pretrained base.", chance)}}
	}
	return nil
}

// setPhoto returns the photo of a prediction with several labels. It has no one confidence.
func setPhoto(p metrics.Prediction, classes []string) Photo {
	photo := Photo{Path: p.Path, Label: LabelList(task.Names(p.PredictedClasses, classes))}
	if !p.Correct() {
		photo.Truth = LabelList(task.Names(p.TrueClasses, classes))
	}
	return photo
}

// worstMiss returns the largest distance of a label's probability from the truth.
func worstMiss(p metrics.Prediction) (worst float64) {
	for class, probability := range p.Probabilities {
		if slices.Contains(p.TrueClasses, class) {
			probability--
		}
		worst = max(worst, math.Abs(probability))
	}
	return worst
}

// precisionRecallChart has a curve for each of the labels with the lowest average precision.
func precisionRecallChart(s *metrics.Scores, predictions []metrics.Prediction) chart {
	weakest := withImages(s)
	slices.SortStableFunc(weakest, func(a, b metrics.ClassScores) int { return cmp.Compare(*a.AveragePrecision, *b.AveragePrecision) })
	c := chart{title: "Precision against recall", x: "recall", y: "precision", xTicks: shareTicks, yTicks: shareTicks}
	if len(weakest) > mostCurves {
		c.title += fmt.Sprintf(", for the %d weakest labels", mostCurves)
	}
	for _, row := range first(mostCurves, weakest) {
		c.lines = append(c.lines, series{name: row.Class, points: precisionRecall(predictions, slices.Index(s.Classes, row.Class), row.Support)})
	}
	return c
}

// precisionRecall returns up to about 200 points of a class's curve.
func precisionRecall(predictions []metrics.Prediction, class, support int) (points plotter.XYs) {
	ranked := slices.SortedFunc(slices.Values(predictions), func(a, b metrics.Prediction) int {
		return cmp.Compare(b.Probabilities[class], a.Probabilities[class])
	})
	found, drawn, stride := 0, 0, (support+199)/200
	for i, p := range ranked {
		if slices.Contains(p.TrueClasses, class) {
			found++
		}
		// No threshold parts images of equal probability.
		parts := i == len(ranked)-1 || ranked[i+1].Probabilities[class] < p.Probabilities[class]
		if parts && found > drawn && (found >= drawn+stride || found == support) {
			points, drawn = append(points, plotter.XY{X: float64(found) / float64(support), Y: float64(found) / float64(i+1)}), found
		}
	}
	return points
}
