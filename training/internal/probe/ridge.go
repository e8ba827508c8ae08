package probe

import (
	"context"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/training/internal/matrix"
)

// ridgeRegularization has the strengths that are tried for several labels, unless others are given.
var ridgeRegularization = []float64{0.03, 0.1, 0.3, 1, 3, 10}

// ridgeSolver fits a ridge regression for each class on whether an image shows it. All share one factorization.
type ridgeSolver struct {
	*solver
	labels task.Labels
}

// SolveFor is [Solve] for labels of either kind. Where an image can have several classes, it is the solution's
// sigmoid that gives calibrated probabilities, and ClassWeights multiply their odds.
func SolveFor(ctx context.Context, p Problem, labels task.Labels, heldOut func(image int, probabilities []float64)) (*Solution, error) {
	if labels.Exclusive() {
		return Solve(ctx, p, heldOut)
	}
	if len(p.Regularization) == 0 {
		p.Regularization = ridgeRegularization
	}
	s := ridgeSolver{newSolver(p), labels}
	scaling := standardize(s.Features, s.taps)
	settings, err := s.choose(ctx)
	if err != nil {
		return nil, err
	}
	estimates := matrix.New(len(s.Labels), s.Classes) // each by the fit without its fold
	for _, fold := range s.foldOrder(settings) {
		fitted, err := s.fit(ctx, fold, settings[fold])
		if err != nil {
			return nil, err
		}
		for part := range slices.Chunk(s.imagesOf(fold), chunk) {
			own := fitted.estimate(s.Threads, s.view(settings[fold].set).rows(part))
			for i, image := range part {
				copy(estimates.Row(image), own.Row(i))
			}
		}
	}
	var final []Line
	probabilities := make([]float64, s.Classes)
	for fold := range s.foldCount + 1 {
		lines, err := s.calibrateWithout(ctx, fold, estimates)
		if err != nil {
			return nil, err
		}
		if fold == 0 {
			final = lines
		}
		for _, image := range s.imagesOf(fold) {
			for class, estimate := range estimates.Row(image) {
				probabilities[class] = task.Sigmoid(lines[class].At(float64(estimate)))
			}
			heldOut(image, probabilities)
		}
	}
	fitted, err := s.fit(ctx, 0, settings[0])
	if err != nil {
		return nil, err
	}
	biases := make([]float64, s.Classes)
	for class, line := range final {
		biases[class] = line.At(float64(fitted.means[class]))
	}
	ScaleColumns(fitted.weights, final)
	return s.solution(fitted.weights, biases, settings[0], scaling), nil
}

// regression estimates 1 for a class that an image shows, and 0 for any other.
type regression struct {
	weights matrix.Matrix // a column for each class
	means   []float32
}

func (r regression) estimate(threads matrix.Threads, rows matrix.Matrix) matrix.Matrix {
	estimates := threads.Product(rows.AsIs(), r.weights.AsIs())
	for i := range estimates.Rows {
		estimates.RowRange(i, i+1).Add(1, matrix.Of(r.means, 1, len(r.means)))
	}
	return estimates
}

// targets returns a row for each of the images, with 1 for the classes that it shows.
func (s ridgeSolver) targets(images []int) matrix.Matrix {
	targets := matrix.New(len(images), s.Classes)
	for i, image := range images {
		s.labels.AddTarget(targets.Row(i), s.Labels[image], 1)
	}
	return targets
}

// centredTargets returns the images' targets less their means, and those means.
func (s ridgeSolver) centredTargets(images []int) (matrix.Matrix, []float32) {
	targets, means := s.targets(images), matrix.New(1, s.Classes)
	for i := range targets.Rows {
		means.Add(1, targets.RowRange(i, i+1))
	}
	means.Scale(1 / float32(len(images)))
	for i := range targets.Rows {
		targets.RowRange(i, i+1).Add(-1, means)
	}
	return targets, means.Row(0)
}

// solveRegularized overwrites right with the solution for what build returns, with the regularization on its diagonal.
func solveRegularized(threads matrix.Threads, build func() matrix.Matrix, regularization float64, right matrix.Matrix) error {
	factor, _, err := factorRegularized(threads, build, regularization)
	if err == nil {
		threads.Solve(factor, right)
	}
	return err
}

