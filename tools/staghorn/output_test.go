package main

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

var (
	outputPasses = flag.Int("output.passes", 1, "how often TestNoUserFileChanges runs each command with and without --force")
	outputSeed   = flag.Uint64("output.seed", 1, "the seed of TestNoUserFileChanges")
)

const outputConfig = `
data: {train: photos, validation_split: 0.25}
preprocess: {target_size: [8, 8], rescale: 1/255}
model: {layers: [{Conv2D: {filters: 2, kernel_size: 3}}, Flatten, {Dense: {units: 4, activation: softmax}}]}
fit: {epochs: 2, verbose: 2, callbacks: [ModelCheckpoint, TensorBoard, {CSVLogger: {filename: log.csv}}]}
tune: {search: {fit.batch_size: [8]}}
`

// writingCommands each come with the files in their target whose place a user's own may have taken.
var writingCommands = []struct{ line, namesakes string }{
	{"train model.yaml -o run --set data.folds=2", "run/metrics.json run/config.yaml run/figures/loss.svg run/log.csv run/folds/1/report.html"},
	{"tune model.yaml -o search", "search/best.yaml search/trial-1/history.csv"},
	{"evaluate run photos -o scored", "scored/metrics.json scored/report.html"},
	{"explain run photos/disc -o explained", "explained/0001.gradcam.png"},
	{"inspect model.yaml -o audit", "audit/exclude.csv audit/samples.png"},
	{"export run exported", "exported/variables/notes.txt"},
	{"export run copy.keras", ""},
	{"export run versions --publish", ""},
	{"predict run photos -o answers.csv --figure photos/answers.png", ""},
	{"compare run --figure curves.png", ""},
	{"train run/config.yaml -o run --set seed=9", "run/model.h5"},
	{"train more.yaml -o run", ""},
}

func staghornIn(t *testing.T, dir, line string) (*exec.Cmd, *bytes.Buffer) {
	command, said := exec.CommandContext(t.Context(), "staghorn", strings.Fields(line)...), &bytes.Buffer{}
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), "CUDA_VISIBLE_DEVICES="), said
	return command, said
}

func mustRun(t *testing.T, dir, line string) {
	t.Helper()
	if command, said := staghornIn(t, dir, line); command.Run() != nil {
		t.Fatalf("%s: %s", line, said)
	}
}

func outputProject(t *testing.T) string {
	dir := t.TempDir()
	testkit.Must(t, shapes.Draw(filepath.Join(dir, "photos"), 4, 16, 1))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "model.yaml"), []byte(outputConfig), 0o666))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "more.yaml"), []byte("data: {train: photos}\nmodel: {from: run}\nfit: {epochs: 2}"), 0o666))
	return dir
}

// pathsUnder lists what is there now; entries may vanish meanwhile.
func pathsUnder(dir string, keep func(fs.DirEntry) bool) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && keep(entry) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func isDraft(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), ".partial-") }

// runAndSignal sends the signal once so many drafts have been seen under dir, unless the command ends first.
func runAndSignal(t *testing.T, command *exec.Cmd, drafts int, signal syscall.Signal) (sent bool) {
	testkit.Must(t, command.Start())
	ended := make(chan struct{})
	go func() {
		_ = command.Wait() // the caller reads ProcessState
		close(ended)
	}()
	for seen := map[string]bool{}; len(seen) < drafts; {
		select {
		case <-ended:
			return false
		case <-time.After(2 * time.Millisecond):
		}
		for _, path := range pathsUnder(command.Dir, isDraft) {
			seen[path] = true
		}
	}
	sent = command.Process.Signal(signal) == nil
	<-ended
	return sent
}

var resumeAdvice = regexp.MustCompile("continue it with `staghorn (.*)`")

