package training

import (
	"cmp"
	"context"

	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"golang.org/x/sync/errgroup"
)

// mostToOverlap is the most parameters of a model that is exported while it is scored, which takes another copy of them.
const mostToOverlap = 32 << 20

// exportAndScore writes the run's models and evaluates it. A run that ends with its linear probe does both at
// once, since they take much of its time.
func (f *Fit) exportAndScore(ctx context.Context) (*Evaluation, error) {
	if err := f.settleThresholds(ctx); err != nil {
		return nil, err
	}
	description := f.describe()
	var exports errgroup.Group
	exports.Go(func() error {
		if err := f.export(description, runfolder.H5File); err != nil {
			return err
		}
		return f.export(description, runfolder.SavedModelDir)
	})
	if parameters, _ := f.Model.Parameters(); !f.endsWithProbe() || parameters > mostToOverlap {
		if err := exports.Wait(); err != nil {
			return nil, err
		}
	}
	evaluation, err := f.scoreHeldOut(ctx, description)
	return evaluation, cmp.Or(exports.Wait(), err)
}