// fit returns the regression of the images outside a fold, with a weight for each feature of the set.
func (s ridgeSolver) fit(ctx context.Context, fold int, chosen setting) (regression, error) {
	if err := ctx.Err(); err != nil {
		return regression{}, err
	}
	defer s.advance()
	features := s.view(chosen.set)
	images := slices.DeleteFunc(indices(len(s.Labels)), func(image int) bool { return fold > 0 && s.Folds[image] == fold })
	targets, means := s.centredTargets(images)
	if !s.holdProducts(chosen.set) {
		err := solveRegularized(s.Threads, func() matrix.Matrix { return s.products.Pick(images, images) }, chosen.regularization, targets)
		return regression{features.combine(s.Threads, images, targets), means}, err
	}
	weights := matrix.New(len(features.columns), s.Classes)
	for from := 0; from < len(images); from += chunk {
		to := min(from+chunk, len(images))
		weights.Add(1, features.combine(s.Threads, images[from:to], targets.RowRange(from, to)))
	}
	err := solveRegularized(s.Threads, func() matrix.Matrix { return s.momentsWithout(fold, features) }, chosen.regularization, weights)
	return regression{weights, means}, err
}

// calibrateWithout returns what turns each class's estimates into logits, by the images of all folds but one.
func (s ridgeSolver) calibrateWithout(ctx context.Context, fold int, estimates matrix.Matrix) ([]Line, error) {
	images := slices.DeleteFunc(indices(len(s.Labels)), func(image int) bool { return s.Folds[image] == 0 || s.Folds[image] == fold })
	lines := make([]Line, s.Classes)
	return lines, s.inParallel(ctx, s.Classes, func(class int) error {
		lines[class] = platt(samplesOf(estimates, images, s.Labels, s.labels, class), estimatePrior)
		if s.ClassWeights != nil {
			lines[class].Bias += logWeight(s.ClassWeights[class])
		}
		return nil
	})
}

// choose is [solver.choose] by the squared errors of the estimates.
func (s ridgeSolver) choose(ctx context.Context) ([]setting, error) {
	sample := indices(len(s.Labels))
	slices.SortStableFunc(sample, func(a, b int) int { return s.Labels[a] - s.Labels[b] })
	sample = evenly(sample, choiceImages)
	best, pairs := make([]setting, s.foldCount+1), s.foldPairs()
	for set := range s.Sets {
		gram, squares := s.view(set).gram(s.Threads, sample), make([]map[int][]float64, len(pairs))
		err := s.inParallel(ctx, len(pairs), func(i int) (err error) {
			squares[i], err = s.errorsWithout(pairs[i], sample, gram)
			return err
		})
		if err != nil {
			return nil, err
		}
		for fold := range best {
			for i, regularization := range s.Regularization {
				candidate := setting{set: set, regularization: regularization}
				candidate.loss = 1e-6 * math.Abs(math.Log(regularization/usualRegularization)) // decides where no image is held out
				for _, byFold := range squares {
					if own, serves := byFold[fold]; serves {
						candidate.loss += own[i]
					}
				}
				if set == 0 && i == 0 || candidate.loss < best[fold].loss {
					best[fold] = candidate
				}
			}
		}
		s.advance()
	}
	return best, nil
}

// errorsWithout fits on the sample without a pair of folds. Under each of the two it returns, for each
// regularization, the sum of the squared errors for the images of the other.
func (s ridgeSolver) errorsWithout(pair [2]int, sample []int, gram matrix.Matrix) (map[int][]float64, error) {
	const alone = matrix.Threads(1) // the pairs run side by side
	var kept, heldOut []int
	for i, image := range sample {
		if fold := s.Folds[image]; fold == 0 || !slices.Contains(pair[:], fold) {
			kept = append(kept, i)
		} else {
			heldOut = append(heldOut, i)
		}
	}
	if len(kept) == 0 || len(heldOut) == 0 {
		return nil, nil
	}
	centred, means := s.centredTargets(pick(sample, kept))
	own, across, truth := gram.Pick(kept, kept), gram.Pick(heldOut, kept), s.targets(pick(sample, heldOut))
	sums := map[int][]float64{pair[0]: make([]float64, len(s.Regularization)), pair[1]: make([]float64, len(s.Regularization))}
	for i, regularization := range s.Regularization {
		fitted := regression{centred.Clone(), means}
		if err := solveRegularized(alone, own.Clone, regularization, fitted.weights); err != nil {
			return nil, err
		}
		misses := fitted.estimate(alone, across)
		misses.Add(-1, truth)
		for row, at := range heldOut {
			sums[pair[0]+pair[1]-s.Folds[sample[at]]][i] += matrix.Dot(misses.Row(row), misses.Row(row))
		}
	}
	return sums, nil
}
