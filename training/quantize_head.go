package training

import (
	"context"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training/internal/calibration"
	"github.com/staghorn-ml/staghorn/training/internal/matrix"
	"github.com/staghorn-ml/staghorn/training/internal/probe"
	"github.com/staghorn-ml/staghorn/training/internal/scoring"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// The most training images on which a head is refitted, without and with a cross-validation.
const mostRefitted, mostCrossValidated = 512, 1500

// linearHead is the Dense layer that ends a model, with the features that it reads for some training images.
type linearHead struct {
	*quantizer
	kernel, bias *layers.Weight
	read         []int // the features whose weights are not all zero
	tapSizes     []int // how many of those come from each layer
	sample       []int // of the training images
	// features holds those that are read, of the float32 model and of the int8 one.
	features [2]matrix.Matrix
	threads  matrix.Threads
}

// lastDense returns the Dense layer that gives a model's logits from a vector, or nil.
func lastDense(model *layers.Model) *layers.Node {
	node := model.Output()
	if node.Class == "Activation" || node.Class == "Softmax" {
		node = node.Inputs[0]
	}
	if dense, is := node.Layer.(*layers.Dense); is && *dense.UseBias && len(node.Shape) == 1 {
		return node
	}
	return nil
}

// readHead returns nil for a model without a linear head.
func (q *quantizer) readHead(ctx context.Context) (*linearHead, error) {
	dense := lastDense(q.rounded.Model)
	if dense == nil {
		return nil, nil
	}
	h := &linearHead{quantizer: q, kernel: dense.Weights[0], bias: dense.Weights[1], threads: matrix.Threads(q.running.Threads)}
	feature := 0
	for _, tap := range tapsOf(dense) {
		before := len(h.read)
		for range tap.Shape.Size() {
			if slices.ContainsFunc(h.weights().Row(feature), func(weight float32) bool { return weight != 0 }) {
				h.read = append(h.read, feature)
			}
			feature++
		}
		if len(h.read) > before {
			h.tapSizes = append(h.tapSizes, len(h.read)-before)
		}
	}
	if len(h.read) == 0 {
		return nil, nil
	}
	most := mostRefitted
	if q.folds != nil {
		most = mostCrossValidated
	}
	h.sample = spread(q.training, min(most, max(1, network.ValuesAtOnce/len(h.read))))
	if q.folds != nil { // a probe needs every class, in every fold's training images
		h.sample = slices.Compact(slices.Sorted(slices.Values(append(h.sample, h.firstOfEachClass(indicesOf(q.folds))...))))
	}
	progress, options := q.progress("Refitting the last layer"), q.running
	for side := range h.features {
		if h.features[side] = matrix.New(len(h.sample), len(h.read)); side == 1 {
			options.Int8 = q.rounded.Int8
		}
		err := h.extract(ctx, q.rounded.Model.Until(dense.Inputs[0]), options, h.features[side], func(done int) {
			progress(side*len(h.sample)+done, 2*len(h.sample))
		})
		if err != nil {
			return nil, err
		}
	}
	return h, nil
}

func (h *linearHead) weights() matrix.Matrix {
	return matrix.Of(h.kernel.Values, h.kernel.Shape[0], h.kernel.Shape[1])
}

func (h *linearHead) extract(ctx context.Context, base *layers.Model, options network.Options, into matrix.Matrix, progress func(done int)) error {
	predictor, err := network.NewPredictor(base, options)
	if err != nil {
		return err
	}
	defer predictor.Close()
	for batch, err := range h.training.Select(h.sample).Batches(ctx, dataset.BatchOptions{Size: min(timedBatch, base.MaxBatch())}) {
		if err != nil {
			return err
		}
		output, err := predictor.Output(batch.Images)
		if err != nil {
			return err
		}
		all := matrix.Of(output.Floats(), len(batch.Indices), h.kernel.Shape[0])
		into.RowRange(batch.Indices[0], batch.Indices[0]+all.Rows).Set(all.Pick(indicesOf(batch.Indices), h.read))
		output.Free()
		progress(batch.Indices[0] + all.Rows)
	}
	return nil
}

func indicesOf[T any](list []T) []int {
	indices := make([]int, len(list))
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// refit gives the layer weights for the int8 model's features. Those that it did not read stay unread.
func (h *linearHead) refit() {
	head := calibration.Head{Kernel: h.weights().Pick(h.read, indicesOf(h.bias.Values)), Bias: h.bias.Values}.Refit(h.threads, h.features[0], h.features[1])
	h.kernel.Values, h.bias.Values = make([]float32, len(h.kernel.Values)), head.Bias
	for i, feature := range h.read {
		copy(h.weights().Row(feature), head.Kernel.Row(i))
	}
}

// firstOfEachClass returns those of some training images that are the first to show a class.
func (h *linearHead) firstOfEachClass(images []int) (first []int) {
	seen := map[int]bool{}
	for _, image := range images {
		classes := len(seen)
		for _, class := range h.data.Labels().ClassesOf(h.training.Items[image].Label) {
			seen[class] = true
		}
		if len(seen) > classes {
			first = append(first, image)
		}
	}
	return first
}

// crossValidate returns the answers of both models for a run that held no image out. For each fold it repeats,
// on the other folds, what gave the two their heads: the linear probe, and its refitting.
func (h *linearHead) crossValidate(ctx context.Context) (answers [2][]metrics.Prediction, err error) {
	kind, columns, progress := h.float.Task(), indicesOf(h.read), h.progress("Cross-validating")
	if kind.Exclusive() { // a probe has an output for each class
		kind = task.ForOutputs(kind.Classes())
	}
	for fold := 1; fold <= h.data.Folds.Count; fold++ {
		var others, own []int // rows of the features
		for row, image := range h.sample {
			if h.folds[image] == fold {
				own = append(own, row)
			} else {
				others = append(others, row)
			}
		}
		var heads [2]calibration.Head
		if heads[0], err = h.probe(ctx, others); err != nil {
			return answers, err
		}
		heads[1] = heads[0].Refit(h.threads, h.features[0].Pick(others, columns), h.features[1].Pick(others, columns))
		for side, head := range heads {
			logits := head.Logits(h.threads, h.features[side].Pick(own, columns))
			for i, row := range own {
				answers[side] = append(answers[side], scoring.Answer(h.training.Items[h.sample[row]], h.data.Labels(), kind, kind.Probabilities(nil, logits.Row(i), true)))
			}
		}
		progress(fold, h.data.Folds.Count)
	}
	return answers, nil
}

// probe fits a head on some rows of the float32 model's features.
func (h *linearHead) probe(ctx context.Context, rows []int) (calibration.Head, error) {
	problem := probe.Problem{TapSizes: h.tapSizes, Sets: [][]int{indicesOf(h.tapSizes)}, Features: h.features[0].Pick(rows, indicesOf(h.read)),
		Classes: len(h.data.Classes), Threads: h.threads}
	images := make([]int, len(rows))
	for i, row := range rows {
		images[i] = h.sample[row]
	}
	kept, numbers := h.firstOfEachClass(images), map[int]int{0: 0} // the folds are numbered anew, without gaps
	for _, image := range images {
		fold := h.folds[image]
		if slices.Contains(kept, image) {
			fold = 0
		}
		if _, numbered := numbers[fold]; !numbered {
			numbers[fold] = len(numbers)
		}
		problem.Labels, problem.Folds = append(problem.Labels, h.training.Items[image].Label), append(problem.Folds, numbers[fold])
	}
	solution, err := probe.SolveFor(ctx, problem, h.data.Labels(), func(int, []float64) {})
	if err != nil {
		return calibration.Head{}, err
	}
	return calibration.Head{Kernel: matrix.Of(solution.Kernel, len(h.read), problem.Classes), Bias: solution.Bias}, nil
}
