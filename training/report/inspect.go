package report

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/preprocessing/dataset"
)

// The files that [Inspect] writes beside those of [DataFigures].
const (
	AuditFile   = "audit.json"
	ExcludeFile = "exclude.csv"
)

// InspectOptions say how a data set is inspected. The zero value writes nothing.
type InspectOptions struct {
	Dir      string // for the figures, AuditFile and ExcludeFile
	Force    bool   // replace those files
	Threads  int
	Progress func(done, total int)
}

// Inspect audits the data set of a config, split as training from scratch would split it.
func Inspect(ctx context.Context, cfg *config.Config, options InspectOptions) (*dataset.Audit, error) {
	recipe, err := preprocessing.NewRecipe(cfg.Preprocess)
	if err != nil {
		return nil, cfg.Locate(err)
	}
	augmenter, err := preprocessing.NewAugmenter(cfg.Augment, cfg.Seed)
	if err != nil {
		return nil, cfg.Locate(err)
	}
	listing, err := dataset.List(ctx, cfg.Data)
	if err != nil {
		return nil, cfg.Locate(err)
	}
	if err := options.checkDir(cfg, listing); err != nil {
		return nil, err
	}
	d, err := dataset.Open(ctx, listing, recipe, dataset.Options{
		Seed: cfg.Seed, Threads: options.Threads, MemoryBudget: dataset.NoCache, Progress: options.Progress,
	})
	if err != nil {
		return nil, cfg.Locate(err)
	}
	defer d.Close()
	if options.Dir != "" {
		err = writeInspection(options.Dir, d, augmenter)
	}
	return d.Audit, err
}

func (o InspectOptions) checkDir(cfg *config.Config, listing *dataset.Listing) error {
	if o.Dir == "" {
		return nil
	}
	if listing.Holds(o.Dir) {
		return fmt.Errorf("the figures would be taken for images of the data set in %s; choose a folder outside it", o.Dir)
	}
	for _, name := range []string{ClassesFigure, SamplesFigure, BatchFigure, AuditFile, ExcludeFile} {
		if err := wholefile.Absent(filepath.Join(o.Dir, name)); err != nil && !o.Force {
			return err
		}
	}
	list, err := filepath.Abs(filepath.Join(o.Dir, ExcludeFile))
	for _, exclusion := range cfg.Data.Exclude {
		if string(exclusion) == list {
			return fmt.Errorf("data.exclude reads %s, and a new list would lack the files that it names; choose another folder", list)
		}
	}
	return err
}

func writeInspection(dir string, d *dataset.Dataset, augmenter *preprocessing.Augmenter) error {
	figures, err := DataFigures(d, augmenter)
	if err != nil {
		return err
	}
	audit, err := json.MarshalIndent(d.Audit, "", "  ")
	if err != nil {
		return err
	}
	files := map[string][]byte{AuditFile: append(audit, '\n'), ExcludeFile: d.Audit.ExcludeList(dir)}
	for _, figure := range figures {
		files[figure.Name] = figure.Content
	}
	for name, content := range files {
		if err := wholefile.Write(filepath.Join(dir, name), content); err != nil {
			return err
		}
	}
	return nil
}
