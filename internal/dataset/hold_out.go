package dataset

import "slices"

// HoldOut makes the first of the training folds the validation split, in place of an empty one, and returns
// what undoes that. Of a fold with more than about so many images it takes some scenes, spread over the classes.
func (d *Dataset) HoldOut(about int) (putBack func()) {
	training, validation, folds := d.Train, d.Validation, d.Folds
	var fold []int
	for i, number := range folds.Of {
		if number == 1 {
			fold = append(fold, i)
		}
	}
	slices.SortStableFunc(fold, func(a, b int) int { return training.Items[a].Label - training.Items[b].Label })
	taken, scenes := map[int]bool{}, 0 // by scene
	for _, i := range fold {
		if _, seen := taken[training.Items[i].Scene]; !seen {
			taken[training.Items[i].Scene] = scenes*about%len(fold) < about
			scenes++
		}
	}
	var held, rest, numbers []int
	for i, number := range folds.Of {
		if number == 1 && taken[training.Items[i].Scene] {
			held = append(held, i)
		} else {
			rest, numbers = append(rest, i), append(numbers, number)
		}
	}
	d.Train, d.Validation = training.Select(rest), training.Select(held)
	d.Validation.Name, d.Validation.Optimistic, d.Folds.Of = validation.Name, folds.Optimistic, numbers
	if len(held) == len(fold) { // the later folds move up, and one alone is of no use
		if d.Folds.Count--; d.Folds.Count < 2 {
			d.Folds.Count = 0
		}
		for i, number := range numbers {
			numbers[i] = min(max(number-1, 0), d.Folds.Count)
		}
	}
	return func() { d.Train, d.Validation, d.Folds = training, validation, folds }
}
