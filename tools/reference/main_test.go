package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestReferenceIsCurrent(t *testing.T) {
	const root = "../.."
	want, err := render(root)
	testkit.Must(t, err)
	got, err := os.ReadFile(filepath.Join(root, pagePath))
	testkit.Must(t, err)
	if string(got) == want {
		return
	}
	t.Errorf("%s is stale; run `make reference`", pagePath)
	written := strings.Split(string(got), "\n")
	for line := range strings.SplitSeq(want, "\n") {
		if !slices.Contains(written, line) {
			t.Log("it lacks", line)
		}
	}
}
