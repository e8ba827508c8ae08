package probe

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/training/internal/matrix"
	"github.com/staghorn-ml/staghorn/training/metrics"
	"gonum.org/v1/gonum/floats"
)

// world draws features with two taps: noise, and then Gaussian classes whose means lie a distance apart.
type world struct {
	random *rand.Rand
	width  int // of a tap
	means  [][]float64
}

func newWorld(seed uint64, classes, width int, distance float64) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 1)), width: width}
	for range classes {
		mean := make([]float64, 2*width)
		for j := range width {
			mean[width+j] = w.random.NormFloat64() * distance / math.Sqrt(float64(2*width))
		}
		w.means = append(w.means, mean)
	}
	return w
}

// draw returns so many images of each class, or of the last number for the remaining classes, in five folds.
func (w *world) draw(counts ...int) Problem {
	p := Problem{TapSizes: []int{w.width, w.width}, Sets: [][]int{{0}, {1}, {0, 1}}, Classes: len(w.means), Threads: 2}
	values := make([]float32, 0, len(w.means)*slices.Max(counts)*2*w.width)
	for class, mean := range w.means {
		count := counts[min(class, len(counts)-1)]
		for range count {
			p.Labels, p.Folds = append(p.Labels, class), append(p.Folds, min(count-1, 1)*(len(p.Folds)%5+1))
			for j := range mean {
				values = append(values, float32((mean[j]+w.random.NormFloat64()+3)*float64(1+j%3)))
			}
		}
	}
	p.Features = matrix.Of(values, len(p.Labels), 2*w.width)
	return p
}

func predictionOf(label int, probabilities []float64) metrics.Prediction {
	return metrics.Prediction{True: label, Predicted: floats.MaxIdx(probabilities)}.WithProbabilities(probabilities)
}

func scoresOf(t testing.TB, classes int, predictions []metrics.Prediction) *metrics.Scores {
	t.Helper()
	scores, err := metrics.Score(task.OneOf(classes), make([]string, classes), predictions)
	testkit.Must(t, err)
	return scores
}

// solve returns the solution, and the held-out answers in the order of the images.
func solve(t testing.TB, p Problem) (*Solution, []metrics.Prediction) {
	t.Helper()
	answers := make([]metrics.Prediction, len(p.Labels))
	p.Features = p.Features.Clone()
	solution, err := Solve(t.Context(), p, func(image int, probabilities []float64) {
		if !task.Finite(probabilities...) {
			t.Errorf("image %d has the probabilities %v", image, probabilities)
		}
		answers[image] = predictionOf(p.Labels[image], probabilities)
	})
	testkit.Must(t, err)
	if !task.Finite(slices.Concat(solution.Kernel, solution.Bias)...) {
		t.Fatalf("the weights are not all numbers: %v", solution)
	}
	return solution, answers
}

// apply runs the solution's layer on raw features.
func apply(solution *Solution, p Problem) (predictions []metrics.Prediction) {
	products := p.Threads.Product(p.Features.AsIs(), matrix.Of(solution.Kernel, p.Features.Columns, p.Classes).AsIs())
	for i, label := range p.Labels {
		logits := make([]float64, p.Classes)
		for class, product := range products.Row(i) {
			logits[class] = float64(product + solution.Bias[class])
		}
		softmax(logits)
		predictions = append(predictions, predictionOf(label, logits))
	}
	return predictions
}

func TestDiscriminantAgreesWithScikitLearn(t *testing.T) {
	for _, width := range []int{6, 40} { // fewer features than images, and more
		w := newWorld(1, 4, width, 4)
		p, others := w.draw(20, 9, 2, 1), w.draw(3)
		s := newSolver(p)
		var rows [][]float32
		for _, features := range []matrix.Matrix{p.Features, others.Features} {
			standardize(features, s.taps)
			seen := s.view(2).with(features).rows(indices(features.Rows))
			for i := range seen.Rows {
				rows = append(rows, seen.Row(i))
			}
		}
		const regularization = 0.05
		var want, got []float32
		testkit.Python(t, "testdata/discriminant.py", map[string]any{"Features": rows, "Labels": p.Labels, "Trained": len(p.Labels), "Regularization": regularization}, &want)
		d, err := s.fit(t.Context(), 0, setting{set: 2, regularization: regularization})
		testkit.Must(t, err)
		for _, row := range rows[len(p.Labels):] {
			products := s.Threads.Product(matrix.Of(row, 1, len(row)).AsIs(), d.weights.AsIs()).Row(0)
			for class, product := range products {
				got = append(got, product-products[0]+float32(d.biases[class]-d.biases[0]))
			}
		}
		testkit.Close(t, fmt.Sprint("the scores with taps of ", width), got, want, 1e-3)
	}
}

