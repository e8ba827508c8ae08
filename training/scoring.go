package training

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/staghorn-ml/staghorn/internal/sheet"
	"github.com/staghorn-ml/staghorn/preprocessing/dataset"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training/cluster"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// evaluationBatch is fixed, so that a model scores the same to the last bit wherever it is evaluated.
const evaluationBatch = 32

// Evaluation is how a model did on some labelled images.
type Evaluation struct {
	Scores      *metrics.Scores
	Predictions []metrics.Prediction
	Warnings    []string       // about the images
	Folds       *metrics.Folds // nil unless a run was cross-validated
}

// splitOutputs is what a model gives for a whole split, with a row for each image.
type splitOutputs struct {
	scores, logits []float32
	penalty        float64 // summed over the images
}

// runSplit has each rank run a portion of the images, and gives all the outputs to all.
func runSplit(ctx context.Context, classifier *savedmodels.Classifier, split *dataset.Split, ranks *cluster.Group,
	progress func(done, total int)) (splitOutputs, error) {
	width, done := classifier.Outputs(), 0
	all := splitOutputs{scores: make([]float32, len(split.Items)*width), logits: make([]float32, len(split.Items)*width)}
	for batch, err := range split.Batches(ctx, dataset.BatchOptions{Size: evaluationBatch * ranks.Size(), Divided: true, Pixels: classifier.TakesPixels()}) {
		if err != nil {
			return all, err
		}
		if len(batch.Indices) > 0 {
			prediction, err := classifier.Predict(batch.Images)
			if err != nil {
				return all, err
			}
			all.penalty += float64(prediction.Penalty) * float64(len(batch.Indices))
			for row, index := range batch.Indices {
				scores := prediction.Output[row*width:][:width]
				copy(all.scores[index*width:], scores)
				if prediction.Logits == nil {
					copy(all.logits[index*width:], logitsOf(classifier.Probabilities(scores), width))
				} else {
					copy(all.logits[index*width:], prediction.Logits[row*width:][:width])
				}
			}
		}
		done += batch.Whole
		progress(done, len(split.Items))
	}
	penalty := []float64{all.penalty}
	err := cmp.Or(ranks.Sum(all.scores, all.logits), ranks.SumFloat64(penalty))
	all.penalty = penalty[0]
	return all, err
}

func evaluateSplit(ctx context.Context, classifier *savedmodels.Classifier, data *dataset.Dataset, split *dataset.Split, ranks *cluster.Group,
	progress func(done, total int)) (*Evaluation, error) {
	outputs, err := runSplit(ctx, classifier, split, ranks, progress)
	if err != nil {
		return nil, err
	}
	e := &Evaluation{Warnings: data.Warnings}
	var labels []int
	for index, item := range split.Items {
		scores := outputs.scores[index*classifier.Outputs():][:classifier.Outputs()]
		if slices.ContainsFunc(scores, func(score float32) bool { return !isFinite(score) }) {
			return nil, fmt.Errorf("the model's output must be numbers, got %v for %s", scores, item.Path)
		}
		e.Predictions = append(e.Predictions, metrics.Prediction{Path: item.Path, True: item.Label,
			Predicted: classifier.Result(scores).Index, Probabilities: classifier.Probabilities(scores)})
		labels = append(labels, item.Label)
	}
	if e.Scores, err = metrics.Score(data.Classes, e.Predictions); err != nil {
		return nil, err
	}
	e.Scores.Split, e.Scores.Skipped, e.Scores.Optimistic = split.Name, len(data.Skipped), split != data.Test
	if seen := countTrainedOn(split, classifier.TrainedOn); seen > 0 && split == data.Test {
		e.Scores.Optimistic = true
		e.Warnings = append(e.Warnings, fmt.Sprintf("the model was trained on %d of these %d images", seen, len(split.Items)))
	}
	mean, err := lossOf(classifier).mean(outputs.logits, labels)
	e.Scores.Loss = mean + outputs.penalty/float64(len(labels))
	return e, err
}

func countTrainedOn(split *dataset.Split, trainedOn []dataset.Fingerprint) (count int) {
	seen := map[dataset.Fingerprint]bool{}
	for _, fingerprint := range trainedOn {
		seen[fingerprint] = true
	}
	for _, item := range split.Items {
		if seen[item.Fingerprint] {
			count++
		}
	}
	return count
}

// logitsOf stands in for the logits of a model that shows only its probabilities.
func logitsOf(probabilities []float64, outputs int) []float32 {
	logits := make([]float32, len(probabilities))
	for i, probability := range probabilities {
		logits[i] = float32(math.Log(max(probability, 1e-7)))
	}
	if outputs == 1 {
		return []float32{logits[1] - logits[0]}
	}
	return logits
}

// lossOf returns the loss that a model was compiled with, or else the one that suits its output.
func lossOf(classifier *savedmodels.Classifier) *loss {
	if compile := classifier.Compile; compile != nil && compile.Loss != nil {
		spec, _ := compile.Loss.Split("from_logits", "label_smoothing")
		if stored, _, err := losses.Build(spec); err == nil && (classifier.Outputs() > 1 || stored.class == binaryLoss) {
			return stored
		}
	}
	return defaultLoss(classifier.Outputs(), layers.ActivationLinear)
}

func (e *Evaluation) predictionsCSV() []byte {
	rows := [][]string{{"filepath", "true_label", "predicted_label", "confidence"}}
	for _, p := range e.Predictions {
		rows = append(rows, []string{sheet.Text(p.Path), sheet.Text(e.Scores.Classes[p.True]), sheet.Text(e.Scores.Classes[p.Predicted]),
			strconv.FormatFloat(p.Confidence(), 'f', 6, 64)})
	}
	return sheet.Encode(rows)
}
