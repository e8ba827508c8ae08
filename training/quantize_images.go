package training

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/featurecache"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
)

// drawnShare is that of the named images which each split takes, unless they come with it.
const drawnShare = 0.2

// openImages finds the images to calibrate on, and others to score on.
func (q *quantizer) openImages(ctx context.Context) error {
	source, options, probed, err := q.source()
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
	} else if err != nil {
		return err
	}
	if q.options.Images != "" {
		listing.DrawMissingSplits(drawnShare)
	}
	if classes := q.float.Task().Classes(); len(listing.Classes) != classes {
		return fmt.Errorf("the model tells %d classes apart, and the images have %d; state its classes as data.classes", classes, len(listing.Classes))
	}
	options.Threads, options.MemoryBudget, options.Progress = q.options.Threads, dataset.NoCache, q.progress("Reading the images")
	if options.Remember, err = featurecache.Locate(); err != nil {
		return err
	}
	if q.data, err = dataset.Open(ctx, listing, q.float.Recipe, options); err != nil {
		return err
	}
	if err := q.divideImages(probed); err != nil {
		return errors.Join(err, q.data.Close())
	}
	return nil
}

// source returns the images and the options that give the splits of the model's run, and whether that ended with a
// linear probe.
func (q *quantizer) source() (_ config.Data, _ dataset.Options, probed bool, _ error) {
	if q.options.Images != "" {
		return config.Data{Train: q.options.Images}, dataset.Options{TrainedOn: q.float.TrainedOn}, false, nil
	}
	splits := runOf(&q.float.Description).Splits
	if splits == "" {
		return config.Data{}, dataset.Options{}, false, errors.New("an int8 model is calibrated and scored on images; " +
			"export it from its run folder, or name labelled images with --images")
	}
	dir := filepath.Dir(splits)
	format, err := runfolder.FormatOf(dir)
	if err != nil {
		return config.Data{}, dataset.Options{}, false, err
	}
	cfg, err := config.Load(filepath.Join(dir, runfolder.ConfigFile))
	if err != nil {
		return config.Data{}, dataset.Options{}, false, err
	}
	return cfg.Data, dataset.Options{Seed: cfg.Seed, Format1: format == 1, Folds: defaultProbeFolds}, cfg.Fit.LinearProbe != nil && len(cfg.Fit.Stages) == 0, nil
}

// divideImages goes by what the model was trained on, in case the images have changed since.
func (q *quantizer) divideImages(probed bool) error {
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
	for _, split := range []*dataset.Split{q.data.Test, q.data.Validation} {
		if q.heldOut = split.Select(where(split, false)); len(q.heldOut.Items) > 0 {
			return nil
		}
	}
	if probed && q.data.Folds.Count > 1 && len(q.training.Items) == len(q.data.Train.Items) {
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
