package probe

import (
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/staghorn-ml/staghorn/training/internal/matrix"
)

const (
	// choiceImages is the most images on which settings are compared. The time grows with its cube.
	choiceImages = 1280
	// imagesPerClass is how many images of a class are worth more to that sample than further classes.
	imagesPerClass = 10
	// choiceRivals is how many wrong classes count in an image's loss there.
	choiceRivals = 16
	// usualRegularization is preferred where the images say little, by regularizationDoubt in the sum of
	// the losses for each squared power of ten.
	usualRegularization, regularizationDoubt = 0.3, 1.0
)

// setting is one candidate, with the sharpness that its held-out answers call for.
type setting struct {
	set            int
	regularization float64
	calibration
}

// penalized returns the loss, with the preference for a usual regularization.
func (s setting) penalized() float64 {
	return s.loss + regularizationDoubt*math.Pow(math.Log10(s.regularization/usualRegularization), 2)
}

// choiceSample returns the images on which settings are compared: all, or a stratified sample. Of very many
// classes it takes only some.
func (s *solver) choiceSample() []int {
	images := indices(len(s.Labels))
	if len(images) <= choiceImages {
		return images
	}
	perClass := min(imagesPerClass, float64(len(images))/float64(s.Classes))
	classes := evenly(indices(s.Classes), int(choiceImages/perClass))
	images = slices.DeleteFunc(images, func(image int) bool {
		_, taken := slices.BinarySearch(classes, s.Labels[image])
		return !taken
	})
	slices.SortStableFunc(images, func(a, b int) int { return s.Labels[a] - s.Labels[b] })
	return evenly(images, choiceImages)
}

// choose returns the best setting for each fold, found without the labels of that fold's images, and
// before them the best for the final model. Fold 0 stands for that model throughout.
func (s *solver) choose(ctx context.Context) ([]setting, error) {
	sample := s.choiceSample()
	labels, folds := pick(s.Labels, sample), pick(s.Folds, sample)
	best := make([]setting, s.foldCount+1)
	for set := range s.Sets {
		gram := s.view(set).gram(s.Threads, sample)
		trials := make([][]setting, len(s.Regularization))
		var group errgroup.Group
		group.SetLimit(max(1, int(s.Threads)))
		for i, regularization := range s.Regularization {
			group.Go(func() error {
				answers, err := nestedAnswers(ctx, gram, labels, folds, s.foldCount, regularization)
				for _, own := range answers {
					trials[i] = append(trials[i], setting{set, regularization, calibrate(own, typicalSharpness)})
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		for i, trial := range trials {
			for fold, candidate := range trial {
				if set == 0 && i == 0 || candidate.penalized() < best[fold].penalized() {
					best[fold] = candidate
				}
			}
		}
		s.advance()
	}
	return best, nil
}

// nestedAnswers returns, for each fold, the answers of a cross-validation over the other folds. A fit
// without two folds serves both.
func nestedAnswers(ctx context.Context, gram matrix.Matrix, labels, folds []int, foldCount int, regularization float64) ([][]answer, error) {
	const alone = matrix.Threads(1) // the candidates run side by side
	answers := make([][]answer, foldCount+1)
	for first := range foldCount + 1 {
		for second := first + 1; second <= foldCount; second++ {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			isKept := func(image int) bool { return folds[image] == 0 || folds[image] != first && folds[image] != second }
			g, heldOut := groupingOf(labels, isKept), slices.DeleteFunc(indices(len(labels)), isKept)
			if len(g.classes) < 2 {
				continue
			}
			d, err := fitDual(alone, gram, g, regularization)
			if err != nil {
				return nil, err
			}
			products := alone.Product(gram.Pick(heldOut, g.rows).AsIs(), d.weights.AsIs())
			for i, image := range heldOut {
				if answer, other := d.answerOf(products.Row(i), labels[image], choiceRivals), first+second-folds[image]; answer != nil {
					answers[other] = append(answers[other], answer)
				}
			}
		}
	}
	return answers, nil
}
