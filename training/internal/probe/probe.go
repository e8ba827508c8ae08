// Package probe fits a linear classifier on the features of a frozen base. Cross-validation chooses its
// features and its regularization, calibrates its confidences, and scores it.
package probe

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/training/internal/matrix"
	"gonum.org/v1/gonum/floats"
)

// The most sets or strengths to choose from, and the most folds. The time grows with the square of the folds.
const MaxCandidates, MaxFolds = 100, 20

// defaultRegularization has the strengths that are tried unless others are given.
var defaultRegularization = []float64{0.01, 0.03, 0.1, 0.3, 1, 3}

// Candidates are what cross-validation chooses from.
type Candidates struct {
	TapSizes []int   // of the groups of features, which lie end to end
	Sets     [][]int // of taps, in ascending order; the first wins a tie
	// Regularization is added to the diagonal of a scatter to which each image adds at most about 1. nil is a default range.
	Regularization []float64
}

// Problem is the images to fit on. Every class must have one that is in no fold, or images in two folds.
type Problem struct {
	Candidates
	Features     matrix.Matrix // finite, with a row for each image; [Solve] overwrites them
	Labels       []int
	Classes      int
	Folds        []int     // of each image, from 1; 0 is never held out
	ClassWeights []float32 // multiply the probabilities; nil for none
	Threads      matrix.Threads
	Progress     func(done, total int) // may be nil
}

// Solution is a Dense layer whose softmax gives calibrated probabilities, and the settings that led to it.
type Solution struct {
	Kernel, Bias   []float32 // the kernel has a row for each feature, which is zero outside the set
	Set            int
	Regularization float64
}

// solver is a problem whose features are standardized.
type solver struct {
	Problem
	taps      []span
	foldCount int
	done      int // steps, for Progress

	// products is, for productsOf, the Gram matrix or the second moments of all images, whichever is smaller.
	products   matrix.Matrix
	productsOf int
	workspace  matrix.Matrix // in which the second moments are factored
}

// Solve fits on all images. It also lends heldOut the probabilities for each image that is in a fold, by a
// classifier whose settings and weights come from the other folds.
func Solve(ctx context.Context, p Problem, heldOut func(image int, probabilities []float64)) (*Solution, error) {
	s := newSolver(p)
	scaling := standardize(s.Features, s.taps)
	settings, err := s.choose(ctx)
	if err != nil {
		return nil, err
	}
	final, correction := settings[0], 1.0
	for _, fold := range s.foldOrder(settings) {
		factor, err := s.answerFold(ctx, fold, settings[fold], heldOut)
		if err != nil {
			return nil, err
		}
		correction *= math.Pow(factor, 1/float64(s.foldCount))
	}
	d, err := s.fit(ctx, 0, final)
	if err != nil {
		return nil, err
	}
	d.scale(final.sharpness * correction)
	return s.solution(d.weights, s.withPriors(d), final, scaling), nil
}

