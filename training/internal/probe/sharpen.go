package probe

import "github.com/staghorn-ml/staghorn/training/internal/matrix"

// Sharpening returns the factor for any classifier's logits, a row for each held-out image, that calibrates
// its probabilities. With few images it stays near 1.
func Sharpening(logits matrix.Matrix, labels []int) float64 {
	const mostRivals = 256
	zeros := make([]float64, logits.Columns)
	plain := &discriminant{classes: indices(logits.Columns), logCounts: zeros, biases: zeros}
	scores := logits.Clone()
	scores.Scale(1 / typicalSharpness)
	answers := make([]answer, len(labels))
	for i, label := range labels {
		answers[i] = plain.answerOf(scores.Row(i), label, mostRivals)
	}
	return calibrate(answers).sharpness / typicalSharpness
}
