package search

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// leadsByScene returns how many more images of each scene one run gets right than the other. The
// scenes are those of the run that found fewer.
func leadsByScene(a, b *Run) []int {
	if a.Scenes == 0 || b.Scenes > 0 && b.Scenes < a.Scenes {
		a, b = b, a
	}
	leads := map[int]int{}
	for file, own := range a.answers {
		if other := b.answers[file]; own.isRight && !other.isRight {
			leads[own.scene]++
		} else if other.isRight && !own.isRight {
			leads[own.scene]--
		}
	}
	return slices.Sorted(maps.Values(leads))
}

// mcNemar returns the chance of so large a total if each scene's lead were as likely to fall to
// either run. Where no lead is above 1, that is McNemar's exact test.
func mcNemar(leads []int) float64 {
	var won, lost int
	for _, lead := range leads {
		won, lost = won+max(lead, 0), lost+max(-lead, 0)
	}
	fewer, ones := min(won, lost), distuv.Binomial{P: 0.5}
	chances := make([]float64, fewer+1) // that the leads above 1 give a run so many images
	chances[0] = 1
	for _, lead := range leads {
		switch size := max(lead, -lead); {
		case size == 1:
			ones.N++
		case size > 1:
			for images := fewer; images >= 0; images-- {
				if chances[images] /= 2; images >= size {
					chances[images] += chances[images-size] / 2
				}
			}
		}
	}
	var tail float64
	for images, chance := range chances {
		if chance > 0 {
			tail += chance * ones.CDF(float64(fewer-images))
		}
	}
	return min(1, 2*tail)
}
