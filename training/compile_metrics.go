package training

import (
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/training/cluster"
	"github.com/staghorn-ml/staghorn/training/metrics"
	"gonum.org/v1/gonum/floats"
)

// metric is one of compile's metrics, by Keras' definition. It keeps counts over an epoch.
type metric interface {
	name() string
	counters() int
	add(counts []float64, sample *scoredSample)
	value(counts []float64) float64
}

// scoredSample is one image of a batch, with the model's answer.
type scoredSample struct {
	task          task.Task
	classes       []int     // that the image shows
	outputs       []float32 // after the softmax or sigmoid
	probabilities []float64 // of each class
}

// isPositive reports whether the image shows the class that an output stands for.
func (s *scoredSample) isPositive(output int) bool {
	return slices.Contains(s.classes, s.task.FirstClass()+output)
}

var metricTypes = schema.Registry[metric]{
	Kind: "metric",
	Types: map[string]func() metric{
		"accuracy":                func() metric { return &accuracy{} },
		"TopKCategoricalAccuracy": func() metric { return &topK{K: 5, Name: "top_k_categorical_accuracy"} },
		"Precision":               func() metric { return &thresholded{Threshold: 0.5, Name: "precision", ofPredicted: true} },
		"Recall":                  func() metric { return &thresholded{Threshold: 0.5, Name: "recall"} },
		"AUC":                     func() metric { return &areaUnderROC{Thresholds: 200, Name: "auc"} },
	},
	Aliases: map[string]string{"acc": "accuracy", "CategoricalAccuracy": "accuracy", "SparseCategoricalAccuracy": "accuracy",
		"BinaryAccuracy": "accuracy", "SparseTopKCategoricalAccuracy": "TopKCategoricalAccuracy"},
}

// newMetrics returns accuracy, which is always measured, and the other metrics that are named.
func newMetrics(specs []config.Spec, kind task.Task) ([]metric, error) {
	all := []metric{&accuracy{}}
	for _, spec := range specs {
		m, class, err := metricTypes.Build(spec)
		if err != nil {
			return nil, err
		}
		if _, err := schema.Choose("", spec.Name, []string{"BinaryAccuracy"}); err == nil && !kind.Exclusive() {
			m = &binaryAccuracy{}
		} else if class == "accuracy" {
			continue
		}
		if slices.Contains(append(logNames(all, true), "seconds", "epoch", ""), m.name()) {
			return nil, spec.Errorf("each metric needs its own name, and %q is taken", m.name())
		}
		all = append(all, m)
	}
	return all, nil
}

// logNames lists what a callback can monitor.
func logNames(measured []metric, validated bool) []string {
	names := []string{"loss"}
	for _, m := range measured {
		names = append(names, m.name())
	}
	if validated {
		for _, name := range names {
			names = append(names, "val_"+name)
		}
	}
	return append(names, "learning_rate")
}

// metricTotals sums the loss and the metrics' counts over batches. Checkpoints store its fields by name.
type metricTotals struct {
	Samples int
	Loss    float64
	Counts  [][]float64
}

func newMetricTotals(measured []metric) metricTotals {
	var t metricTotals
	for _, m := range measured {
		t.Counts = append(t.Counts, make([]float64, m.counters()))
	}
	return t
}

// add counts a batch that is not empty. Under MixUp, a sample's class is the one with the larger share.
func (t *metricTotals) add(measured []metric, kind task.Task, loss float32, outputs, targets []float32) {
	samples, sample := len(targets)/kind.Classes(), &scoredSample{task: kind}
	t.Samples, t.Loss = t.Samples+samples, t.Loss+float64(loss)*float64(samples)
	for row := range samples {
		sample.classes = kind.FromTarget(targets[row*kind.Classes():][:kind.Classes()])
		sample.outputs = outputs[row*kind.Outputs():][:kind.Outputs()]
		sample.probabilities = kind.Probabilities(sample.probabilities[:0], sample.outputs, false)
		for i, m := range measured {
			m.add(t.Counts[i], sample)
		}
	}
}

