package training

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestTheSeedAloneDecidesTheWeights(t *testing.T) {
	weights := func(overrides ...string) []float32 {
		return valuesOf(modelIn(t, train(t, tinyConfig(t, append(overrides, "augment={rotation_range: 20}")...), Options{}).Dir))
	}
	first := weights()
	if !slices.Equal(first, weights()) {
		t.Error("the same seed gave other weights")
	}
	if slices.Equal(first, weights("seed=4")) {
		t.Error("another seed gave the same weights")
	}
}

func TestMemoryIsFlatOverTenThousandSteps(t *testing.T) {
	var resident []float64
	measure := Callback{EpochEnd: func(*Fit) error {
		resident = append(resident, testkit.ResidentMB(t))
		return nil
	}}
	train(t, tinyConfig(t, "fit.epochs=6", "fit.steps_per_epoch=2000", "augment={horizontal_flip: true}"), Options{Callbacks: []Callback{measure}})
	if growth := resident[5] - resident[0]; growth > 8 {
		t.Errorf("resident memory grew by %.1f MB over 10,000 steps: %v", growth, resident)
	}
}

func TestClassWeights(t *testing.T) {
	for stated, want := range map[string][]float32{
		"balanced":            {0.5, 1, 2, 2},
		"{disc: 2, 3: 0.5}":   {1, 2, 1, 0.5},
		"{RING: 3, cross: 0}": {0, 1, 3, 1},
	} {
		j, err := prepare(t.Context(), tinyConfig(t, "fit.class_weight="+stated))
		testkit.Must(t, err)
		got, err := j.classWeights([]int{8, 4, 2, 2}, 16)
		testkit.Must(t, err)
		testkit.Close(t, stated, got, want, 0)
	}
}

func TestOneSigmoidOutputIsThresholded(t *testing.T) {
	result := train(t, tinyConfig(t, "data.classes=[cross, disc]", "fit.epochs=25", "model.layers.1=Identity",
		"model.layers.5.Dense={units: 1, activation: sigmoid}"), Options{})
	seconds := 0
	for _, p := range result.Predictions {
		if seconds += p.Predicted; (p.Probabilities[1] > 0.5) != (p.Predicted == 1) {
			t.Errorf("got %+v", p)
		}
	}
	if last := result.History[len(result.History)-1]; seconds == 0 || last["val_accuracy"] != result.Scores.Accuracy {
		t.Errorf("%d images of the second class; accuracy %v, in training %v", seconds, result.Scores.Accuracy, last["val_accuracy"])
	}
}

func TestDivergenceStopsAndKeepsTheLastGoodCheckpoint(t *testing.T) {
	explode := Callback{EpochEnd: func(f *Fit) error {
		if f.Epoch() == 2 {
			f.SetLearningRate(1e38)
		}
		return nil
	}}
	dir := t.TempDir()
	_, err := Train(t.Context(), tinyConfig(t, "fit.epochs=5"), Options{Dir: dir, Callbacks: []Callback{explode}})
	if !errors.Is(err, ErrDiverged) || !strings.Contains(err.Error(), "epoch 3") {
		t.Fatalf("got %v", err)
	}
	kept := train(t, tinyConfig(t), Options{Dir: dir, Resume: true})
	if !slices.Equal(valuesOf(modelIn(t, kept.Dir)), valuesOf(modelIn(t, train(t, tinyConfig(t), Options{}).Dir))) {
		t.Error("the checkpoint does not hold the weights of epoch 2")
	}
}

// onTopOf returns the overrides that put a new head on a run's frozen first layers.
func onTopOf(base *Result, more ...string) []string {
	return append([]string{fmt.Sprintf("model={from: %q, cut_at: max_pooling2d, trainable: false, layers: [Flatten, {Dropout: 0.1}, {Dense: 4}]}", base.Dir)}, more...)
}

func TestAFrozenBaseNeverChangesAndItsCacheChangesNothing(t *testing.T) {
	base := train(t, tinyConfig(t), Options{})
	computed := 0
	count := Options{Progress: func(task string, done, total int) {
		if strings.Contains(task, "frozen") && done == total {
			computed++
		}
	}}
	cached := modelIn(t, train(t, tinyConfig(t, onTopOf(base, "fit.epochs=4")...), count).Dir)
	if computed != 2 {
		t.Errorf("the frozen layers ran over %d splits, want each of the two once", computed)
	}
	if !slices.Equal(valuesOf(cached, "conv2d", "batch_normalization"), valuesOf(modelIn(t, base.Dir), "conv2d", "batch_normalization")) {
		t.Error("the frozen weights or statistics changed")
	}
	uncached := modelIn(t, train(t, tinyConfig(t, onTopOf(base, "fit.epochs=4", "fit.feature_cache_mb=0")...), Options{}).Dir)
	testkit.Close(t, "the head with the cache", valuesOf(cached, "dense"), valuesOf(uncached, "dense"), 1e-5)
}

func TestStagesUnfreezeAtTheirOwnRate(t *testing.T) {
	base := train(t, tinyConfig(t), Options{})
	result := train(t, tinyConfig(t, onTopOf(base, "fit.stages=[{epochs: 1, learning_rate: 1e-4, trainable: true, train_batch_norm: false}]")...), Options{})
	testkit.Close(t, "rates", column(result.History, "learning_rate"), []float32{1e-3, 1e-3, 1e-4}, 0)
	for layer, wantSame := range map[string]bool{"conv2d": false, "batch_normalization": true} {
		if same := slices.Equal(valuesOf(modelIn(t, result.Dir), layer), valuesOf(modelIn(t, base.Dir), layer)); same != wantSame {
			t.Errorf("%s is unchanged: %v, want %v", layer, same, wantSame)
		}
	}
}

func TestWhatAnEarlierRunTrainedOnStaysOutOfTheTest(t *testing.T) {
	base := train(t, tinyConfig(t, "data.validation_split=0.5"), Options{})
	splits, err := os.ReadFile(filepath.Join(base.Dir, runfolder.SplitsFile))
	testkit.Must(t, err)
	next := train(t, tinyConfig(t, "seed=9", "data.test_split=0.3", fmt.Sprintf("model={from: %q}", base.Dir)), Options{})
	for _, p := range next.Predictions {
		if row := fmt.Sprintf("%s,%s,train", p.Path, next.Scores.Classes[p.True]); strings.Contains(string(splits), row) {
			t.Errorf("%s is tested, but the first run trained on it", p.Path)
		}
	}
	if next.Scores.Split != "test" || next.Scores.Optimistic {
		t.Errorf("got %+v", next.Scores)
	}
}

func TestCallbacksSeeTheClassesAndTheFittedRecipe(t *testing.T) {
	var classes []string
	var mean []float64
	see := Callback{TrainBegin: func(f *Fit) error { classes, mean = f.Classes, f.Recipe.Mean; return nil }}
	result := train(t, tinyConfig(t, "fit.epochs=1", "preprocess.featurewise_center=true"), Options{Callbacks: []Callback{see}})
	if !slices.Equal(classes, result.Scores.Classes) || len(mean) != 3 {
		t.Errorf("got the classes %q and the mean %v", classes, mean)
	}
}
