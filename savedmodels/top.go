package savedmodels

import (
	"cmp"
	"slices"
	"strconv"
)

// Top returns up to count classes for one image's output, the most probable first.
func (c *Classifier) Top(scores []float32, count int) []Result {
	if count <= 0 {
		return nil
	}
	var ranked []Result
	for index, probability := range c.Probabilities(scores) {
		result := Result{Label: strconv.Itoa(index), Index: index, Confidence: probability, Scores: scores}
		if index < len(c.Classes) {
			result.Label = c.Classes[index]
		}
		ranked = append(ranked, result)
	}
	slices.SortStableFunc(ranked, func(a, b Result) int { return cmp.Compare(b.Confidence, a.Confidence) })
	return ranked[:min(count, len(ranked))]
}