func TestHeldOutScoreAndConfidencesHoldOnNewImages(t *testing.T) {
	for _, c := range []struct{ width, perClass int }{{150, 30}, {12, 60}, {20, 300}} { // the dual form, the primal, and a sample
		w := newWorld(2, 6, c.width, 4)
		solution, answers := solve(t, w.draw(c.perClass))
		heldOut, fresh := scoresOf(t, 6, answers), scoresOf(t, 6, apply(solution, w.draw(500)))
		if interval := heldOut.AccuracyInterval; solution.Set != 1 || fresh.Accuracy < interval[0] || fresh.Accuracy > interval[1]+0.03 || fresh.Calibration.ExpectedError > 0.05 {
			t.Errorf("%+v: set %d is right on %.3f of new images, against %.3f held out, with a calibration error of %.3f",
				c, solution.Set, fresh.Accuracy, interval, fresh.Calibration.ExpectedError)
		}
	}
}

func TestRandomLabelsStayAtChance(t *testing.T) {
	var answers, fresh []metrics.Prediction
	for seed := range uint64(40) {
		w := newWorld(seed, 2, 20, 0)
		p := w.draw(15)
		p.TapSizes, p.Sets = slices.Repeat([]int{2}, 20), slices.Collect(slices.Chunk(indices(20), 1)) // among so many, some fit by luck
		solution, own := solve(t, p)
		answers, fresh = append(answers, own...), append(fresh, apply(solution, w.draw(15))...)
	}
	heldOut := scoresOf(t, 2, answers)
	t.Logf("held out %.3f, on new images %.3f", heldOut.Accuracy, scoresOf(t, 2, fresh).Accuracy)
	if math.Abs(heldOut.Accuracy-0.5) > 0.04 {
		t.Errorf("the held-out accuracy is %.3f", heldOut.Accuracy)
	}
}

func TestLabelsOfAFoldDoNotChangeItsAnswers(t *testing.T) {
	p := newWorld(3, 3, 30, 3).draw(15)
	_, before := solve(t, p)
	for image, fold := range p.Folds {
		if fold == 2 {
			p.Labels[image] = (p.Labels[image] + 1) % 3
		}
	}
	_, after := solve(t, p)
	for image, fold := range p.Folds {
		if same := slices.Equal(before[image].Probabilities, after[image].Probabilities); same != (fold == 2) {
			t.Errorf("image %d of fold %d had %v, and has %v", image, fold, before[image].Probabilities, after[image].Probabilities)
		}
	}
}

func TestSmallClassesAreNotCrowdedOut(t *testing.T) {
	var fresh []metrics.Prediction
	for seed := range uint64(8) {
		w := newWorld(seed, 4, 200, 9)
		p := w.draw(30, 30, 2, 1)
		p.Sets, p.ClassWeights = [][]int{{1}}, []float32{1, 1, 15, 30} // which undo their shares
		solution, _ := solve(t, p)
		fresh = append(fresh, apply(solution, w.draw(30))...)
	}
	for class, scores := range scoresOf(t, 4, fresh).PerClass {
		t.Logf("class %d: recall %.2f, precision %.2f", class, scores.Recall, scores.Precision)
		if scores.Recall < 0.7 {
			t.Errorf("class %d has a recall of %.2f", class, scores.Recall)
		}
	}
}

