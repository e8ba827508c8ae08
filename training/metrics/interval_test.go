package metrics

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// scenesOf returns predictions in scenes of the given sizes.
func scenesOf(sizes []int) (predictions []Prediction) {
	for i, size := range sizes {
		predictions = append(predictions, slices.Repeat([]Prediction{{Scene: 7 * (i + 1)}}, size)...)
	}
	return predictions
}

func intervalOf(accuracy float64, predictions []Prediction) *Scores {
	s := &Scores{Images: len(predictions), Accuracy: accuracy}
	s.countScenes(predictions)
	return s
}

func TestTheIntervalCountsScenes(t *testing.T) {
	// SciPy's binomtest(k, 10).proportion_ci(method="wilson").
	for accuracy, want := range map[float64][2]float64{0.5: {0.236593, 0.763407}, 1: {0.722467, 1}} {
		for _, frames := range []int{1, 17, 200} {
			s := intervalOf(accuracy, scenesOf(slices.Repeat([]int{frames}, 10)))
			if got := s.AccuracyInterval; s.Scenes != 10 || math.Abs(got[0]-want[0])+math.Abs(got[1]-want[1]) > 2e-6 {
				t.Errorf("%d frames: got %d scenes and %v, want 10 and %v", frames, s.Scenes, got, want)
			}
			if (s.ImageScenes == nil) != (frames == 1) {
				t.Errorf("%d frames: got the scenes %v", frames, s.ImageScenes)
			}
		}
	}
	if got := intervalOf(1, []Prediction{{Scene: 9}, {}, {Scene: 9}, {}}).ImageScenes; !slices.Equal(got, []int{1, 2, 1, 3}) {
		t.Errorf("got the scenes %v", got)
	}
}

// Each scene draws its own accuracy, so that the answers within it have the given correlation.
func TestTheIntervalCoversTheTrueAccuracy(t *testing.T) {
	const trials = 1000
	random := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct {
		name  string
		sizes []int
		least float64
	}{
		{"100 photos", slices.Repeat([]int{1}, 100), 0.92},
		{"10 bursts of 20", slices.Repeat([]int{20}, 10), 0.9}, // Wilson's own coverage at n = 10 falls to 0.914
		{"30 bursts of 1 to 40", slices.Repeat([]int{1, 2, 5, 10, 20, 40}, 5), 0.92},
		{"200 photos and a burst of 50", append(slices.Repeat([]int{1}, 200), 50), 0.83}, // one answer decides a fifth of the score
	} {
		predictions := scenesOf(c.sizes)
		intervals := make([][2]float64, len(predictions)+1) // by the number of right answers
		for right := range intervals {
			intervals[right] = intervalOf(ratio(right, len(predictions)), predictions).AccuracyInterval
		}
		for _, correlation := range []float64{0.3, 1} {
			var coverage, byImages []float64
			for _, accuracy := range []float64{0.5, 0.7, 0.85, 0.95} {
				var covered, coveredByImages int
				for range trials {
					right := 0
					for _, size := range c.sizes {
						own := distuv.Bernoulli{P: accuracy, Src: random}.Rand()
						if weight := 1/correlation - 1; weight > 0 {
							own = distuv.Beta{Alpha: accuracy * weight, Beta: (1 - accuracy) * weight, Src: random}.Rand()
						}
						for range size {
							right += int(distuv.Bernoulli{P: own, Src: random}.Rand())
						}
					}
					if got := intervals[right]; got[0] <= accuracy && accuracy <= got[1] {
						covered++
					}
					if got := wilsonInterval(ratio(right, len(predictions)), float64(len(predictions))); got[0] <= accuracy && accuracy <= got[1] {
						coveredByImages++
					}
				}
				coverage, byImages = append(coverage, ratio(covered, trials)), append(byImages, ratio(coveredByImages, trials))
			}
			t.Logf("%s, correlation %v: coverage %v, and %v by images", c.name, correlation, coverage, byImages)
			if slices.Min(coverage) < c.least {
				t.Errorf("%s, correlation %v: got a coverage of %v, want at least %v", c.name, correlation, coverage, c.least)
			}
		}
	}
}
