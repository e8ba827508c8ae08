package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// stdoutOf runs a command in this process, and returns what it printed as its result.
func stdoutOf(t *testing.T, command *cobra.Command, args ...string) (string, error) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	testkit.Must(t, err)
	defer file.Close()
	defer func(stdout, stderr *os.File) { os.Stdout, os.Stderr = stdout, stderr }(os.Stdout, os.Stderr)
	os.Stdout, os.Stderr = file, nil
	command.SetArgs(args)
	failure := command.ExecuteContext(t.Context())
	printed, err := os.ReadFile(file.Name())
	testkit.Must(t, err)
	return string(printed), failure
}

// writeGrayNoise fills a folder with PNG files, 24 wide and 16 high, that depend on their numbers alone.
func writeGrayNoise(t *testing.T, folder string, from, to int) {
	t.Helper()
	testkit.Must(t, os.MkdirAll(folder, 0o777))
	for number := from; number < to; number++ {
		picture := image.NewGray(image.Rect(0, 0, 24, 16))
		_, _ = rand.NewChaCha8([32]byte{byte(number)}).Read(picture.Pix)
		var file bytes.Buffer
		testkit.Must(t, png.Encode(&file, picture))
		testkit.Must(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(number, ".png")), file.Bytes(), 0o666))
	}
}

func TestInspectFindsProblemsAndItsListRemovesThem(t *testing.T) {
	t.Chdir(t.TempDir())
	writeGrayNoise(t, "set/train/a", 0, 7)
	writeGrayNoise(t, "set/train/b", 6, 12)
	writeGrayNoise(t, "set/test/b", 11, 14)
	testkit.Must(t, os.WriteFile("set/train/a/=empty.jpg", nil, 0o666))
	printed, err := stdoutOf(t, inspectCommand(), "set", "-o", "audit")
	testkit.Must(t, err)
	for _, want := range []string{
		"PNG (16)", "grayscale (16)", "24x16 (16)", "cannot be decoded: 1", "two labels: 1", "two splits: 1", "train/b/11.png (b, train)", "left out: 1",
	} {
		if !strings.Contains(printed, want) {
			t.Errorf("want %q in:\n%s", want, printed)
		}
	}
	written, _ := filepath.Glob("audit/[^.]*")
	if want := []string{"audit/audit.json", "audit/batch.png", "audit/classes.png", "audit/exclude.csv", "audit/samples.png"}; !slices.Equal(written, want) {
		t.Errorf("wrote %q, want %q", written, want)
	}

	printed, err = stdoutOf(t, inspectCommand(), "set", "--json", "--set", "data.exclude=audit/exclude.csv")
	testkit.Must(t, err)
	var audit dataset.Audit
	testkit.Must(t, json.Unmarshal([]byte(printed), &audit))
	if audit.Images != 13 || len(audit.Skipped)+len(audit.Duplicates)+len(audit.LeftOut) > 0 {
		t.Errorf("after excluding: %s", printed)
	}
}

func TestInspectOverwritesNothingAndStaysOutOfTheData(t *testing.T) {
	t.Chdir(t.TempDir())
	writeGrayNoise(t, "set/a", 0, 4)
	writeGrayNoise(t, "set/b", 4, 8)
	testkit.Must(t, os.WriteFile("exclude.csv", []byte("filepath\n"), 0o666))
	if _, err := stdoutOf(t, inspectCommand(), "set", "-o", "."); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v, want an error that exclude.csv exists", err)
	}
	for want, args := range map[string][]string{
		"was not written by Staghorn": {"set", "-o", ".", "--force"},
		"is an input":                 {"set", "-o", ".", "--force", "--set", "data.exclude=exclude.csv"},
	} {
		if _, err := stdoutOf(t, inspectCommand(), args...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
	_, err := stdoutOf(t, inspectCommand(), "set", "-o", "set/audit")
	testkit.Must(t, err)
	if files, _ := dataset.Files("set"); len(files) != 8 {
		t.Errorf("the data set now has the files %q", files)
	}
}
