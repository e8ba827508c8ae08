package training

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// eventful uses everything that a checkpoint must hold. Its wide layer makes writing one take a while.
var eventful = []string{"augment={rotation_range: 20}", "fit.steps_per_epoch=3", "compile.optimizer={Adam: {use_ema: true}}",
	"model.layers.4={Dense: 64}", "model.layers.5=Flatten",
	`fit.callbacks=[{EarlyStopping: {patience: 100, restore_best_weights: true}}, {ReduceLROnPlateau: {patience: 2, factor: 0.8}}, TensorBoard]`}

func eventfulConfig(t *testing.T, overrides ...string) *config.Config {
	cfg := tinyConfig(t, slices.Concat(eventful, overrides)...)
	cfg.Model.Layers = append(cfg.Model.Layers, config.Named("Dense", config.Args{"units": 32}), config.Named("Dense", config.Args{"units": 4}))
	return cfg
}

func sameRun(t *testing.T, got, want *Result) {
	t.Helper()
	if !slices.Equal(valuesOf(modelIn(t, got.Dir)), valuesOf(modelIn(t, want.Dir))) {
		t.Error("the weights differ from those of an uninterrupted run")
	}
	for _, name := range []string{"loss", "accuracy", "val_loss", "learning_rate"} {
		testkit.Close(t, name, column(got.History, name), column(want.History, name), 0)
	}
}

const childArgument = "train-as-child"