// foldOrder lets fits with one set share its products. The final fit comes after them, as it needs what the folds find.
func (s *solver) foldOrder(settings []setting) []int {
	folds := indices(s.foldCount + 1)[1:]
	rank := func(fold int) int { return (settings[fold].set - settings[0].set + len(s.Sets) - 1) % len(s.Sets) }
	slices.SortStableFunc(folds, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
	return folds
}

func newSolver(p Problem) *solver {
	s := &solver{Problem: p, foldCount: slices.Max(p.Folds), productsOf: -1}
	if len(s.Regularization) == 0 {
		s.Regularization = defaultRegularization
	}
	from := 0
	for _, size := range p.TapSizes {
		s.taps, from = append(s.taps, span{from, from + size}), from+size
	}
	return s
}

func (s *solver) view(set int) view { return viewOf(s.Features, s.taps, s.Sets[set]) }

// advance reports that a set has been tried, or a fit made.
func (s *solver) advance() {
	if s.done++; s.Progress != nil {
		s.Progress(s.done, len(s.Sets)+s.foldCount+1)
	}
}

// imagesOf returns those of a fold, and none for fold 0.
func (s *solver) imagesOf(fold int) []int {
	return slices.DeleteFunc(indices(len(s.Folds)), func(image int) bool { return fold == 0 || s.Folds[image] != fold })
}

// fit returns the discriminant of the images outside a fold, with a weight for each feature of the set.
func (s *solver) fit(ctx context.Context, fold int, chosen setting) (*discriminant, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	defer s.advance()
	features := s.view(chosen.set)
	g := groupingOf(s.Labels, func(image int) bool { return fold == 0 || s.Folds[image] != fold })
	if s.holdProducts(chosen.set) {
		return fitPrimal(s.Threads, features, g, chosen.regularization, func() matrix.Matrix { return s.momentsWithout(fold, features) })
	}
	d, err := newDualForm(g, s.products).fit(s.Threads, chosen.regularization)
	if err == nil {
		d.weights = features.combine(s.Threads, g.rows, d.weights)
	}
	return d, err
}

// holdProducts makes the products those of a set, and reports whether they are its second moments.
func (s *solver) holdProducts(set int) (areMoments bool) {
	features, all := s.view(set), indices(len(s.Labels))
	width := len(features.columns)
	switch areMoments = width < len(all); {
	case s.productsOf == set:
	case areMoments:
		s.products, s.workspace = matrix.New(width, width), matrix.New(width, width)
		features.addMoments(s.Threads, s.products, 1, all)
	default:
		s.products = features.gram(s.Threads, all)
	}
	s.productsOf = set
	return areMoments
}

// momentsWithout returns the workspace, with the second moments of the images outside a fold.
func (s *solver) momentsWithout(fold int, features view) matrix.Matrix {
	s.workspace.Set(s.products)
	features.addMoments(s.Threads, s.workspace, -1, s.imagesOf(fold))
	return s.workspace
}

// answerFold fits without a fold, and gives heldOut the probabilities for its images.
//
// A sharpness from a sample does not suit a fit on many more images. It is then fitted again on
// the fold, and answerFold returns the factor by which it changed.
func (s *solver) answerFold(ctx context.Context, fold int, chosen setting, heldOut func(int, []float64)) (factor float64, err error) {
	d, err := s.fit(ctx, fold, chosen)
	if err != nil {
		return 0, err
	}
	eachImage := func(images []int, use func(image int, products []float32)) {
		for part := range slices.Chunk(images, chunk) {
			products := s.Threads.Product(s.view(chosen.set).rows(part).AsIs(), d.weights.AsIs())
			for i, image := range part {
				use(image, products.Row(i))
			}
		}
	}
	sharpness := chosen.sharpness
	if len(s.Labels) > choiceImages {
		const mostImages, mostRivals = 2000, 256
		var answers []answer
		eachImage(evenly(s.imagesOf(fold), mostImages), func(image int, products []float32) {
			answers = append(answers, d.answerOf(products, s.Labels[image], mostRivals))
		})
		sharpness = calibrate(answers).sharpness
	}
	d.scale(sharpness)
	biases, probabilities := s.withPriors(d), make([]float64, s.Classes)
	eachImage(s.imagesOf(fold), func(image int, products []float32) {
		for class, product := range products {
			probabilities[class] = float64(product) + biases[class]
		}
		softmax(probabilities)
		heldOut(image, probabilities)
	})
	return sharpness / chosen.sharpness, nil
}

func softmax(logits []float64) {
	top := floats.Max(logits)
	for class, logit := range logits {
		logits[class] = math.Exp(logit - top)
	}
	floats.Scale(1/floats.Sum(logits), logits)
}

// withPriors returns the biases with the logarithm of each class's share and weight.
func (s *solver) withPriors(d *discriminant) []float64 {
	biases := floats.AddTo(make([]float64, s.Classes), d.biases, d.logCounts)
	for class, weight := range s.ClassWeights {
		biases[class] += logWeight(weight)
	}
	return biases
}

// logWeight returns the logarithm of a class's weight, or a very low number for a weight of 0.
func logWeight(weight float32) float64 { return max(math.Log(float64(weight)), -1e4) }

// solution returns the layer that takes the raw features of all taps.
func (s *solver) solution(weights matrix.Matrix, biases []float64, chosen setting, scaling standardization) *Solution {
	values := make([]float32, s.Features.Columns*s.Classes)
	features, kernel := s.view(chosen.set), matrix.Of(values, s.Features.Columns, s.Classes)
	weights.Scale(features.scale)
	for i, column := range features.columns {
		copy(kernel.Row(column), weights.Row(i))
	}
	scaling.absorb(kernel, biases)
	solution := &Solution{Kernel: values, Set: chosen.set, Regularization: chosen.regularization}
	for _, bias := range biases {
		solution.Bias = append(solution.Bias, float32(bias))
	}
	return solution
}

// Bytes returns about how much memory [Solve] takes beside the features.
func (c Candidates) Bytes(images, classes int) int {
	var width, all int
	for _, set := range c.Sets {
		own := 0
		for _, tap := range set {
			own += c.TapSizes[tap]
		}
		width = max(width, own)
	}
	for _, size := range c.TapSizes {
		all += size
	}
	side, sample := min(images, width), min(images, choiceImages)
	// The products, a copy that is factored, and as much in garbage.
	return 4 * (4*side*side + 8*sample*sample + (3*width+all)*classes)
}
