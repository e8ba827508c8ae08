package training

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// acts is what callbacks did over a sequence of values.
type acts struct {
	Rates    []float32 // after each epoch that ran
	Saved    []int     // the epochs after which ModelCheckpoint saved
	Restored int       // the epoch whose weights the run ended with
}

type sequence struct {
	Values    []float64
	Monitor   string
	Callbacks map[string]config.Args
}

func randomSequence(random *rand.Rand) sequence {
	s := sequence{Monitor: []string{"val_loss", "val_accuracy"}[random.IntN(2)]}
	for range 14 {
		s.Values = append(s.Values, float64(random.IntN(9))/8)
	}
	stopping := config.Args{"monitor": s.Monitor, "patience": random.IntN(7), "min_delta": 0.125 * float64(random.IntN(2)),
		"start_from_epoch": random.IntN(3), "restore_best_weights": random.IntN(3) > 0}
	if random.IntN(3) == 0 {
		stopping["baseline"] = 0.5
	}
	s.Callbacks = map[string]config.Args{"EarlyStopping": stopping,
		"ReduceLROnPlateau": {"monitor": s.Monitor, "patience": random.IntN(3), "factor": 0.5, "cooldown": random.IntN(3), "min_lr": 0.002},
		"ModelCheckpoint":   {"monitor": s.Monitor, "save_best_only": true}}
	return s
}

// play trains with the sequence in place of the monitored figure, and the epoch's number as a weight.
func (s sequence) play(t *testing.T) (seen acts) {
	cfg := tinyConfig(t, "fit.epochs=14", "fit.steps_per_epoch=1", "model.layers=[GlobalAveragePooling2D, {Dense: 4}]", "compile.optimizer=SGD")
	f := openFit(t, cfg)
	for _, name := range []string{"EarlyStopping", "ReduceLROnPlateau"} {
		f.cfg.Fit.Callbacks = append(f.cfg.Fit.Callbacks, config.Named(name, s.Callbacks[name]))
	}
	release, err := f.startStage()
	testkit.Must(t, err)
	defer release()
	saver := &modelCheckpoint{Monitor: s.Monitor, Mode: "auto"}
	weights, err := f.learner.Weights(nil)
	testkit.Must(t, err)
	for epoch := 1; epoch <= len(s.Values) && !f.at.Stopped; epoch++ {
		weights[1][0] = float32(epoch) // the bias tells the epochs' weights apart
		testkit.Must(t, f.learner.SetWeights(weights))
		f.at.History = append(f.at.History, metrics.Logs{s.Monitor: s.Values[epoch-1]})
		testkit.Must(t, f.call(func(c Callback) Hook { return c.EpochEnd }))
		seen.Rates = append(seen.Rates, float32(f.LearningRate()))
		if saver.lastIsBest(f.History()) {
			seen.Saved = append(seen.Saved, epoch)
		}
	}
	testkit.Must(t, f.call(func(c Callback) Hook { return c.TrainEnd }))
	final, err := f.learner.Weights(nil)
	testkit.Must(t, err)
	seen.Restored = int(final[1][0])
	return seen
}

func TestCallbacksActWhenKerasDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	sequences := make([]sequence, 40)
	for i := range sequences {
		sequences[i] = randomSequence(random)
	}
	// The best epoch comes too late for the patience to run out.
	sequences[0].Monitor, sequences[0].Values = "val_loss", []float64{9, 8, 7, 6, 5, 4, 3, 2.5, 2, 1.5, 1, 2, 2, 2}
	sequences[0].Callbacks = map[string]config.Args{"EarlyStopping": {"patience": 5, "restore_best_weights": true}, "ReduceLROnPlateau": {},
		"ModelCheckpoint": {"save_best_only": true}}
	var wanted []acts
	testkit.Python(t, "testdata/callbacks.py", sequences, &wanted)
	for i, s := range sequences {
		got, want := s.play(t), wanted[i]
		testkit.Close(t, fmt.Sprint("rates of ", s), got.Rates, want.Rates, 1e-6)
		if !slices.Equal(got.Saved, want.Saved) || got.Restored != want.Restored {
			t.Errorf("%v: got %v, Keras %v", s, got, want)
		}
	}
	if wanted[0].Restored != 11 {
		t.Errorf("the late best epoch: restored %d", wanted[0].Restored)
	}
}

