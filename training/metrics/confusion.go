package metrics

import (
	"cmp"
	"maps"
	"slices"
)

// Cell is a cell of the confusion matrix that is not 0. Its classes are indices.
type Cell struct {
	True      int `json:"true"`
	Predicted int `json:"predicted"`
	Images    int `json:"images"`
}

// Cells returns the confusion matrix row by row, whichever form it is stored in.
func (s *Scores) Cells() []Cell {
	cells := slices.Clone(s.ConfusionCells)
	for truth, row := range s.ConfusionMatrix {
		for predicted, images := range row {
			if images > 0 {
				cells = append(cells, Cell{truth, predicted, images})
			}
		}
	}
	return cells
}

func (s *Scores) countConfusions(predictions []Prediction) {
	if len(s.Classes) <= MaxDenseClasses {
		for range s.Classes {
			s.ConfusionMatrix = append(s.ConfusionMatrix, make([]int, len(s.Classes)))
		}
		for _, p := range predictions {
			s.ConfusionMatrix[p.True][p.Predicted]++
		}
		return
	}
	cells := map[[2]int]Cell{}
	for _, p := range predictions {
		at := [2]int{p.True, p.Predicted}
		cells[at] = Cell{p.True, p.Predicted, cells[at].Images + 1}
	}
	s.ConfusionCells = slices.SortedFunc(maps.Values(cells), func(a, b Cell) int { return cmp.Or(a.True-b.True, a.Predicted-b.Predicted) })
}
