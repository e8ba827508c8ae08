package sheet

import "strconv"

// ProbabilityHeaders returns those of a column for each class's probability.
func ProbabilityHeaders(classes []string) []string {
	headers := make([]string, len(classes))
	for i, class := range classes {
		headers[i] = "probability_" + class
	}
	return headers
}

// ProbabilityCells writes probabilities with enough digits to keep those of a model apart.
func ProbabilityCells(probabilities []float64) []string {
	cells := make([]string, len(probabilities))
	for i, probability := range probabilities {
		cells[i] = strconv.FormatFloat(probability, 'g', 9, 64)
	}
	return cells
}
