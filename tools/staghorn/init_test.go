package main

import (
	"os"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestInitPrintsAConfigThatFitsAndTrains(t *testing.T) {
	t.Chdir(t.TempDir())
	classes := []string{"#1: a, b", "007", "no"}
	for i, class := range classes {
		writeGrayNoise(t, "my photos/"+class, 20*i, 20*i+4+3*i)
	}
	for _, args := range [][]string{{"my photos", "--json"}, {"my photos"}} {
		printed, err := stdoutOf(t, initCommand(), args...)
		testkit.Must(t, err)
		c, err := config.Parse([]byte(printed))
		testkit.Must(t, err)
		if !slices.Equal(c.Data.Classes, classes) || c.Preprocess.TargetSize != [2]int{16, 24} ||
			c.Preprocess.ColorMode != "grayscale" || !c.Fit.ClassWeight.Balanced {
			t.Errorf("does not fit the folder:\n%s", printed)
		}
		testkit.Must(t, os.WriteFile("model.yaml", []byte(printed), 0o666))
	}
	_, err := stdoutOf(t, trainCommand(), "model.yaml", "--set", "fit.epochs=1")
	testkit.Must(t, err)
	_, err = os.Stat("runs/model/model.h5")
	testkit.Must(t, err)
}
