package training

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training/cluster"
)

// fewForBatchNorm is the number of images on a rank under which their statistics are worth a warning.
const fewForBatchNorm = 8

// onRank returns the options as they apply to this rank: only the first speaks.
func (o Options) onRank() Options {
	if o.Ranks != nil && o.Threads == 0 {
		o.Threads = o.Ranks.Threads()
	}
	if !o.Ranks.Leads() {
		o.Notify, o.Progress, o.Opened = nil, nil, nil
	}
	return o
}

// isInterruption reports whether err is the end of ctx, or of another rank's context.
func isInterruption(ctx context.Context, err error) bool {
	return ctx.Err() != nil && errors.Is(err, ctx.Err()) || errors.Is(err, cluster.ErrInterrupted)
}

func (j *job) checkRanks() error {
	if size := j.cfg.Fit.BatchSize; size < j.ranks.Size() {
		return schema.Errorf("fit.batch_size", "is divided among the ranks, so it must be at least their number, %d, got %d", j.ranks.Size(), size)
	}
	return nil
}

// announce says where the run computes, unless that is plainly one machine's processors.
func (f *Fit) announce() {
	if kind, _, _ := cmp.Or(f.options.Device, f.cfg.Device).Parse(); kind == config.DeviceAuto && !f.device.IsGPU() && tf.CUDA() && len(tf.GPUs()) > 0 {
		f.options.notify("Warning: this machine has a GPU, but the run is on the CPU; `staghorn doctor` says why")
	}
	ranks := f.ranks.Size()
	if ranks == 1 {
		if f.device.IsGPU() {
			f.options.notify("Training on %v", f.device)
		}
		return
	}
	each := f.cfg.Fit.BatchSize / ranks
	f.options.notify("Training on %d ranks; rank 0 has the device %v, %d thread(s) and %d of each batch's %d images",
		ranks, f.device, f.options.Threads, each, f.cfg.Fit.BatchSize)
	if each < fewForBatchNorm && slices.ContainsFunc(f.Model.Nodes, func(node *layers.Node) bool {
		_, normalizes := node.Layer.(*layers.BatchNormalization)
		return normalizes && slices.Contains(f.changing, node.Weights[0])
	}) {
		f.options.notify("Warning: BatchNormalization measures each rank's %d image(s) on their own, which can cost accuracy; "+
			"raise fit.batch_size, or use fewer ranks", each)
	}
}

func shareOf(ranks *cluster.Group) *dataset.Share {
	return &dataset.Share{Rank: ranks.Rank(), Ranks: ranks.Size(),
		Exchange: func(own dataset.Findings) ([]dataset.Findings, error) { return cluster.Gather(ranks, own) }}
}

// joinFolder has rank 0 claim the run folder, and tell the others where it is.
func (f *Fit) joinFolder() (err error) {
	var own [2]string
	if f.folder = (&runfolder.Folder{}); f.Leads() {
		if f.folder, err = f.claimFolder(f.options); err != nil {
			return err
		}
		own = [2]string{f.folder.Home(), f.folder.Dir}
	}
	all, err := cluster.Gather(f.ranks, own)
	if err != nil {
		return errors.Join(err, f.folder.Close())
	}
	if !f.Leads() {
		f.folder = runfolder.Follow(all[0][0], all[0][1])
	}
	return nil
}

// checkSameRun refuses ranks that read other configs, images or checkpoints than rank 0 did.
func (f *Fit) checkSameRun() error {
	own := maps.Clone(f.checkpoints.identity)
	own["the epochs or the checkpoint"] = sha256.Sum256(fmt.Append(nil, f.Epochs(), f.at.Drawn))
	all, err := cluster.Gather(f.ranks, own)
	if err != nil {
		return err
	}
	for rank, other := range all {
		if differing := all[0].differences(other); len(differing) > 0 {
			return fmt.Errorf("ranks 0 and %d differ in %s; all must see the same config, images and run folder", rank, strings.Join(differing, " and "))
		}
	}
	return nil
}

// onLeader keeps a hook that writes files to rank 0.
func onLeader(hook Hook) Hook {
	return func(f *Fit) error {
		if !f.Leads() {
			return nil
		}
		return hook(f)
	}
}
