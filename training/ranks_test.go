package training

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/training/cluster"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

const rankArgument = "train-as-rank"

// errand is one call of Train, for each rank to make.
type errand struct {
	Set              []string // over tinyText
	Dir              string
	Resume, StockOps bool
	// Mishap befalls the last rank alone after the step At: kill, fail, interrupt, stop, or a differing config.
	Mishap string
	At     int
}

// outcome is what Train returned on one rank.
type outcome struct {
	Err         string
	Interrupted bool
	History     metrics.History
	Scores      *metrics.Scores
}

func (e errand) run(ranks *cluster.Group) outcome {
	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	if ranks.Rank() < ranks.Size()-1 {
		e.Mishap = ""
	}
	if strings.Contains(e.Mishap, "=") {
		e.Set = append(e.Set, e.Mishap)
	}
	mishap := Callback{BatchEnd: func(f *Fit) error {
		switch due := f.at.Drawn == e.At; {
		case due && e.Mishap == "kill":
			for !exists(filepath.Join(f.Dir(), runfolder.CheckpointFile)) {
				time.Sleep(time.Millisecond)
			}
			return syscall.Kill(os.Getpid(), syscall.SIGKILL)
		case due && e.Mishap == "fail":
			return errors.New("the disk is gone")
		case due && e.Mishap == "interrupt":
			interrupt()
		case due && e.Mishap == "stop":
			f.Stop()
		}
		return nil
	}}
	cfg, err := config.Parse([]byte(tinyText), e.Set...)
	var result *Result
	if err == nil {
		result, err = Train(ctx, cfg, Options{Dir: e.Dir, Resume: e.Resume, StockOps: e.StockOps, Ranks: ranks, Callbacks: []Callback{mishap}})
	}
	if err != nil {
		_, interrupted := errors.AsType[*Interrupted](err)
		return outcome{Err: err.Error(), Interrupted: interrupted}
	}
	return outcome{History: result.History, Scores: result.Scores}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// trainAsRank runs errands, and has rank 0 print the outcomes of all: by errand, then by rank.
func trainAsRank(plan string) int {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	var errands []errand
	check(json.Unmarshal([]byte(plan), &errands))
	ranks, err := cluster.Join()
	check(err)
	outcomes := make([][]outcome, len(errands))
	for i, e := range errands {
		outcomes[i], err = cluster.Gather(ranks, e.run(ranks))
		check(err)
	}
	if ranks.Leads() {
		check(json.NewEncoder(os.Stdout).Encode(outcomes))
	}
	check(ranks.Exit())
	return 0
}

func onRanks(t *testing.T, count int, errands ...errand) (outcomes [][]outcome, err error) {
	t.Helper()
	if cluster.Library() == "" {
		t.Skip("built without MPI; `make test` installs it")
	}
	plan, err := json.Marshal(errands)
	testkit.Must(t, err)
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	defer stop()
	command := exec.CommandContext(ctx, "mpirun", "-n", fmt.Sprint(count), os.Args[0], rankArgument, string(plan))
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) } // so that it ends its ranks
	command.Env = append(os.Environ(), testkit.MPIEnvironment...)
	output, err := command.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && ctx.Err() == nil {
		return nil, fmt.Errorf("%w: %s", err, exit.Stderr)
	}
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal(output, &outcomes))
	return outcomes, nil
}

// plainErrand takes ten steps on a model that is the same function of any portion of a batch. Its 36
// training images come in batches of 17, 17 and 2: the last leaves one of three ranks without any.
func plainErrand(t *testing.T, more ...string) errand {
	return errand{Dir: filepath.Join(t.TempDir(), "run"), Set: append([]string{"data.train=" + shapesDir,
		"model.layers=[{Conv2D: {filters: 16, kernel_size: 3, activation: relu, kernel_regularizer: {l2: 0.01}}}, MaxPooling2D, Flatten, " +
			"{Dense: {units: 96, activation: tanh, activity_regularizer: {l2: 0.01}}}, {Dense: {units: 4, activation: softmax}}]",
		"augment={rotation_range: 20, horizontal_flip: true, mixup: 0.4}", "compile={optimizer: {SGD: {momentum: 0.9, clipnorm: 1}}, metrics: [AUC]}",
		"fit={epochs: 2, steps_per_epoch: 5, batch_size: 17, class_weight: {0: 3, 2: 0.5}}"}, more...)}
}

// sameTraining compares the change in each weight, and the figures, with those of the errand in one process.
func sameTraining(t *testing.T, e errand, got []outcome) {
	t.Helper()
	alone := errand{Set: e.Set, StockOps: e.StockOps, Dir: filepath.Join(t.TempDir(), "alone")}
	want := alone.run(nil)
	for rank, o := range append(got, want) {
		if o.Err != "" {
			t.Fatalf("rank %d: %s", rank, o.Err)
		}
		for name := range want.History[0] {
			if name != "seconds" {
				testkit.Close(t, name, column(o.History, name), column(want.History, name), 1e-4)
			}
		}
		figures := func(s *metrics.Scores) []float32 { return []float32{float32(s.Loss), float32(s.Accuracy)} }
		testkit.Close(t, "scores", figures(o.Scores), figures(want.Scores), 1e-4)
	}
	first, together, apart := openFit(t, tinyConfig(t, e.Set...)).Model, modelIn(t, e.Dir), modelIn(t, alone.Dir)
	largest := 0.0
	for i, weight := range first.Weights() {
		gotChange, wantChange := together.Weights()[i].Values, apart.Weights()[i].Values
		for j, before := range weight.Values {
			gotChange[j], wantChange[j] = gotChange[j]-before, wantChange[j]-before
		}
		testkit.Close(t, fmt.Sprint("the change in weight ", i), gotChange, wantChange, 1e-3)
		largest = max(largest, testkit.RelativeError(gotChange, wantChange))
	}
	t.Logf("%d ranks: the changes differ by at most %.1e", len(got), largest)
	for _, name := range []string{runfolder.SplitsFile, runfolder.ConfigFile} {
		gotText, _ := os.ReadFile(filepath.Join(e.Dir, name))
		if wantText, err := os.ReadFile(filepath.Join(alone.Dir, name)); err != nil || !slices.Equal(gotText, wantText) {
			t.Errorf("%s differs (%v):\n%s\nwant\n%s", name, err, gotText, wantText)
		}
	}
}

