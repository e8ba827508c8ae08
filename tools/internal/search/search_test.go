package search

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/training"
)

func planOf(text string) ([]string, error) {
	cfg, err := config.Parse([]byte("tune: " + text))
	if err == nil {
		err = cfg.Validate()
	}
	if err != nil {
		return nil, err
	}
	trials, err := plan(cfg.Tune, 1)
	var described []string
	for _, settings := range trials {
		described = append(described, Describe(settings))
	}
	return described, err
}

func TestAGridHasEveryCombination(t *testing.T) {
	got, err := planOf(`{search: {b: [1e-4, "007"], a: [[3, 3], {Adam: {lr: 1/2}}]}}`)
	want := []string{`a=[3, 3], b=0.0001`, `a=[3, 3], b="007"`, `a={Adam: {lr: 1/2}}, b=0.0001`, `a={Adam: {lr: 1/2}}, b="007"`}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestRandomTrialsFillTheirRangeWithoutRepeats(t *testing.T) {
	steps, err := planOf(`{max_trials: 50, search: {a: {min: 0.1, max: 0.5, step: 0.1}}}`)
	if slices.Sort(steps); err != nil || !slices.Equal(steps, []string{"a=0.1", "a=0.2", "a=0.3", "a=0.4", "a=0.5"}) {
		t.Errorf("got %q, %v", steps, err)
	}
	const rates = `{max_trials: %d, search: {a: {min: 1e-5, max: 1e-1, log: true}}}`
	many, err := planOf(fmt.Sprintf(rates, 400))
	testkit.Must(t, err)
	if few, _ := planOf(fmt.Sprintf(rates, 3)); !slices.Equal(few, many[:3]) {
		t.Errorf("more trials changed the first: %q, %q", few, many[:3])
	}
	var decades [4]int
	for _, trial := range many {
		rate, err := strconv.ParseFloat(trial[2:], 64)
		testkit.Must(t, err)
		decades[min(3, int(math.Log10(rate)+5))]++
	}
	if slices.Min(decades[:]) < 70 {
		t.Errorf("the powers of ten got %v trials", decades)
	}
}

func TestBadSearchesAreRefused(t *testing.T) {
	hundreds := "[" + strings.Repeat("1, ", 200) + "]"
	for text, want := range map[string]string{
		`{search: {}}`:                                         "at least one key",
		`{search: {a: []}}`:                                    "needs a list",
		`{search: {a: {min: 2, max: 1}}}`:                      "min must be below max",
		`{search: {a: {min: 0, max: 1, log: true}}}`:           "above 0 with log",
		`{strategy: grid, search: {a: {min: 0, max: 1}}}`:      "must be a list for a grid",
		`{objective: test_accuracy, search: {a: [1]}}`:         "val_accuracy",
		`{search: {a: ` + hundreds + `, b: ` + hundreds + `}}`: "at most 10000 trials",
	} {
		if _, err := planOf(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

func TestAnInterruptedSearchResumesToTheSameResult(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, shapes.Draw(filepath.Join(dir, "shapes"), 10, 16, 1))
	path := filepath.Join(dir, "search.yaml")
	testkit.Must(t, os.WriteFile(path, []byte(`
data: {folds: 2, test_split: 0.2}
preprocess: {target_size: 8, rescale: 1/255}
model: {layers: [Flatten, Dense: {units: 4, activation: softmax}]}
fit: {epochs: 2}
tune: {objective: val_loss, search: {data.train: shapes, compile.optimizer.SGD.learning_rate: [3, 0.01]}}`), 0o666))
	epochs, stopAt := 0, -1
	tune := func(folder string, resume bool) (*Result, error) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		count := training.Callback{EpochEnd: func(*training.Fit) error {
			if epochs++; epochs == stopAt {
				stop()
			}
			return nil
		}}
		cfg, err := config.Load(path)
		testkit.Must(t, err)
		return Tune(ctx, cfg, Options{Dir: filepath.Join(dir, folder), Resume: resume, Callbacks: []training.Callback{count}})
	}
	whole, err := tune("whole", false)
	testkit.Must(t, err)
	epochs, stopAt = 0, 9 // in the first fold of the second trial
	if _, err := tune("broken", false); !errors.As(err, new(*training.Interrupted)) {
		t.Fatalf("got %v, want an interruption", err)
	}
	resumed, err := tune("broken", true)
	testkit.Must(t, err)
	if !reflect.DeepEqual(resumed.Trials, whole.Trials) || resumed.Best != 2 || epochs != 12 {
		t.Errorf("after %d epochs got %+v, want 12 and %+v", epochs, resumed, whole)
	}
}

func TestASearchOfProbesChoosesOverTheirFolds(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, shapes.Draw(filepath.Join(dir, "shapes"), 10, 16, 1))
	cfg, err := config.Parse([]byte(`
preprocess: {target_size: 8, rescale: 1/255}
model: {layers: [Conv2D: {filters: 16, kernel_size: 3, trainable: false}, Flatten, Dense: {units: 4, activation: softmax}]}
fit: {linear_probe: {}}
tune: {search: {fit.linear_probe.regularization: [[0.01], [10]]}}`), "data.train="+filepath.Join(dir, "shapes"), "data.test_split=0.2")
	testkit.Must(t, err)
	result, err := Tune(t.Context(), cfg, Options{Dir: filepath.Join(dir, "search")})
	testkit.Must(t, err)
	comparison, err := Compare(filepath.Join(result.Dir, "trial-1"), filepath.Join(result.Dir, "trial-2"))
	testkit.Must(t, err)
	for i, run := range comparison.Runs {
		if run.Split != "folds" || run.Images != 32 || run.Accuracy != *result.Trials[i].Score || !comparison.SameImages {
			t.Errorf("trial %d scored %v, and its run is %+v", i+1, *result.Trials[i].Score, run)
		}
	}
}

func TestMcNemar(t *testing.T) {
	// 2 * (1 + 10 + 45) / 2^10, and no disagreement at all.
	for disagreements, want := range map[[2]int]float64{{2, 8}: 0.109375, {0, 0}: 1, {3, 3}: 1} {
		leads := slices.Concat([]int{0}, slices.Repeat([]int{1}, disagreements[0]), slices.Repeat([]int{-1}, disagreements[1]))
		if got := mcNemar(leads); !(math.Abs(got-want) < 1e-12) {
			t.Errorf("%v: got %v, want %v", disagreements, got, want)
		}
	}
}
