package probe

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/training/internal/matrix"
)

// setsProblem has a tap of noise, and a tap in which each of three classes shifts one feature.
func setsProblem(images, width int, seed uint64) (Problem, *task.Sets) {
	random, labels := rand.New(rand.NewPCG(seed, 0)), task.AnyOf(3)
	p := Problem{Candidates: Candidates{TapSizes: []int{width, width}, Sets: [][]int{{0}, {1}}}, Features: matrix.New(images, 2*width), Classes: 3, Threads: 2}
	for i := range images {
		row, set := p.Features.Row(i), []int{}
		for j := range row {
			row[j] = float32(5 + random.NormFloat64())
		}
		for class, frequency := range []float64{0.5, 0.3, 0.1} {
			if random.Float64() < frequency {
				set, row[width+class] = append(set, class), row[width+class]+3
			}
		}
		p.Labels, p.Folds = append(p.Labels, labels.Add(set)), append(p.Folds, 1+i%5)
	}
	return p, labels
}

// lossOf returns a solution's mean loss and its mean probabilities on new images.
func lossOf(s *Solution, width int) (loss float64, means []float64) {
	fresh, labels := setsProblem(2000, width, 99)
	logits := matrix.Threads(1).Product(fresh.Features.AsIs(), matrix.Of(s.Kernel, 2*width, 3).AsIs())
	kind, means := task.ForThresholds(task.DefaultThresholds(3)), make([]float64, 3)
	for i, label := range fresh.Labels {
		logits.RowRange(i, i+1).Add(1, matrix.Of(s.Bias, 1, 3))
		probabilities := kind.Probabilities(nil, logits.Row(i), true)
		loss += kind.Loss(probabilities, labels.ClassesOf(label)) / 2000
		for class, probability := range probabilities {
			means[class] += probability / 2000
		}
	}
	return loss, means
}

func TestSeveralLabelsAreLearnedAndCalibrated(t *testing.T) {
	for _, c := range []struct {
		images, width int
		mostLoss      float64 // knowing only the frequencies gives 0.54
	}{{600, 10, 0.17}, {150, 160, 0.46}} { // the primal form, and the dual
		p, labels := setsProblem(c.images, c.width, 1)
		kind, heldOutLoss := task.ForThresholds(task.DefaultThresholds(3)), 0.0
		solution, err := SolveFor(t.Context(), p, labels, func(image int, probabilities []float64) {
			heldOutLoss += kind.Loss(probabilities, labels.ClassesOf(p.Labels[image])) / float64(c.images)
		})
		testkit.Must(t, err)
		loss, means := lossOf(solution, c.width)
		if solution.Set != 1 || loss > c.mostLoss || math.Abs(loss-heldOutLoss) > 0.2*loss || math.Abs(means[1]-0.3) > 0.06 {
			t.Errorf("%+v: set %d has the loss %v, against %v held out, and the mean probabilities %v", c, solution.Set, loss, heldOutLoss, means)
		}
	}
}

func TestRidgeEqualsScikitLearn(t *testing.T) {
	var solvers []ridgeSolver
	var cases []map[string]any
	for _, width := range []int{5, 60} { // the primal form, and the dual
		p, labels := setsProblem(40, width, 2)
		s := ridgeSolver{newSolver(p), labels}
		standardize(s.Features, s.taps)
		var features, targets [][]float32
		for image := range s.Labels {
			if s.Folds[image] != 2 {
				features, targets = append(features, s.view(1).rows([]int{image}).Row(0)), append(targets, s.targets([]int{image}).Row(0))
			}
		}
		solvers, cases = append(solvers, s), append(cases, map[string]any{"features": features, "targets": targets, "regularization": 0.3})
	}
	var wanted [][]float32
	testkit.Python(t, "testdata/ridge.py", cases, &wanted)
	for i, s := range solvers {
		fitted, err := s.fit(t.Context(), 2, setting{set: 1, regularization: 0.3})
		testkit.Must(t, err)
		var got []float32
		for feature := range fitted.weights.Rows {
			got = append(got, fitted.weights.Row(feature)...)
		}
		testkit.Close(t, "weights", got, wanted[i], 1e-4)
	}
}

func TestSeveralLabelsOfTooFewImagesGiveNumbers(t *testing.T) {
	for _, folds := range [][]int{{0, 0}, {1, 2, 0}, {1, 2, 3, 4, 5}} {
		p, labels := setsProblem(len(folds), 4, 3)
		p.Folds, p.ClassWeights = folds, []float32{1, 0, 3}
		solution, err := SolveFor(t.Context(), p, labels, func(_ int, probabilities []float64) {
			if !task.Finite(probabilities...) || probabilities[1] > 0 {
				t.Errorf("%v: the probabilities are %v", folds, probabilities)
			}
		})
		if testkit.Must(t, err); !task.Finite(slices.Concat(solution.Kernel, solution.Bias)...) {
			t.Errorf("%v: got %+v", folds, solution)
		}
	}
}

func TestRecalibrationUndoesOverconfidence(t *testing.T) {
	random, labels, logits := rand.New(rand.NewPCG(4, 5)), task.AnyOf(1), matrix.New(5000, 1)
	var codes []task.Label
	for i := range logits.Rows {
		logit, set := 2*random.NormFloat64(), []int{}
		if logits.Row(i)[0] = float32(4*logit + 2); random.Float64() < task.Sigmoid(logit) {
			set = []int{0}
		}
		codes = append(codes, labels.Add(set))
	}
	if got := Recalibration(logits, codes, labels, nil)[0]; math.Abs(got.Slope-0.25) > 0.02 || math.Abs(got.Bias+0.5) > 0.1 {
		t.Errorf("got %+v", got)
	}
}