// The seed fixes the files, the flags, the signal and after how many drafts it is sent. The properties
// hold wherever it lands.
func TestNoUserFileChanges(t *testing.T) {
	template := outputProject(t)
	for _, c := range writingCommands[:len(writingCommands)-2] {
		mustRun(t, template, c.line)
	}
	var rounds, signalled, resumed, refused int
	for round := range *outputPasses * 2 * len(writingCommands) {
		random := rand.New(rand.NewPCG(*outputSeed, uint64(round)))
		c, dir := writingCommands[round/2%len(writingCommands)], filepath.Join(t.TempDir(), "project")
		line := c.line
		if round%2 == 1 && !strings.Contains(line, "--publish") {
			line += " --force"
		}
		testkit.Must(t, os.CopyFS(dir, os.DirFS(template)))
		if random.IntN(3) == 0 { // as the first release left it
			for _, record := range pathsUnder(dir, func(entry fs.DirEntry) bool { return entry.Name() == ".staghorn" }) {
				testkit.Must(t, os.Remove(record))
			}
		}
		words := strings.Fields(line)
		resumable := words[0] == "train" || words[0] == "tune"
		fresh := round%2 == 0 && words[1] == "model.yaml" && resumable
		if fresh {
			line = strings.Replace(line, "-o ", "-o fresh/", 1)
		}
		var planted []string
		for _, folder := range pathsUnder(dir, fs.DirEntry.IsDir) {
			if !strings.Contains(folder, "/exported") {
				planted = append(planted, filepath.Join(folder, []string{"notes.txt", "mine.svg", "mine.h5"}[random.IntN(3)]))
			}
		}
		if namesakes := strings.Fields(c.namesakes); len(namesakes) > 0 && random.IntN(4) == 0 {
			planted = append(planted, filepath.Join(dir, namesakes[random.IntN(len(namesakes))]))
		}
		for _, path := range planted {
			testkit.Must(t, os.WriteFile(path, []byte("the user's "+path), 0o666))
		}
		users := map[string][]byte{}
		for _, path := range slices.Concat(planted, pathsUnder(filepath.Join(dir, "photos/disc"), func(e fs.DirEntry) bool { return !e.IsDir() }),
			[]string{filepath.Join(dir, "model.yaml"), filepath.Join(dir, "more.yaml")}) {
			users[path], _ = os.ReadFile(path)
		}
		loads := func(name string) bool {
			_, err := savedmodels.Read(filepath.Join(dir, name), savedmodels.Options{})
			return err == nil
		}
		models := slices.DeleteFunc(strings.Fields("run run/saved_model search/trial-1 exported copy.keras versions/1"), func(name string) bool { return !loads(name) })
		signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE}[random.IntN(6)]
		drafts := 1 + random.IntN(map[string]int{"train": 40, "tune": 25, "evaluate": 6}[words[0]]+1)
		describe := fmt.Sprintf("round %d, `%s`, %v after %d drafts", round, line, signal, drafts)
		verify := func() {
			for path, want := range users {
				if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
					t.Fatalf("%s: %s changed (%v)", describe, path, err)
				}
			}
			for _, name := range models {
				if !loads(name) {
					t.Fatalf("%s: %s no longer loads", describe, name)
				}
			}
		}

		command, said := staghornIn(t, dir, line)
		if rounds++; runAndSignal(t, command, drafts, signal) {
			signalled++
		}
		verify()
		if strings.Contains(said.String(), "context canceled") {
			t.Errorf("%s: an interruption is not named as one: %s", describe, said)
		}
		next := ""
		switch advice := resumeAdvice.FindStringSubmatch(said.String()); {
		case advice != nil:
			if strings.Contains(said.String(), "stays until") && !strings.Contains(said.String(), "still stands") {
				t.Errorf("%s: the earlier run is not mentioned: %s", describe, said)
			}
			next, resumed = advice[1], resumed+1
		case strings.Contains(said.String(), "never replaced"):
			if refused++; strings.Contains(said.String(), "--force") {
				t.Errorf("%s: a refusal advises --force: %s", describe, said)
			}
		case strings.Contains(said.String(), "replace it with --force"):
			if *outputPasses > 1 {
				next = line + " --force"
			}
		case command.ProcessState.ExitCode() == -1 && signal == syscall.SIGKILL:
			next = line
			staged := words[1] == "model.yaml" &&
				slices.ContainsFunc([]string{"run/.replacement/config.yaml", "search/.replacement/tune.json"}, func(name string) bool {
					return wholefile.Exists(filepath.Join(dir, name))
				})
			if fresh || staged && random.IntN(2) == 0 {
				next = strings.TrimSuffix(line, " --force") + " --resume"
			}
		case command.ProcessState.ExitCode() == -1,
			command.ProcessState.ExitCode() == 1 && !slices.Contains(planted, filepath.Join(dir, "run/config.yaml")):
			t.Fatalf("%s: %v: %s", describe, command.ProcessState, said)
		}
		if next != "" {
			t.Log(describe, "; then", next)
			mustRun(t, dir, next)
			verify()
			if left := pathsUnder(dir, func(e fs.DirEntry) bool { return isDraft(e) || e.Name() == ".replacement" }); len(left) > 0 {
				t.Errorf("%s: `%s` left %q", describe, next, left)
			}
		}
		testkit.Must(t, os.RemoveAll(dir))
	}
	t.Logf("%d rounds: %d signalled, %d resumed as advised, %d refused", rounds, signalled, resumed, refused)
}

func TestFilesAreWrittenWhenTheReaderLeaves(t *testing.T) {
	dir := outputProject(t)
	reader, writer, err := os.Pipe()
	testkit.Must(t, err)
	testkit.Must(t, reader.Close())
	defer writer.Close()
	for _, c := range [][2]string{
		{"train model.yaml -o run", "run/report.html"},
		{"predict run photos -o p.csv", "p.csv"},
		{"explain run photos --threads 1", "explanations/0003.gradcam-4.png"},
	} {
		command, _ := staghornIn(t, dir, c[0])
		command.Stdout, command.Stderr = writer, writer
		if err := command.Run(); err != nil {
			t.Errorf("%s: %v", c[0], err)
		}
		_, err := os.Stat(filepath.Join(dir, c[1]))
		testkit.Must(t, err)
	}
}
