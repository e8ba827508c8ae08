package metrics

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// countScenes fills Scenes, ImageScenes and AccuracyInterval.
//
// The interval is Wilson's for Kish's effective sample size, (Σm)²/Σm² over scenes of m images. That
// takes the images of a scene to be right or wrong together, which is the worst case. It estimates
// nothing from the answers, so it holds for few scenes, and where all answers agree.
func (s *Scores) countScenes(predictions []Prediction) {
	numbers, scenes := map[int]int{}, make([]int, len(predictions))
	var sizes []float64
	for i, p := range predictions {
		number, seen := numbers[p.Scene]
		if !seen || p.Scene == 0 {
			sizes = append(sizes, 0)
			number, numbers[p.Scene] = len(sizes), len(sizes)
		}
		scenes[i] = number
		sizes[number-1]++
	}
	if s.Scenes = len(sizes); s.Scenes < s.Images {
		s.ImageScenes = scenes
	}
	images := float64(s.Images)
	s.AccuracyInterval = wilsonInterval(s.Accuracy, images*images/floats.Dot(sizes, sizes))
}

func wilsonInterval(share, n float64) [2]float64 {
	z := distuv.UnitNormal.Quantile(0.975)
	centre := (share + z*z/(2*n)) / (1 + z*z/n)
	reach := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n)) / (1 + z*z/n)
	return [2]float64{max(0, centre-reach), min(1, centre+reach)}
}