func TestRanksTrainAsOneProcessDoes(t *testing.T) {
	t.Parallel()
	base := train(t, tinyConfig(t), Options{})
	onBase := fmt.Sprintf("model={from: %q, cut_at: conv2d, trainable: false, layers: [Flatten, {Dense: 4}]}", base.Dir)
	for _, count := range []int{2, 3} {
		errands := []errand{plainErrand(t), plainErrand(t, "compile.optimizer=adam", "preprocess.featurewise_std_normalization=true")}
		if count == 3 {
			// TensorFlow computes the equal gradients of these two branches once.
			twins := plainErrand(t, "model.layers=[{Flatten: {name: flat}}, {Dense: {units: 96, name: a}}, {Dense: {units: 96, name: b, inputs: [flat]}}, "+
				"{Add: {inputs: [a, b]}}, {Dense: 4}]", "compile.optimizer=sgd")
			twins.StockOps = true
			errands = append(errands, twins,
				plainErrand(t, onBase, "augment={}", "fit.stages=[{epochs: 1, trainable: true}]", "fit.callbacks=[TensorBoard, "+
					"{CSVLogger: {filename: log.csv}}, ModelCheckpoint, {EarlyStopping: {restore_best_weights: true}}, {ReduceLROnPlateau: {patience: 0}}]"),
				plainErrand(t, onBase, "data.folds=2", "fit.epochs=1"))
		}
		outcomes, err := onRanks(t, count, errands...)
		testkit.Must(t, err)
		for i, e := range errands {
			t.Run(fmt.Sprint(count, " ranks/", i), func(t *testing.T) { sameTraining(t, e, outcomes[i]) })
		}
	}
}

// The mean of a batch is the weighted mean of those of its portions.
func TestRanksAverageTheMovingStatistics(t *testing.T) {
	t.Parallel()
	e := plainErrand(t, "model.layers=[{BatchNormalization: {momentum: 0.5}}, Flatten, {Dense: 4}]")
	outcomes, err := onRanks(t, 3, e)
	testkit.Must(t, err)
	if outcomes[0][0].Err != "" {
		t.Fatal(outcomes[0][0].Err)
	}
	alone := train(t, tinyConfig(t, e.Set...), Options{})
	movingMean := func(dir string) []float32 { return modelIn(t, dir).Nodes[1].Weights[2].Values }
	testkit.Close(t, "the moving mean", movingMean(e.Dir), movingMean(alone.Dir), 1e-5)
}

func TestAKilledRankEndsTheJobAndAnyNumberResumesIt(t *testing.T) {
	t.Parallel()
	e := plainErrand(t, "fit.epochs=4")
	e.Mishap, e.At = "kill", 7
	if _, err := onRanks(t, 3, e); err == nil || exists(filepath.Join(e.Dir, runfolder.H5File)) {
		t.Fatalf("the job gave %v, or an export", err)
	}
	e.Resume, e.Mishap, e.At = true, "interrupt", 13
	outcomes, err := onRanks(t, 2, e)
	testkit.Must(t, err)
	saved, err := runfolder.ReadCheckpoint[position](runfolder.Follow(e.Dir, e.Dir))
	testkit.Must(t, err)
	if slices.ContainsFunc(outcomes[0], func(o outcome) bool { return !o.Interrupted }) || saved.At.Drawn != 13 {
		t.Fatalf("an interruption of rank 1 gave %+v, and saved step %d", outcomes[0], saved.At.Drawn)
	}
	e.Mishap = ""
	sameTraining(t, e, []outcome{e.run(nil)})
}

func TestWhatBefallsOneRankHoldsForAll(t *testing.T) {
	t.Parallel()
	cases := []struct{ mishap, set, want string }{
		{"fail", "seed=3", "the disk is gone"},
		{"seed=4", "seed=3", "ranks 0 and 1 differ in the seed"},
		{"fit.epochs=3", "seed=3", "differ in the epochs"},
		{"data.exclude=[0003.png]", "seed=3", "all ranks must see the same images"},
		{"data.train=/nowhere", "seed=3", "/nowhere"},
		{"", "fit.batch_size=1", "at least their number, 2, got 1"},
		{"", "compile.optimizer={SGD: {learning_rate: 1e30}}", "training diverged"},
		{"stop", "seed=3", ""},
	}
	var errands []errand
	for _, c := range cases {
		e := plainErrand(t, c.set)
		e.Mishap, e.At = c.mishap, 2
		errands = append(errands, e)
	}
	outcomes, err := onRanks(t, 2, errands...)
	testkit.Must(t, err)
	for i, c := range cases {
		for rank, o := range outcomes[i] {
			if !strings.Contains(o.Err, c.want) || c.want == "" && len(o.History) != 1 {
				t.Errorf("%+v: rank %d got %q and %d epochs", c, rank, o.Err, len(o.History))
			}
		}
	}
}
