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
	best, pairs := make([]setting, s.foldCount+1), s.foldPairs()
	for set := range s.Sets {
		t := trial{s.view(set).gram(s.Threads, sample), pick(s.Labels, sample), pick(s.Folds, sample), s.Regularization}
		answers := make([]map[int][][]answer, len(pairs))
		err := s.inParallel(ctx, len(pairs), func(i int) (err error) {
			answers[i], err = t.answersWithout(pairs[i])
			return err
		})
		if err != nil {
			return nil, err
		}
		err = s.inParallel(ctx, len(best), func(fold int) error {
			for i, regularization := range s.Regularization {
				var all []answer
				for _, byFold := range answers {
					if own, serves := byFold[fold]; serves {
						all = append(all, own[i]...)
					}
				}
				if candidate := (setting{set, regularization, calibrate(all)}); set == 0 && i == 0 || candidate.penalized() < best[fold].penalized() {
					best[fold] = candidate
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		s.advance()
	}
	// Each setting serves a fit on more images than it was tried on, which makes fewer mistakes.
	for fold := range best {
		if parts := float64(s.foldCount - min(fold, 1)); parts > 1 {
			best[fold].sharpness *= math.Sqrt(parts / (parts - 1))
		}
	}
	return best, nil
}

// foldPairs returns every two folds. A fit without both serves the choice for each.
func (s *solver) foldPairs() (pairs [][2]int) {
	for second := range s.foldCount + 1 {
		for first := range second {
			pairs = append(pairs, [2]int{first, second})
		}
	}
	return pairs
}

// inParallel runs a number of tasks, until one fails or the context ends.
func (s *solver) inParallel(ctx context.Context, tasks int, do func(task int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, int(s.Threads)))
	for task := range tasks {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(task)
		})
	}
	return group.Wait()
}

// trial is one set of features on the sample.
type trial struct {
	gram           matrix.Matrix
	labels, folds  []int
	regularization []float64
}

// answersWithout fits without a pair of folds. Under each of the two it returns, for each regularization,
// the answers for the images of the other.
func (t trial) answersWithout(pair [2]int) (map[int][][]answer, error) {
	const alone = matrix.Threads(1) // the pairs run side by side
	isKept := func(image int) bool { return t.folds[image] == 0 || !slices.Contains(pair[:], t.folds[image]) }
	g, heldOut := groupingOf(t.labels, isKept), slices.DeleteFunc(indices(len(t.labels)), isKept)
	if len(g.classes) < 2 {
		return nil, nil
	}
	answers := map[int][][]answer{pair[0]: make([][]answer, len(t.regularization)), pair[1]: make([][]answer, len(t.regularization))}
	form, across := newDualForm(g, t.gram), t.gram.Pick(heldOut, g.rows)
	for i, regularization := range t.regularization {
		d, err := form.fit(alone, regularization)
		if err != nil {
			return nil, err
		}
		products := alone.Product(across.AsIs(), d.weights.AsIs())
		for row, image := range heldOut {
			if answer, own := d.answerOf(products.Row(row), t.labels[image], choiceRivals), answers[pair[0]+pair[1]-t.folds[image]]; answer != nil {
				own[i] = append(own[i], answer)
			}
		}
	}
	return answers, nil
}
