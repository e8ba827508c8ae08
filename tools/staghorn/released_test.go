package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// unpackRelease returns a folder with what the first release stored; testdata/released/record.py lists it.
func unpackRelease(t *testing.T) string {
	archive, err := zip.OpenReader("testdata/released/eb49505.zip")
	testkit.Must(t, err)
	defer archive.Close()
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, archive))
	testkit.Must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".yaml", ".csv", ".json"}, filepath.Ext(path)) {
			return err
		}
		text, err := os.ReadFile(path)
		testkit.Must(t, err)
		return os.WriteFile(path, bytes.ReplaceAll(text, []byte("/tmp/released"), []byte(dir)), 0o666)
	}))
	return dir
}

func runIn(t *testing.T, dir, program string, arguments ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, arguments...)
	command.Dir, command.Stderr = dir, &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(arguments, " "), err, &stderr)
	}
	return output
}

// supersededKeys may differ from the first release's answers. Its photos hold bursts, which intervals now
// count once, and which make a score optimistic where they cross the splits.
var supersededKeys = []string{"version", "accuracy_interval", "optimistic", "seconds"}

// differences lists where got lacks or changes a value of want. Another processor may round differently.
func differences(at string, got, want any) (found []string) {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range want {
			if !slices.Contains(supersededKeys, key) {
				found = append(found, differences(at+"."+key, object[key], value)...)
			}
		}
		return found
	case []any:
		if list, _ := got.([]any); len(list) == len(want) {
			for i := range want {
				found = append(found, differences(fmt.Sprint(at, ".", i), list[i], want[i])...)
			}
			return found
		}
	case float64:
		if number, isNumber := got.(float64); isNumber && math.Abs(number-want) < 1e-3 {
			return nil
		}
	default:
		if got == want {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s is %v, want %v", at, got, want)}
}

func TestWhatTheFirstReleaseStoredGivesItsAnswers(t *testing.T) {
	t.Parallel()
	dir := unpackRelease(t)
	text, err := os.ReadFile(filepath.Join(dir, "answers.json"))
	testkit.Must(t, err)
	var recorded []struct {
		Command string
		Answer  any
	}
	testkit.Must(t, json.Unmarshal(text, &recorded))
	for _, want := range recorded {
		var got any
		testkit.Must(t, json.Unmarshal(runIn(t, dir, "staghorn", append(strings.Fields(want.Command), "--json")...), &got))
		for _, difference := range differences("", got, want.Answer) {
			t.Errorf("%s: %s", want.Command, difference)
		}
	}
}

func TestWhatTheFirstReleaseStoredCanBeReplaced(t *testing.T) {
	t.Parallel()
	dir := unpackRelease(t)
	for _, command := range []string{"export finished saved", "evaluate finished photos -o scored", "train eventful.yaml -o finished",
		"train binary.yaml -o folds --set data.folds=2", "tune binary.yaml -o tuned"} {
		runIn(t, dir, "staghorn", append(strings.Fields(command), "--force")...)
	}
}

func TestUsersChangesToTheFirstReleasesFilesAreKept(t *testing.T) {
	t.Parallel()
	dir := unpackRelease(t)
	edit := func(name, old, new string) (before, after []byte) {
		before, err := os.ReadFile(filepath.Join(dir, name))
		testkit.Must(t, err)
		after = bytes.ReplaceAll(before, []byte(old), []byte(new))
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), after, 0o666))
		return before, after
	}
	for _, c := range [][3]string{{"model.h5", "format_version", "other_contents"}, {"checkpoints/model.h5", "format_version", "other_contents"},
		{"saved_model/saved_model.pb", "staghorn", "tf.keras"}, {"predictions.csv", "\n/", ",checked\n/"}, {"splits.csv", "train\n", "train,blurred\n"},
		{"history.csv", "\n2,", ",best\n2,"}, {"log.csv", "\n1,", ",best\n1,"}} {
		name := "finished/" + c[0]
		before, _ := edit(name, c[1], c[2])
		for _, line := range []string{"train finished --resume", "train eventful.yaml -o finished --force"} {
			if command, said := staghornIn(t, dir, line); command.Run() == nil || !strings.Contains(said.String(), name+" was not written") {
				t.Fatalf("%s with a changed %s: %s", line, name, said)
			}
		}
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), before, 0o666))
	}
	_, corrected := edit("finished/predictions.csv", ",blue,", ",red,")
	for range 2 {
		mustRun(t, dir, "train finished --resume")
	}
	if kept, err := os.ReadFile(filepath.Join(dir, "finished/earlier/predictions.csv")); !bytes.Equal(kept, corrected) {
		t.Errorf("the corrected labels were lost (%v)", err)
	}
	if _, err := os.Stat(filepath.Join(dir, "finished/earlier-2")); err == nil {
		t.Error("the files were kept twice")
	}
}

func TestTheFirstReleasesExamplesAndDocsStillWork(t *testing.T) {
	t.Parallel()
	dir := unpackRelease(t)
	configs, err := filepath.Glob(filepath.Join(dir, "examples/*.yaml"))
	if testkit.Must(t, err); len(configs) != 14 {
		t.Fatalf("got %d example configs, want 14", len(configs))
	}
	for _, path := range configs {
		runIn(t, dir, "staghorn", "summary", path)
	}

	checkout, err := filepath.Abs("../..")
	testkit.Must(t, err)
	testkit.Must(t, os.CopyFS(filepath.Join(dir, "docs"), os.DirFS("testdata/released/docs")))
	runIn(t, dir, "cp", filepath.Join(checkout, "go.mod"), filepath.Join(checkout, "go.sum"), ".")
	const module = "github.com/staghorn-ml/staghorn"
	runIn(t, dir, "go", "mod", "edit", "-module=example.com/user", "-require="+module+"@v0.0.0", "-replace="+module+"="+checkout)
	runIn(t, dir, "go", "build", "./examples/...")
	got := string(runIn(t, dir, "go", "run", "./docs", "eventful.yaml", "photos/red/1-0.jpg"))
	if want := "[blue green red] 3 true true true true\n3 true\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
