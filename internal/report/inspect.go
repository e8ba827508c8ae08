package report

import (
	"context"
	"encoding/json"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// The files that [Inspect] writes beside those of [dataFigures].
const (
	auditFile   = "audit.json"
	ExcludeFile = "exclude.csv"
)

// InspectOptions say how a data set is inspected. The zero value writes nothing.
type InspectOptions struct {
	Dir      string // for the figures, auditFile and ExcludeFile
	Force    bool   // replace those of an earlier inspection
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
	if err := options.checkDir(cfg.Data, listing); err != nil {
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

func (o InspectOptions) checkDir(data config.Data, listing *dataset.Listing) error {
	if o.Dir == "" {
		return nil
	}
	inputs := append(listing.Sample(listing.Len()), data.Train, data.Validation, data.Test)
	for _, list := range data.Exclude {
		inputs = append(inputs, string(list))
	}
	return wholefile.Open(o.Dir, wholefile.Inspection).Check(o.Force, inputs, wholefile.Inspection.Names()...)
}

func writeInspection(dir string, d *dataset.Dataset, augmenter *preprocessing.Augmenter) error {
	figures, err := dataFigures(d, augmenter)
	if err != nil {
		return err
	}
	audit, err := json.MarshalIndent(d.Audit, "", "  ")
	if err != nil {
		return err
	}
	files := map[string][]byte{auditFile: append(audit, '\n'), ExcludeFile: d.Audit.ExcludeList(dir)}
	for _, figure := range figures {
		files[figure.Name] = figure.Content
	}
	folder := wholefile.Open(dir, wholefile.Inspection)
	for name, content := range files {
		if err := folder.Write(name, content); err != nil {
			return err
		}
	}
	return nil
}
