// Package testkit gives tests the Python oracles, the real data sets and comparisons of numbers.
package testkit

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Python runs a script with the pinned reference libraries. request goes to its standard input as
// JSON, and its standard output is decoded as JSON into reply; either may be nil. Without
// STAGHORN_PYTHON, which `make test` sets, the test fails.
func Python(t testing.TB, script string, request, reply any) {
	t.Helper()
	python := os.Getenv("STAGHORN_PYTHON")
	if python == "" {
		t.Fatal("the Python references are missing, since STAGHORN_PYTHON is not set; run the tests with `make test`")
	}
	input, err := json.Marshal(request)
	Must(t, err)
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), python, script)
	command.Env = append(os.Environ(), "TF_CPP_MIN_LOG_LEVEL=3", "KERAS_BACKEND=tensorflow")
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	if reply != nil {
		if err := json.Unmarshal(output, reply); err != nil {
			t.Fatalf("%s: %v in its reply %.200q", script, err, output)
		}
	}
}

// Data returns a path inside STAGHORN_TEST_DATA, and skips the test if nothing is there.
func Data(t testing.TB, names ...string) string {
	t.Helper()
	root := os.Getenv("STAGHORN_TEST_DATA")
	path := filepath.Join(append([]string{root}, names...)...)
	if _, err := os.Stat(path); root == "" || err != nil {
		t.Skipf("needs the real data set %s under STAGHORN_TEST_DATA", filepath.Join(names...))
	}
	return path
}

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// RelativeError returns the largest difference between got and want, as a share of want's largest
// magnitude. It is infinite if the lengths differ or a value is NaN.
func RelativeError(got, want []float32) float64 {
	if len(got) != len(want) {
		return math.Inf(1)
	}
	var difference, scale float64
	for i := range want {
		difference = max(difference, math.Abs(float64(got[i])-float64(want[i])))
		scale = max(scale, math.Abs(float64(want[i])))
	}
	switch {
	case math.IsNaN(difference):
		return math.Inf(1)
	case difference == 0:
		return 0
	}
	return difference / scale
}

// Close fails the test if [RelativeError] is above tolerance.
func Close(t testing.TB, what string, got, want []float32, tolerance float64) {
	t.Helper()
	if relative := RelativeError(got, want); relative > tolerance {
		t.Errorf("%s: relative error %.3g, want at most %g\n got (%d) %v\nwant (%d) %v", what, relative, tolerance,
			len(got), got[:min(len(got), 8)], len(want), want[:min(len(want), 8)])
	}
}
