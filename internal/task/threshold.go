package task

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// thresholdPrior is that of a threshold's logit. It decides where few images have the label.
var thresholdPrior = distuv.Normal{Sigma: 2}

// ChooseThreshold returns one that gives a label a high F1, from its probabilities for held-out images and whether
// each has it. An image that has it counts weight times.
//
// The very best threshold of a sample follows the sample's noise. So each is weighted by exp(2 × F1 × images with the
// label), which is about e for each mistake less, and by a prior around [DefaultThreshold]. The median is taken.
func ChooseThreshold(probabilities []float64, positive []bool, weight float64) float64 {
	sorted, order := slices.Clone(probabilities), make([]int, len(probabilities))
	floats.Argsort(sorted, order)
	var positives float64
	for _, has := range positive {
		if has {
			positives++
		}
	}
	if positives == 0 || positives == float64(len(positive)) || weight == 0 {
		return DefaultThreshold
	}
	// Gap i has the thresholds that withhold the label from the first i images. Its edges are shares of the prior.
	edges, logWeights := make([]float64, len(sorted)+2), make([]float64, len(sorted)+1)
	hits, falseAlarms := positives, float64(len(sorted))-positives
	for gap := range logWeights {
		if edges[gap+1] = 1; gap < len(sorted) {
			edges[gap+1] = thresholdPrior.CDF(Logit(sorted[gap]))
		}
		f1 := 2 * weight * hits / (weight*(hits+positives) + falseAlarms)
		logWeights[gap] = 2*positives*f1 + math.Log(edges[gap+1]-edges[gap])
		if gap < len(sorted) && positive[order[gap]] {
			hits--
		} else {
			falseAlarms--
		}
	}
	total, rest := floats.LogSumExp(logWeights), 0.5
	for gap, logWeight := range logWeights {
		share := math.Exp(logWeight - total)
		if share >= rest {
			return Sigmoid(thresholdPrior.Quantile(edges[gap] + (edges[gap+1]-edges[gap])*rest/share))
		}
		rest -= share
	}
	return DefaultThreshold
}
