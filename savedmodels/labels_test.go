package savedmodels

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestClassesComeFromLabelsBesideTheModel(t *testing.T) {
	folder := t.TempDir()
	path, labels := filepath.Join(folder, "model.h5"), filepath.Join(folder, "labels.txt")
	testkit.Must(t, describe(smallClassifier(t).Model).Save(path, false))
	for text, want := range map[string][]string{
		"0 cow\n1 ant\n2 bee\n":                {"cow", "ant", "bee"},
		"\uFEFFcow\r\nfire ant\r\nbee\r\n\r\n": {"cow", "fire ant", "bee"},
		"2:bee\r0:cow\r1:ant":                  {"cow", "ant", "bee"},
		"1 euro\n2 euro\n5 euro":               {"1 euro", "2 euro", "5 euro"},
		"cow\nant":                             nil,
		"cow\nant\ncow":                        nil,
	} {
		testkit.Must(t, os.WriteFile(labels, []byte(text), 0o666))
		if c := load(t, path, Options{}); !slices.Equal(c.Classes, want) || len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], labels) {
			t.Errorf("%q gave the classes %q, and the warnings %q", text, c.Classes, c.Warnings)
		}
	}

	other := filepath.Join(t.TempDir(), "names.txt")
	testkit.Must(t, os.WriteFile(other, []byte("x\ny\nz"), 0o666))
	if c := load(t, path, Options{Set: []string{"data.classes=" + other}}); !slices.Equal(c.Classes, []string{"x", "y", "z"}) || c.Warnings != nil {
		t.Errorf("a stated file gave %q and %q", c.Classes, c.Warnings)
	}
	testkit.Must(t, os.WriteFile(labels, []byte("x\ny\nz"), 0o666))
	testkit.Must(t, smallClassifier(t).Save(path, true))
	if c := load(t, path, Options{}); c.Classes[0] != "a" {
		t.Errorf("stored classes became %q", c.Classes)
	}
}

func FuzzParseLabels(f *testing.F) {
	f.Add("1 ant\n0 cow\n")
	f.Fuzz(func(t *testing.T, text string) {
		if names, err := parseLabels(text); err == nil && (len(names) == 0 || slices.Contains(names, "")) {
			t.Errorf("%q gave %q", text, names)
		}
	})
}
