package training

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/report"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
)

// conclude writes a trained model's scores, cross-validates its config if that asks for it, and
// writes the report.
func (f *Fit) conclude(ctx context.Context, e *Evaluation) (result *Result, err error) {
	f.describeProbe(e)
	if f.Leads() {
		if err := errors.Join(f.folder.Write(runfolder.SignaturesFile, f.data.Signatures()), e.write(f.folder.Folder)); err != nil {
			return nil, err
		}
	}
	if err := f.data.Close(); err != nil { // the folds need its memory, and the report reads the files
		return nil, err
	}
	if e.Folds, err = f.crossValidate(ctx); err != nil {
		return nil, err
	}
	cfg := (*config.Config)(f.cfg)
	if result = (&Result{f.Dir(), cfg, f.at.History, e}); !f.Leads() {
		return result, nil
	}
	run := &report.Run{Name: f.cfg.Name, Data: f.data, Config: cfg, History: f.at.History, Augmenter: f.augmenter}
	return result, e.writeReport(f.folder.Dir, run, f.options.Threads)
}

// writeReport completes a report with the evaluation, and writes it into dir.
func (e *Evaluation) writeReport(dir string, run *report.Run, threads int) error {
	run.Scores, run.Predictions, run.Warnings, run.Folds = e.Scores, e.Predictions, e.Warnings, e.Folds
	return report.Write(filepath.Join(dir, runfolder.ReportFile), filepath.Join(dir, runfolder.FiguresFolder), run, threads)
}
