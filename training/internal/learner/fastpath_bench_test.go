package learner

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func conv(filters, size int, padding string) string {
	return fmt.Sprintf("{Conv2D: {filters: %d, kernel_size: %d, padding: %s, activation: relu}}, ", filters, size, padding)
}

func hidden(units int) string { return fmt.Sprintf("{Dense: {units: %d, activation: relu}}, ", units) }

func vggBlock(filters, n int) string {
	return strings.Repeat(strings.Replace(conv(filters, 3, "same"), "relu", "relu, trainable: false", 1), n) + maxPool
}

func normalizedPair(filters int) string {
	return strings.Repeat(conv(filters, 3, "same")+"BatchNormalization, ", 2) + maxPool + "{Dropout: 0.25}, "
}

func digitStage(filters int) string {
	return strings.Repeat(conv(filters, 3, "valid")+"BatchNormalization, ", 2) + conv(filters, 5, "same, strides: 2") + "BatchNormalization, {Dropout: 0.4}, "
}

const maxPool, averagePool = "MaxPooling2D, ", "{AveragePooling2D: 2}, "

// timedModels end in a softmax of 10, and take batches of 32.
var timedModels = []struct {
	name              string
	side              int
	layers, optimizer string
}{
	{"cifar", 32, strings.Repeat(conv(32, 4, "valid")+maxPool, 2) + "Flatten, " + hidden(256), "Adam"},
	{"catdog", 64, strings.Repeat(conv(32, 3, "valid")+maxPool, 4) + "Flatten, " + hidden(128), "Adam"},
	{"tinyvgg", 224, strings.Repeat(conv(10, 3, "valid")+conv(10, 3, "valid")+maxPool, 2) + "Flatten, ", "Adam"},
	{"coral", 224, conv(32, 3, "same") + averagePool + conv(64, 3, "same") + averagePool + conv(128, 3, "same") + averagePool + "Flatten, " + hidden(128) + hidden(64), "RMSprop"},
	{"vgg19", 224, vggBlock(64, 2) + vggBlock(128, 2) + vggBlock(256, 4) + vggBlock(512, 4) + vggBlock(512, 4) + "Flatten, " + hidden(128) + hidden(64), "RMSprop"},
	{"batchnorm", 32, normalizedPair(32) + normalizedPair(64) + normalizedPair(128) + "Flatten, " + hidden(128) + "BatchNormalization, {Dropout: 0.5}, ", "Adam"},
	{"digits", 28, digitStage(32) + digitStage(64) + conv(128, 4, "valid") + "BatchNormalization, Flatten, {Dropout: 0.4}, ", "Adam"},
	{"flowers", 180, conv(16, 3, "same") + maxPool + conv(32, 3, "same") + maxPool + conv(64, 3, "same") + maxPool + "{Dropout: 0.2}, Flatten, " + hidden(128), "Adam"},
	{"lenet", 28, conv(32, 5, "same") + maxPool + conv(64, 5, "same") + maxPool + "Flatten, " + hidden(1024) + "{Dropout: 0.4}, ", "SGD"},
}

// BenchmarkFastPath times one training step and one batch of predictions, with the fast path and
// with stock ops.
func BenchmarkFastPath(b *testing.B) {
	for _, timed := range timedModels {
		for _, path := range []string{"fast", "stock"} {
			b.Run(timed.name+"/"+path, func(b *testing.B) {
				parsed, err := config.Parse([]byte("model: {layers: [" + timed.layers + "{Dense: {units: 10, activation: softmax}}]}"))
				testkit.Must(b, err)
				model, err := layers.NewModel(timed.name, layers.Shape{timed.side, timed.side, 3})
				testkit.Must(b, err)
				for _, spec := range parsed.Model.Layers {
					_, err := model.Add(spec)
					testkit.Must(b, err)
				}
				model.Initialize(1)
				benchmarkLearner(b, model, timed.optimizer, 32, network.Options{StockOps: path == "stock"})
			})
		}
	}
}

func benchmarkLearner(b *testing.B, model *layers.Model, optimizer string, count int, options network.Options) {
	const classes = 10
	goal := Objective{Task: task.ForOutputs(classes), Loss: &Loss{Class: task.CategoricalLoss}}
	var err error
	goal.Optimizer, _, err = Optimizers.Build(config.Named(optimizer, nil))
	testkit.Must(b, err)
	l, err := New(model, goal, options)
	testkit.Must(b, err)
	defer l.Close()
	batch := Batch{Targets: make([]float32, count*classes), Rate: 1e-5}
	batch.Inputs, err = tf.NewTensor[float32](append([]int{count}, model.Input().Shape...)...)
	testkit.Must(b, err)
	defer batch.Inputs.Free()
	for i, values := 0, batch.Inputs.Floats(); i < len(values); i++ {
		values[i] = rand.Float32()
	}
	for i := range count {
		batch.Targets[i*classes+i%classes] = 1
	}
	time := func(name string, once func() error) {
		b.Run(name, func(b *testing.B) {
			testkit.Must(b, once())
			start := processorTime(b)
			for b.Loop() {
				testkit.Must(b, once())
			}
			b.ReportMetric((processorTime(b)-start)*1e3/float64(b.N), "cpu-ms/op")
		})
	}
	time("train", func() error { batch.Count++; _, _, err := l.Step(batch); return err })
	time("predict", func() error { _, _, err := l.Assess(batch); return err })
}

// processorTime returns the seconds for which the process has run, on all its threads.
func processorTime(b *testing.B) float64 {
	var usage syscall.Rusage
	testkit.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}
