package metrics

import (
	"slices"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"
)

// areas returns the areas under the ROC and the precision-recall curves of a class that some of the
// images have, and some do not. truths has the classes of each image.
func areas(predictions []Prediction, truths [][]int, class int) (roc, precisionRecall *float64) {
	scores, positive := make([]float64, len(predictions)), make([]bool, len(predictions))
	var positives, averagePrecision float64
	for i, p := range predictions {
		if scores[i], positive[i] = p.Probabilities[class], slices.Contains(truths[i], class); positive[i] {
			positives++
		}
	}
	stat.SortWeightedLabeled(scores, positive, nil)
	negatives := float64(len(positive)) - positives
	recalls, falseAlarms, _ := stat.ROC(nil, scores, positive, nil)
	for i := 1; i < len(recalls); i++ {
		found := recalls[i] * positives
		averagePrecision += (recalls[i] - recalls[i-1]) * found / (found + falseAlarms[i]*negatives)
	}
	return new(integrate.Trapezoidal(falseAlarms, recalls)), &averagePrecision
}