func TestCompileMetricsEqualKeras(t *testing.T) {
	var specs []config.Spec
	testkit.Must(t, schema.Unmarshal([]byte(`[precision, {Recall: {thresholds: 0.3}}, AUC, {TopKCategoricalAccuracy: {k: 2}}]`), &specs))
	all, err := newMetrics(specs, task.ForOutputs(2))
	testkit.Must(t, err)
	random := rand.New(rand.NewPCG(7, 8))
	type sample struct {
		Outputs                int
		Probabilities, Targets []float32
	}
	cases := []*sample{{Outputs: 1}, {Outputs: 4}}
	for _, c := range cases {
		for range 300 {
			class, row := random.IntN(max(c.Outputs, 2)), make([]float32, max(c.Outputs, 2))
			row[class] = 1
			c.Targets = append(c.Targets, row...)
			for _, target := range row[len(row)-c.Outputs:] {
				c.Probabilities = append(c.Probabilities, 0.8*random.Float32()+0.2*target)
			}
		}
	}
	var wanted []map[string]float32
	testkit.Python(t, "testdata/compile_metrics.py", cases, &wanted)
	for i, c := range cases {
		sums := newMetricTotals(all)
		logs := metrics.Logs{}
		sums.add(all, task.ForOutputs(c.Outputs), 0, c.Probabilities, c.Targets)
		sums.log(logs, "", all)
		for name, want := range wanted[i] {
			testkit.Close(t, name, []float32{float32(logs[name])}, []float32{want}, 1e-5)
		}
	}
}

func TestFileCallbacks(t *testing.T) {
	result := train(t, tinyConfig(t, "fit.epochs=3", "compile.optimizer={SGD: {learning_rate: 0.5, decay: 0.5}}", "fit.steps_per_epoch=2",
		`fit.callbacks=[{TensorBoard: {histogram_freq: 2}}, {CSVLogger: {filename: log.csv, separator: ";"}}, TerminateOnNaN,
		{LearningRateScheduler: {schedule: {2: 0.04}}}, {ModelCheckpoint: "checkpoints/{epoch:02d}-{learning_rate:.2f}.h5"}]`), Options{})
	saved, err := filepath.Glob(filepath.Join(result.Dir, "checkpoints/*.h5"))
	testkit.Must(t, err)
	for i := range saved {
		saved[i] = filepath.Base(saved[i])
	}
	// The rate is 0.5, then 0.04, divided by 1 + 0.5 * steps.
	if want := []string{"01-0.25.h5", "02-0.17.h5", "03-0.01.h5"}; !slices.Equal(saved, want) {
		t.Errorf("saved %v, want %v", saved, want)
	}
	var read struct {
		Logged     []float32
		Scalars    map[string][]float32
		Histograms map[string][][2]float64 // step and count
	}
	testkit.Python(t, "testdata/logs.py", result.Dir, &read)
	for name, tag := range map[string]string{"loss": "train/epoch_loss", "val_accuracy": "validation/epoch_accuracy"} {
		testkit.Close(t, tag, read.Scalars[tag], column(result.History, name), 0)
	}
	testkit.Close(t, "log.csv", read.Logged, column(result.History, "val_loss"), 1e-7)
	if got, want := read.Histograms["train/conv2d/kernel"], [][2]float64{{0, 162}, {2, 162}}; !slices.Equal(got, want) {
		t.Errorf("histograms at (step, count) %v, want %v", got, want)
	}
}

func column(history metrics.History, name string) (values []float32) {
	for _, logs := range history {
		values = append(values, float32(logs[name]))
	}
	return values
}
