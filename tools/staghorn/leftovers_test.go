package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// leaveDraft puts into dir what a command left when it was killed yesterday.
func leaveDraft(t *testing.T, dir string) {
	draft, yesterday := filepath.Join(dir, ".partial-123"), time.Now().Add(-24*time.Hour)
	testkit.Must(t, os.MkdirAll(draft, 0o777))
	testkit.Must(t, os.WriteFile(filepath.Join(draft, "new"), []byte("{"), 0o666))
	for _, path := range []string{filepath.Join(draft, "new"), draft} {
		testkit.Must(t, os.Chtimes(path, yesterday, yesterday))
	}
}

func TestTheNextCommandClearsUpAfterAKilledOne(t *testing.T) {
	dir := outputProject(t)
	mustRun(t, dir, "train model.yaml -o run")
	for _, c := range []struct{ folder, line, result string }{
		{"exports", "export run exports/model.keras", "model.keras"},
		{"search", "tune model.yaml -o search --resume", "best.yaml"},
	} {
		t.Run(c.folder, func(t *testing.T) {
			folder := filepath.Join(dir, c.folder)
			leaveDraft(t, folder)
			mustRun(t, dir, c.line)
			_, err := os.Stat(filepath.Join(folder, c.result))
			testkit.Must(t, err)
			if left := pathsUnder(folder, isDraft); len(left) > 0 {
				t.Errorf("`%s` left %q", c.line, left)
			}
		})
	}
}