// trainAsChild resumes a run, and prints the number of finished epochs as it starts training.
func trainAsChild(configPath, dir string) int {
	announce := Callback{TrainBegin: func(f *Fit) error {
		_, err := fmt.Println(f.Epoch())
		return err
	}}
	cfg, err := config.Load(configPath)
	if err == nil {
		_, err = Train(context.Background(), cfg, Options{Dir: dir, Resume: true, Callbacks: []Callback{announce}})
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	return 0
}

func TestKilledTwentyTimesEndsWithTheSameBits(t *testing.T) {
	cfg := eventfulConfig(t, "fit.epochs=70")
	text, err := schema.MarshalYAML(cfg)
	testkit.Must(t, err)
	configPath, dir := filepath.Join(t.TempDir(), "model.yaml"), filepath.Join(t.TempDir(), "run")
	testkit.Must(t, os.WriteFile(configPath, text, 0o666))
	random := rand.New(rand.NewPCG(1, 2))
	var history []byte
	rows := func() int { return max(0, bytes.Count(history, []byte("\n"))-1) }
	reread := func() {
		now, _ := os.ReadFile(filepath.Join(dir, runfolder.HistoryFile))
		if !bytes.HasPrefix(now, history) {
			t.Fatalf("earlier rows changed:\n%s\nwere\n%s", now, history)
		}
		history = now
	}
	midWrite := 0
	for kill := range 20 {
		child := exec.CommandContext(t.Context(), os.Args[0], childArgument, configPath, dir)
		output, err := child.StdoutPipe()
		testkit.Must(t, err)
		testkit.Must(t, child.Start())
		line, _ := bufio.NewReader(output).ReadString('\n')
		var finished int
		if _, err := fmt.Sscan(line, &finished); err != nil || finished < rows() {
			t.Fatalf("with %d rows of history, the resumed run said %q", rows(), line)
		}
		// Every other kill waits for a checkpoint's draft; the others fall anywhere in the next epochs.
		drafts := func() bool {
			found, _ := filepath.Glob(filepath.Join(dir, runfolder.CheckpointsFolder, ".partial-*"))
			return len(found) > 0
		}
		for deadline := time.Now().Add(10 * time.Second); kill%4 > 0 && !drafts() && time.Now().Before(deadline); {
			time.Sleep(200 * time.Microsecond)
		}
		if kill%2 == 0 || kill%4 == 3 {
			time.Sleep(time.Duration(random.IntN(40_000)) * time.Microsecond)
		}
		testkit.Must(t, child.Process.Kill())
		_ = child.Wait() // it was killed
		if reread(); drafts() {
			midWrite++
		}
	}
	if midWrite == 0 || rows() == 0 {
		t.Errorf("%d kills fell in a checkpoint's writing, and %d epochs were finished; want some of each", midWrite, rows())
	}
	cfg, err = config.Load(configPath)
	testkit.Must(t, err)
	sameRun(t, train(t, cfg, Options{Dir: dir, Resume: true}), train(t, cfg, Options{}))
	reread()
}

func TestInterruptSavesMidEpochInAnyStage(t *testing.T) {
	base := train(t, tinyConfig(t), Options{})
	cfg := tinyConfig(t, onTopOf(base, "fit.epochs=3", "fit.stages=[{epochs: 3, trainable: true}]",
		"fit.callbacks=[{EarlyStopping: {patience: 9, restore_best_weights: true}}]")...)
	dir, steps := t.TempDir(), 0
	for {
		ctx, interrupt := context.WithCancel(t.Context())
		everySeventh := Callback{BatchEnd: func(*Fit) error {
			if steps++; steps%7 == 0 {
				interrupt()
			}
			return nil
		}}
		result, err := Train(ctx, cfg, Options{Dir: dir, Resume: true, Callbacks: []Callback{everySeventh}})
		interrupt()
		if _, interrupted := errors.AsType[*Interrupted](err); !interrupted {
			testkit.Must(t, err)
			sameRun(t, result, train(t, cfg, Options{}))
			break
		}
	}
	if steps != 6*5 {
		t.Errorf("took %d steps, want 30: none twice", steps)
	}
}

func TestExtendingKeepsTheExportsUntilTheNewOnesAreWhole(t *testing.T) {
	first := train(t, eventfulConfig(t, "fit.epochs=4"), Options{})
	exported := valuesOf(modelIn(t, first.Dir))
	check := Callback{EpochEnd: func(f *Fit) error {
		if !slices.Equal(valuesOf(modelIn(t, filepath.Join(f.Dir(), runfolder.SavedModelDir))), exported) {
			t.Error("the export changed before the run ended")
		}
		_, err := Train(t.Context(), eventfulConfig(t), Options{Dir: f.Dir(), Resume: true})
		if err == nil || !strings.Contains(err.Error(), "another process is writing") {
			t.Errorf("a second writer got %v", err)
		}
		return nil
	}}
	longer := eventfulConfig(t, "fit.epochs=9")
	sameRun(t, train(t, longer, Options{Dir: first.Dir, Resume: true, Callbacks: []Callback{check}}), train(t, longer, Options{}))
}

func TestResumeRefusesAnotherRun(t *testing.T) {
	dir := train(t, tinyConfig(t), Options{}).Dir
	before, err := os.ReadFile(filepath.Join(dir, runfolder.ConfigFile))
	testkit.Must(t, err)
	for override, want := range map[string]string{
		"data.exclude=[0003.png]":  "the train images",
		"model.layers.0.filters=7": "the model changed",
		"fit.batch_size=4":         "fit (other than its epochs) changed",
		"fit.epochs=1":             "fit.epochs must be at least",
	} {
		if _, err := Train(t.Context(), tinyConfig(t, override), Options{Dir: dir, Resume: true}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", override, err, want)
		}
	}
	if after, _ := os.ReadFile(filepath.Join(dir, runfolder.ConfigFile)); !bytes.Equal(after, before) {
		t.Error("a refused resume changed config.yaml")
	}

	path := filepath.Join(dir, runfolder.CheckpointFile)
	file, err := os.ReadFile(path)
	testkit.Must(t, err)
	file[len(file)/2] ^= 1
	testkit.Must(t, os.WriteFile(path, file, 0o666))
	if _, err := Train(t.Context(), tinyConfig(t), Options{Dir: dir, Resume: true}); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("a damaged checkpoint gave %v", err)
	}
}

// A limit on the size of files fails a write part of the way, as a full disk does.
func TestAFailedWriteLeavesTheLastCheckpoint(t *testing.T) {
	if log := flag.Lookup("test.testlogfile"); log != nil && log.Value.String() != "" {
		t.Skip("the limit on file sizes would also hit the log of Go's test cache; run with -count=1")
	}
	dir := train(t, tinyConfig(t), Options{}).Dir
	var limit syscall.Rlimit
	testkit.Must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	signal.Ignore(syscall.SIGXFSZ)
	defer signal.Reset(syscall.SIGXFSZ)
	fill := Callback{TrainBegin: func(*Fit) error {
		return syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4096, Max: limit.Max})
	}}
	longer := tinyConfig(t, "fit.epochs=4")
	_, err := Train(t.Context(), longer, Options{Dir: dir, Resume: true, Callbacks: []Callback{fill}})
	testkit.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if err == nil || !strings.Contains(err.Error(), "could not write the checkpoint") {
		t.Fatalf("got %v", err)
	}
	sameRun(t, train(t, longer, Options{Dir: dir, Resume: true}), train(t, longer, Options{}))
}
