package training

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/dataset/layout"
	"github.com/staghorn-ml/staghorn/internal/featurecache"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/sheet"
)

// drawnShare is that of the named images which each split takes, unless they come with it.
const drawnShare = 0.2

// openImages finds the images to calibrate on, and others to score on.
func (q *quantizer) openImages(ctx context.Context) error {
	source, options, run, err := q.source()
	if err != nil {
		return err
	}
	if source.Classes = q.float.Classes; !q.float.Task().Exclusive() {
		source.ClassMode = config.MultiLabel
	}
	list := dataset.List
	if options.Format1 {
		list = dataset.ListAsStated
	}
	listing, err := list(ctx, source)
	if err != nil && q.options.Images == "" {
		return fmt.Errorf("the run's images are needed to calibrate on; if they have moved, name them with --images: %w", err)
	} else if mistake, ok := errors.AsType[*schema.Error](err); ok && mistake.Key == "data.classes" {
		return fmt.Errorf("--images must have images of each of the model's classes (%s), and %s has not: %w", layout.Some(source.Classes), source.Train, mistake.Err)
	} else if err != nil {
		return err
	}
	if q.options.Images != "" {
		listing.DrawMissingSplits(drawnShare)
	}
	if classes := q.float.Task().Classes(); len(listing.Classes) != classes {
		return fmt.Errorf("the model tells %d classes apart, and the images have %d; state its classes as data.classes", classes, len(listing.Classes))
	}
	q.warnings = append(q.warnings, assumedOrder(q.float, listing.Classes)...)
	options.Threads, options.MemoryBudget, options.Progress = q.options.Threads, dataset.NoCache, q.progress("Reading the images")
	if options.Remember, err = featurecache.Locate(); err != nil {
		return err
	}
	if q.data, err = dataset.Open(ctx, listing, q.float.Recipe, options); err != nil {
		return err
	}
	if err := q.divideImages(run); err != nil {
		return errors.Join(err, q.data.Close())
	}
	return nil
}

// runEnding is how a run ended, where its config does not settle its splits.
type runEnding struct {
	probed    bool            // with a linear probe on a frozen base
	validated map[string]bool // on these images, by their paths in splits.csv; fine-tuning takes them from the training images
}

func readEnding(cfg *config.Config, splits string) (runEnding, error) {
	if !slices.ContainsFunc(cfg.Fit.Stages, func(s config.Stage) bool { return s.KeepIfBetter }) {
		return runEnding{probed: cfg.Fit.LinearProbe != nil && len(cfg.Fit.Stages) == 0}, nil
	}
	text, err := os.ReadFile(splits)
	if err != nil {
		return runEnding{}, err
	}
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil {
		return runEnding{}, fmt.Errorf("%s: %w", splits, err)
	}
	validated := map[string]bool{}
	for _, row := range rows {
		if row[len(row)-1] == "validation" {
			validated[row[0]] = true
		}
	}
	return runEnding{probed: len(validated) == 0, validated: validated}, nil // a frozen model that wins gets them back
}

// source returns the images and the options that give the splits of the model's run.
func (q *quantizer) source() (_ config.Data, _ dataset.Options, run runEnding, _ error) {
	if q.options.Images != "" {
		return config.Data{Train: q.options.Images}, dataset.Options{TrainedOn: q.float.TrainedOn}, run, nil
	}
	splits := runOf(&q.float.Description).Splits
	if splits == "" {
		return config.Data{}, dataset.Options{}, run, errors.New("an int8 model is calibrated and scored on images; " +
			"export it from its run folder, or name labelled images with --images")
	}
	dir := filepath.Dir(splits)
	format, err := runfolder.FormatOf(dir)
	if err != nil {
		return config.Data{}, dataset.Options{}, run, err
	}
	cfg, err := config.Load(filepath.Join(dir, runfolder.ConfigFile))
	if err != nil {
		return config.Data{}, dataset.Options{}, run, err
	}
	run, err = readEnding(cfg, splits)
	return cfg.Data, dataset.Options{Seed: cfg.Seed, Format1: format == 1, Folds: defaultProbeFolds}, run, err
}

// divideImages goes by what the model was trained on, in case the images have changed since.
func (q *quantizer) divideImages(run runEnding) error {
	trained := map[dataset.Fingerprint]bool{}
	for _, fingerprint := range q.float.TrainedOn {
		trained[fingerprint] = true
	}
	where := func(split *dataset.Split, wasTrained bool) (indices []int) {
		for i, item := range split.Items {
			if trained[item.Fingerprint] == wasTrained {
				indices = append(indices, i)
			}
		}
		return indices
	}
	if q.training = q.data.Train; q.options.Images == "" {
		q.training = q.data.Train.Select(where(q.data.Train, true))
	}
	if len(q.training.Items) < 2 {
		return fmt.Errorf("at least 2 training images are needed to calibrate on, got %d; if the run's have changed, name others with --images", len(q.training.Items))
	}
	setAside := q.data.Train.Select(slices.DeleteFunc(indicesOf(q.data.Train.Items), func(i int) bool {
		return !run.validated[sheet.Text(q.data.Train.Items[i].Path)]
	}))
	setAside.Name = q.data.Validation.Name
	for _, split := range []*dataset.Split{q.data.Test, q.data.Validation, setAside} {
		if q.heldOut = split.Select(where(split, false)); len(q.heldOut.Items) > 0 {
			return nil
		}
	}
	if run.probed && q.data.Folds.Count > 1 && len(q.training.Items) == len(q.data.Train.Items) {
		q.folds = q.data.Folds.Of
	}
	q.heldOut = q.training.Select(spread(q.training, mostCrossValidated))
	return nil
}

// spread returns, in order, at most about count images of a split, among which each class has its share.
func spread(split *dataset.Split, count int) []int {
	byLabel := make([]int, len(split.Items))
	for i := range byLabel {
		byLabel[i] = i
	}
	slices.SortStableFunc(byLabel, func(a, b int) int { return split.Items[a].Label - split.Items[b].Label })
	taken := make([]int, min(count, len(byLabel)))
	for i := range taken {
		taken[i] = byLabel[i*len(byLabel)/len(taken)]
	}
	slices.Sort(taken)
	return taken
}
