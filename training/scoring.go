package training

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/sheet"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training/cluster"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// evaluationBatch is fixed, so that a model scores the same to the last bit wherever it is evaluated.
const evaluationBatch = 32

// Evaluation is how a model did on some labelled images.
type Evaluation struct {
	Scores      *metrics.Scores
	Predictions []metrics.Prediction
	Warnings    []string       // about the model and the images
	Folds       *metrics.Folds // nil unless a run was cross-validated

	labels task.Labels
}

// evaluateSplit scores a classifier on one split of the data. All ranks get the same result.
func evaluateSplit(ctx context.Context, classifier *savedmodels.Classifier, data *dataset.Dataset, split *dataset.Split, ranks *cluster.Group,
	progress func(done, total int)) (*Evaluation, error) {
	predictions, loss, err := predictSplit(ctx, classifier, split, ranks, progress)
	if err != nil {
		return nil, err
	}
	e := &Evaluation{Predictions: predictions, Warnings: slices.Concat(classifier.Warnings, data.Warnings), labels: classifier.Task()}
	if e.Scores, err = metrics.Score(e.labels, data.Classes, predictions); err != nil {
		return nil, err
	}
	e.Scores.Split, e.Scores.Skipped, e.Scores.Loss = split.Name, len(data.Skipped), loss
	switch split {
	case data.Train:
		e.Scores.MarkOptimistic("the model was trained on these images, as none were held out")
	case data.Validation:
		e.Scores.MarkOptimistic("these are the validation images, which steered the training, as there are no test images")
	}
	if split.Optimistic != "" {
		e.Scores.MarkOptimistic(split.Optimistic)
		e.Warnings = append(e.Warnings, split.Optimistic)
	}
	return e, nil
}

// predictSplit returns the answer for each image, and their mean loss. Each rank runs a portion of
// each batch, and only one batch's outputs are held at a time.
func predictSplit(ctx context.Context, classifier *savedmodels.Classifier, split *dataset.Split, ranks *cluster.Group,
	progress func(done, total int)) (predictions []metrics.Prediction, meanLoss float64, err error) {
	kind := classifier.Task()
	criterion, err := startLoss(lossOf(classifier, kind), kind)
	if err != nil {
		return nil, 0, err
	}
	defer criterion.session.Close()
	width, size := kind.Outputs(), evaluationBatch*ranks.Size()
	outputs, sums := make([]float32, size*width), make([]float64, 2) // of the losses and of the penalties
	for batch, err := range split.Batches(ctx, dataset.BatchOptions{Size: size, Divided: true, Pixels: classifier.TakesPixels()}) {
		if err != nil {
			return nil, 0, err
		}
		clear(outputs)
		if len(batch.Indices) > 0 {
			own, err := predictBatch(ctx, classifier, split, batch)
			if err != nil {
				return nil, 0, err
			}
			logits := own.Logits
			for row, index := range batch.Indices {
				scores := own.Output[row*width:][:width]
				copy(outputs[(index-len(predictions))*width:], scores)
				if own.Logits == nil {
					logits = append(logits, kind.Logits(classifier.Probabilities(scores))...)
				}
			}
			sum, err := criterion.sum(logits, batch.Targets)
			if err != nil {
				return nil, 0, err
			}
			sums[0], sums[1] = sums[0]+sum, sums[1]+float64(own.Penalty)*float64(len(batch.Indices))
		}
		if err := ranks.Sum(outputs); err != nil {
			return nil, 0, err
		}
		for scores := range slices.Chunk(outputs[:batch.Whole*width], width) {
			item := split.Items[len(predictions)]
			if err := task.CheckOutputs(scores); err != nil {
				return nil, 0, fmt.Errorf("%s: %w", item.Path, err)
			}
			probabilities := classifier.Probabilities(scores)
			answer := metrics.Prediction{Path: item.Path, Scene: item.Scene, True: item.Label, Predicted: kind.Decide(probabilities)}
			predictions = append(predictions, answer.WithProbabilities(probabilities))
		}
		progress(len(predictions), len(split.Items))
	}
	err = ranks.SumFloat64(sums)
	return predictions, sums[0]/float64(len(predictions)) + sums[1]/float64(len(predictions)), err
}

// predictBatch runs a batch's prepared images, or their files for a model that decodes them itself.
func predictBatch(ctx context.Context, classifier *savedmodels.Classifier, split *dataset.Split, batch *dataset.Batch) (all network.Prediction, err error) {
	if !classifier.TakesFiles() {
		return classifier.Predict(batch.Images)
	}
	paths := make([]string, len(batch.Indices))
	for i, index := range batch.Indices {
		paths[i] = split.Items[index].Path
	}
	for result := range classifier.ClassifyFiles(ctx, paths) {
		if result.Err != nil {
			return all, fmt.Errorf("%s: %w", result.Path, result.Err)
		}
		all.Output = append(all.Output, result.Scores...)
	}
	return all, nil
}

// lossSession computes a loss outside training, by the same ops.
type lossSession struct {
	task                       task.Task
	session                    *tf.Session
	logits, targets, perSample tf.Value
}

func startLoss(l *loss, kind task.Task) (s *lossSession, err error) {
	g := tf.NewGraph()
	s = &lossSession{task: kind, logits: g.Placeholder("logits", tf.Float, -1, kind.Outputs()),
		targets: g.Placeholder("targets", tf.Float, -1, kind.Classes())}
	s.perSample, _ = l.build(g, s.logits, s.targets, kind)
	s.session, err = tf.NewSession(g, tf.SessionOptions{Inline: true})
	return s, err
}

// sum returns the total loss of a batch.
func (s *lossSession) sum(logits, targets []float32) (total float64, err error) {
	samples := len(logits) / s.task.Outputs()
	logitsTensor, logitsErr := tf.TensorOf(logits, samples, s.task.Outputs())
	targetsTensor, targetsErr := tf.TensorOf(targets, samples, s.task.Classes())
	defer tf.Free(logitsTensor, targetsTensor)
	if err := cmp.Or(logitsErr, targetsErr); err != nil {
		return 0, err
	}
	results, err := s.session.RunFloats([]tf.Feed{{Input: s.logits, Tensor: logitsTensor}, {Input: s.targets, Tensor: targetsTensor}},
		[]tf.Value{s.perSample})
	if err != nil {
		return 0, err
	}
	for _, value := range results[0] {
		total += float64(value)
	}
	return total, nil
}

// lossOf returns the loss that a model was compiled with, or else the one that suits its output.
func lossOf(classifier *savedmodels.Classifier, kind task.Task) *loss {
	if compile := classifier.Compile; compile != nil && compile.Loss != nil {
		spec, _ := compile.Loss.Split("from_logits", "label_smoothing")
		if stored, _, err := losses.Build(spec); err == nil && kind.CheckLoss(stored.class) == nil {
			return stored
		}
	}
	return &loss{class: kind.DefaultLoss()}
}

func (e *Evaluation) predictionsCSV() []byte {
	rows := [][]string{{"filepath", "true_label", "predicted_label", "confidence"}}
	for _, p := range e.Predictions {
		rows = append(rows, []string{sheet.Text(p.Path), sheet.Text(e.labels.Name(p.True, e.Scores.Classes)),
			sheet.Text(e.labels.Name(p.Predicted, e.Scores.Classes)), strconv.FormatFloat(p.Confidence(), 'f', 6, 64)})
	}
	return sheet.Encode(rows)
}