// merge takes in the totals that the ranks have of their portions.
func (t *metricTotals) merge(portion metricTotals, ranks *cluster.Group) error {
	sums := append(slices.Concat(portion.Counts...), float64(portion.Samples), portion.Loss)
	if err := ranks.SumFloat64(sums); err != nil {
		return err
	}
	for i, counts := range portion.Counts {
		if i == len(t.Counts) {
			t.Counts = append(t.Counts, make([]float64, len(counts)))
		}
		floats.Add(t.Counts[i], sums[:len(counts)])
		sums = sums[len(counts):]
	}
	t.Samples, t.Loss = t.Samples+int(sums[0]), t.Loss+sums[1]
	return nil
}

func (t *metricTotals) log(logs metrics.Logs, prefix string, measured []metric) {
	logs[prefix+"loss"] = t.Loss / float64(t.Samples)
	for i, m := range measured {
		logs[prefix+m.name()] = m.value(t.Counts[i])
	}
}

// hitRate is embedded by the metrics whose value is hits over tries.
type hitRate struct{}

func (hitRate) counters() int { return 2 }

func (hitRate) value(counts []float64) float64 { return counts[0] / max(counts[1], 1) }

func (hitRate) count(counts []float64, hit bool) {
	if counts[1]++; hit {
		counts[0]++
	}
}

type accuracy struct{ hitRate }

func (*accuracy) name() string { return "accuracy" }

func (a *accuracy) add(counts []float64, sample *scoredSample) {
	a.count(counts, slices.Equal(sample.task.Decide(sample.probabilities), sample.classes))
}

// binaryAccuracy counts each output's decision on its own, where accuracy asks for all of an image's labels.
type binaryAccuracy struct{ hitRate }

func (*binaryAccuracy) name() string { return "binary_accuracy" }

func (b *binaryAccuracy) add(counts []float64, sample *scoredSample) {
	for output, probability := range sample.outputs {
		b.count(counts, probability > 0.5 == sample.isPositive(output))
	}
}

type topK struct {
	hitRate `yaml:"-"`
	K       int    `yaml:"k" min:"1"`
	Name    string `yaml:"name"`
}

func (t *topK) name() string { return t.Name }

func (t *topK) add(counts []float64, sample *scoredSample) {
	for _, class := range sample.classes {
		ahead := floats.Count(func(probability float64) bool { return probability > sample.probabilities[class] }, sample.probabilities)
		t.count(counts, ahead < t.K)
	}
}

// thresholded is precision or recall, over all outputs together.
type thresholded struct {
	hitRate     `yaml:"-"`
	Threshold   float64 `yaml:"thresholds" min:"0" max:"1"`
	Name        string  `yaml:"name"`
	ofPredicted bool
}

func (t *thresholded) name() string { return t.Name }

func (t *thresholded) add(counts []float64, sample *scoredSample) {
	for output, probability := range sample.outputs {
		predicted, positive := probability > float32(t.Threshold), sample.isPositive(output)
		if (t.ofPredicted && predicted) || (!t.ofPredicted && positive) {
			t.count(counts, predicted && positive)
		}
	}
}

// areaUnderROC counts negatives and positives between evenly spaced thresholds, over all outputs together.
type areaUnderROC struct {
	Thresholds int    `yaml:"num_thresholds" min:"2" max:"100000"`
	Name       string `yaml:"name"`
}

func (a *areaUnderROC) name() string { return a.Name }

func (a *areaUnderROC) counters() int { return 2 * a.Thresholds }

func (a *areaUnderROC) add(counts []float64, sample *scoredSample) {
	for output, probability := range sample.outputs {
		bucket := min(max(int(math.Ceil(float64(probability)*float64(a.Thresholds-1))), 1), a.Thresholds-1)
		if sample.isPositive(output) {
			counts[2*bucket+1]++
		} else {
			counts[2*bucket]++
		}
	}
}

func (a *areaUnderROC) value(counts []float64) float64 {
	var negatives, positives, rightlyOrdered float64
	for bucket := range slices.Chunk(counts, 2) {
		rightlyOrdered += bucket[1] * (negatives + bucket[0]/2)
		negatives, positives = negatives+bucket[0], positives+bucket[1]
	}
	return rightlyOrdered / max(negatives*positives, 1)
}
