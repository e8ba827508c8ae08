package training

import (
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/training/cluster"
	"github.com/staghorn-ml/staghorn/training/metrics"
	"gonum.org/v1/gonum/floats"
)

// gauge is one of compile's metrics, by Keras' definition. It keeps counts over an epoch.
type gauge interface {
	name() string
	counters() int
	// add counts one sample, given the model's probabilities. With one output, class 1 is positive.
	add(counts []float64, probabilities []float32, class int)
	value(counts []float64) float64
}

var gauges = config.Registry[gauge]{
	Kind: "metric",
	Types: map[string]func() gauge{
		"accuracy":                func() gauge { return &accuracy{} },
		"TopKCategoricalAccuracy": func() gauge { return &topK{K: 5, Name: "top_k_categorical_accuracy"} },
		"Precision":               func() gauge { return &thresholded{Threshold: 0.5, Name: "precision", ofPredicted: true} },
		"Recall":                  func() gauge { return &thresholded{Threshold: 0.5, Name: "recall"} },
		"AUC":                     func() gauge { return &areaUnderROC{Thresholds: 200, Name: "auc"} },
	},
	Aliases: map[string]string{"acc": "accuracy", "CategoricalAccuracy": "accuracy", "SparseCategoricalAccuracy": "accuracy",
		"BinaryAccuracy": "accuracy", "SparseTopKCategoricalAccuracy": "TopKCategoricalAccuracy"},
}

// newGauges returns accuracy, which is always measured, and the other metrics that are named.
func newGauges(specs []config.Spec) ([]gauge, error) {
	all := []gauge{&accuracy{}}
	for _, spec := range specs {
		g, class, err := gauges.Build(spec)
		if err != nil {
			return nil, err
		}
		if class == "accuracy" {
			continue
		}
		if slices.Contains(append(logNames(all, true), "seconds", "epoch", ""), g.name()) {
			return nil, spec.Errorf("each metric needs its own name, and %q is taken", g.name())
		}
		all = append(all, g)
	}
	return all, nil
}

// logNames lists what a callback can monitor.
func logNames(gauges []gauge, validated bool) []string {
	names := []string{"loss"}
	for _, g := range gauges {
		names = append(names, g.name())
	}
	if validated {
		for _, name := range names {
			names = append(names, "val_"+name)
		}
	}
	return append(names, "learning_rate")
}

// tally sums the loss and the gauges' counts over batches.
type tally struct {
	Samples int
	Loss    float64
	Counts  [][]float64
}

func newTally(gauges []gauge) tally {
	var t tally
	for _, g := range gauges {
		t.Counts = append(t.Counts, make([]float64, g.counters()))
	}
	return t
}

// add counts a batch that is not empty. Under MixUp, a sample's class is the one with the larger share.
func (t *tally) add(gauges []gauge, loss float32, probabilities, targets []float32, samples int) {
	t.Samples, t.Loss = t.Samples+samples, t.Loss+float64(loss)*float64(samples)
	outputs, classes := len(probabilities)/samples, len(targets)/samples
	for sample := range samples {
		class := largest(targets[sample*classes:][:classes])
		for i, g := range gauges {
			g.add(t.Counts[i], probabilities[sample*outputs:][:outputs], class)
		}
	}
}

// merge takes in the tallies that the ranks have of their portions.
func (t *tally) merge(portion tally, ranks *cluster.Group) error {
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

func (t *tally) log(logs metrics.Logs, prefix string, gauges []gauge) {
	logs[prefix+"loss"] = t.Loss / float64(t.Samples)
	for i, g := range gauges {
		logs[prefix+g.name()] = g.value(t.Counts[i])
	}
}

func largest(values []float32) int { return max(0, slices.Index(values, slices.Max(values))) }

func isPositive(probabilities []float32, output, class int) bool {
	if len(probabilities) == 1 {
		return class == 1
	}
	return output == class
}

// share is embedded by the gauges whose value is hits over tries.
type share struct{}

func (share) counters() int { return 2 }

func (share) value(counts []float64) float64 { return counts[0] / max(counts[1], 1) }

func (share) count(counts []float64, hit bool) {
	if counts[1]++; hit {
		counts[0]++
	}
}

type accuracy struct{ share }

func (*accuracy) name() string { return "accuracy" }

func (a *accuracy) add(counts []float64, probabilities []float32, class int) {
	if len(probabilities) == 1 {
		a.count(counts, (probabilities[0] > 0.5) == (class == 1))
	} else {
		a.count(counts, largest(probabilities) == class)
	}
}

type topK struct {
	share
	K    int    `yaml:"k" min:"1"`
	Name string `yaml:"name"`
}

func (t *topK) name() string { return t.Name }

func (t *topK) add(counts []float64, probabilities []float32, class int) {
	if len(probabilities) == 1 {
		probabilities = []float32{1 - probabilities[0], probabilities[0]}
	}
	ahead := 0
	for _, probability := range probabilities {
		if probability > probabilities[class] {
			ahead++
		}
	}
	t.count(counts, ahead < t.K)
}

// thresholded is precision or recall, over all outputs together.
type thresholded struct {
	share
	Threshold   float64 `yaml:"thresholds" min:"0" max:"1"`
	Name        string  `yaml:"name"`
	ofPredicted bool
}

func (t *thresholded) name() string { return t.Name }

func (t *thresholded) add(counts []float64, probabilities []float32, class int) {
	for output, probability := range probabilities {
		predicted, positive := probability > float32(t.Threshold), isPositive(probabilities, output, class)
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

func (a *areaUnderROC) add(counts []float64, probabilities []float32, class int) {
	for output, probability := range probabilities {
		bucket := min(max(int(math.Ceil(float64(probability)*float64(a.Thresholds-1))), 1), a.Thresholds-1)
		if isPositive(probabilities, output, class) {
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
