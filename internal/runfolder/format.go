// Package runfolder holds the names, the format and the checkpoint of a run folder, and replaces one
// run with another.
package runfolder

import (
	"fmt"
	"os"
	"path/filepath"
)

// The files of a run folder.
const (
	ConfigFile      = "config.yaml"
	SplitsFile      = "splits.csv"
	HistoryFile     = "history.csv"
	MetricsFile     = "metrics.json"
	PredictionsFile = "predictions.csv"
	ReportFile      = "report.html"
	H5File          = "model.h5"
	SavedModelDir   = "saved_model"

	FiguresFolder     = "figures"
	TensorBoardFolder = "tensorboard"
	CheckpointsFolder = "checkpoints"
	CheckpointFile    = CheckpointsFolder + "/last.ckpt"
	// Each fold of a cross-validated run is a run folder in FoldsFolder, named by its number.
	FoldsFolder = "folds"
	FoldsFile   = FoldsFolder + "/metrics.json"

	divergedFolder = "diverged"
)

// runFormat is the format version of a new run folder. Format 1 drew its splits without regard to scenes, and
// fitted no value range and no background.
const runFormat = 2

// Header returns the first line of config.yaml.
func Header(format int) []byte {
	return fmt.Appendf(nil, formatPrefix+"%d. Keep this line, which resuming needs.\n", format)
}

const formatPrefix = "# Staghorn run folder, format "

// FormatOf returns the format of the run in dir, or without a dir that of a new run.
func FormatOf(dir string) (format int, err error) {
	if dir == "" {
		return runFormat, nil
	}
	file, err := os.Open(filepath.Join(dir, ConfigFile))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if _, err := fmt.Fscanf(file, formatPrefix+"%d", &format); err != nil || format < 1 || format > runFormat {
		return 0, fmt.Errorf("the first line of %s must give the run's format, from 1 to %d; if it was removed, put back \"%s%[2]d\", "+
			"or format 1 for a run of the first release", file.Name(), runFormat, formatPrefix)
	}
	return format, nil
}
