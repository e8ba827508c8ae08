package metrics

import "slices"

// MultiLabelVersion is the format version of [Scores] that have [MultiLabel].
const MultiLabelVersion = 3

// MultiLabel holds the scores that apply only where an image can have several labels. The means are over the
// labels that some image has, and the other figures count every label.
type MultiLabel struct {
	MeanAveragePrecision float64 `json:"mean_average_precision"`
	MicroF1              float64 `json:"micro_f1"`
	MacroF1              float64 `json:"macro_f1"`
	MicroPrecision       float64 `json:"micro_precision"`
	MicroRecall          float64 `json:"micro_recall"`
	HammingLoss          float64 `json:"hamming_loss"` // the share of wrong decisions, of one for each label of each image
	// Thresholds has one for each label. It is nil for scores over folds, each of which has its own.
	Thresholds []float64 `json:"thresholds,omitempty"`
}

// tallies count, for each class, the images that have it, that are given it, and both.
type tallies struct{ support, predicted, hits []int }

// addMultiLabel completes scores whose rows and averages are filled.
func (s *Scores) addMultiLabel(predictions []Prediction, t tallies) {
	var support, predicted, hits, present int
	var balanced float64
	for class, row := range s.PerClass {
		support, predicted, hits = support+t.support[class], predicted+t.predicted[class], hits+t.hits[class]
		if row.Support == 0 {
			continue
		}
		if present++; row.Support == s.Images {
			balanced += row.Recall
		} else {
			balanced += (row.Recall + 1 - ratio(t.predicted[class]-t.hits[class], s.Images-row.Support)) / 2
		}
	}
	s.Version, s.BalancedAccuracy = MultiLabelVersion, balanced/float64(max(present, 1))
	s.Baseline = ratio(commonestSet(predictions), s.Images)
	s.MultiLabel = &MultiLabel{MicroF1: ratio(2*hits, support+predicted), MacroF1: s.MacroAverage.F1, MicroPrecision: ratio(hits, predicted),
		MicroRecall: ratio(hits, support), HammingLoss: ratio(support+predicted-2*hits, s.Images*len(s.Classes))}
	if mean := s.MacroAverage.AveragePrecision; mean != nil {
		s.MeanAveragePrecision = *mean
	}
}

// commonestSet returns the most images that have the same true classes.
func commonestSet(predictions []Prediction) (most int) {
	sets := make([][]int, len(predictions))
	for i, p := range predictions {
		sets[i] = p.TrueClasses
	}
	slices.SortFunc(sets, slices.Compare)
	start := 0
	for i, set := range sets {
		if !slices.Equal(set, sets[start]) {
			start = i
		}
		most = max(most, i+1-start)
	}
	return most
}
