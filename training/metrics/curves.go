package metrics

import (
	"slices"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"
)

// Areas returns the areas under the ROC and the precision-recall curves, and sorts both arguments by
// score. Both are 0 unless there are positives and negatives.
func Areas(scores []float64, positive []bool) (roc, averagePrecision float64) {
	if !slices.Contains(positive, true) || !slices.Contains(positive, false) {
		return 0, 0
	}
	stat.SortWeightedLabeled(scores, positive, nil)
	var positives float64
	for _, is := range positive {
		if is {
			positives++
		}
	}
	negatives := float64(len(positive)) - positives
	recalls, falseAlarms, _ := stat.ROC(nil, scores, positive, nil)
	for i := 1; i < len(recalls); i++ {
		found := recalls[i] * positives
		averagePrecision += (recalls[i] - recalls[i-1]) * found / (found + falseAlarms[i]*negatives)
	}
	return integrate.Trapezoidal(falseAlarms, recalls), averagePrecision
}