func TestFewFlawlessAnswersGiveNoCertainty(t *testing.T) {
	for perClass, most := range map[int]float64{2: 0.96, 10: 0.99, 100: 0.999} {
		w := newWorld(5, 2, 50, 40)
		p := w.draw(perClass)
		p.Sets = [][]int{{1}}
		solution, _ := solve(t, p)
		fresh := scoresOf(t, 2, apply(solution, w.draw(100)))
		if confidence := 1 - fresh.Calibration.ExpectedError; fresh.Accuracy < 1 || confidence > most || confidence < 1-2/float64(2*perClass+2) {
			t.Errorf("%d a class: right on %v, with a confidence of %v", perClass, fresh.Accuracy, confidence)
		}
	}
}

func TestClassWeightsMultiplyTheProbabilities(t *testing.T) {
	p := newWorld(6, 3, 10, 2).draw(10)
	plain, _ := solve(t, p)
	p.ClassWeights = []float32{1, 4, 0}
	weighted, _ := solve(t, p)
	before, after := apply(plain, p)[0].Probabilities, apply(weighted, p)[0].Probabilities
	if odds := after[1] / after[0] / (before[1] / before[0]); math.Abs(odds-4) > 1e-3 || after[2] != 0 {
		t.Errorf("%v became %v", before, after)
	}
}

func TestThreadsChangeNothing(t *testing.T) {
	p := newWorld(7, 5, 250, 5).draw(50)
	p.Threads = 1
	alone, _ := solve(t, p)
	p.Threads = 3
	if together, _ := solve(t, p); !slices.Equal(alone.Kernel, together.Kernel) || !slices.Equal(alone.Bias, together.Bias) {
		t.Error("the weights differ")
	}
}

func TestDegenerateFeaturesGiveNumbers(t *testing.T) {
	for name, value := range map[string]func(image, label int, drawn float32) float32{
		"constant":         func(int, int, float32) float32 { return 7.1 },
		"copies":           func(_, label int, _ float32) float32 { return float32(label * label) },
		"copies of others": func(image, _ int, _ float32) float32 { return float32(image % 2) },
		"huge":             func(_, _ int, drawn float32) float32 { return drawn * 1e30 },
		"tiny":             func(_, _ int, drawn float32) float32 { return drawn * 1e-42 },
		"an outlier":       func(image, _ int, drawn float32) float32 { return drawn + 1e9*float32(1-min(image, 1)) },
	} {
		for _, perClass := range []int{1, 2, 20} {
			t.Run(fmt.Sprint(name, " ", perClass), func(t *testing.T) {
				p := newWorld(8, 3, 8, 5).draw(perClass)
				p.Regularization = []float64{0.001, 1000}
				for image, label := range p.Labels {
					for j, drawn := range p.Features.Row(image) {
						p.Features.Row(image)[j] = value(image, label, drawn)
					}
				}
				solution, _ := solve(t, p)
				if fitted := scoresOf(t, 3, apply(solution, p)); name == "constant" && fitted.Calibration.ExpectedError > 1e-3 {
					t.Errorf("the confidences are %v", fitted.Calibration.Bins)
				}
			})
		}
	}
}

func TestSolveEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := newWorld(9, 2, 5, 3).draw(10)
	p.Progress = func(int, int) { cancel() }
	if _, err := Solve(ctx, p, func(int, []float64) {}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkSolve has twelve taps in sets of 1, 6 and 12. Only the widest tells the classes apart.
func BenchmarkSolve(b *testing.B) {
	for _, c := range []struct{ images, classes, tap int }{{630, 14, 384}, {10_000, 10, 384}, {50_000, 10, 384}, {10_000, 1000, 384}, {20_000, 10_000, 64}} {
		b.Run(fmt.Sprintf("%d_images_%d_classes", c.images, c.classes), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				p := newWorld(1, c.classes, 6*c.tap, 20).draw(c.images / c.classes)
				p.TapSizes, p.Sets = slices.Repeat([]int{c.tap}, 12), [][]int{{0}, indices(6), indices(12)}
				b.StartTimer()
				_, err := Solve(b.Context(), p, func(int, []float64) {})
				testkit.Must(b, err)
			}
		})
	}
}
