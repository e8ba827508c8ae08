package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"syscall"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset/layout"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
)

// Listing is the images of a data set and their classes, before any is decoded.
type Listing struct {
	Classes []string
	// Data is the data section with all that was worked out, and Layout says that in a line or two.
	Data   config.Data
	Layout []string

	sets         *task.Sets // nil where each image has one class
	entries      []entry
	shares       [splitCount]float64 // of the splits that are to be drawn
	folding      folding
	cacheMB      int
	divideScenes bool
	forModel     bool // nothing is to be trained on
	excluded     []Skipped
	missing      []Skipped // named by a table
	warnings     []string
}

// Labels returns what the images' labels mean.
func (l *Listing) Labels() task.Labels {
	if l.sets != nil {
		return l.sets
	}
	return task.OneOf(len(l.Classes))
}

// Len returns the number of images listed.
func (l *Listing) Len() int { return len(l.entries) }

// CacheBytes returns the most memory that the cache takes, for prepared images of so many values.
func (l *Listing) CacheBytes(imageSize int) int { return min(l.cacheMB<<20, l.Len()*imageSize) }

// Counts returns the number of images of each class that are listed for training, before any are
// drawn for another split.
func (l *Listing) Counts() []int {
	counts, labels := make([]int, len(l.Classes)), l.Labels()
	for _, e := range l.entries {
		if e.split == train {
			for _, class := range labels.ClassesOf(e.label) {
				counts[class]++
			}
		}
	}
	return counts
}

// HasValidation reports whether validation images are given, or are to be drawn.
func (l *Listing) HasValidation() bool { return l.shares[validation] > 0 || l.gives(validation) }

// HasTest reports whether test images are given, or are to be drawn.
func (l *Listing) HasTest() bool { return l.shares[test] > 0 || l.gives(test) }

// DrawMissingSplits has a share of the images drawn for each split that would otherwise be empty.
func (l *Listing) DrawMissingSplits(share float64) {
	for _, split := range []splitID{validation, test} {
		if l.shares[split] == 0 && !l.gives(split) {
			l.shares[split] = share
		}
	}
}

func (l *Listing) gives(split splitID) bool {
	return slices.ContainsFunc(l.entries, func(e entry) bool { return e.split == split })
}

// Sample returns the paths of at most count images, spread evenly over the listing.
func (l *Listing) Sample(count int) []string {
	paths := make([]string, min(count, len(l.entries)))
	for i := range paths {
		paths[i] = l.entries[i*len(l.entries)/len(paths)].path
	}
	return paths
}

// entry is one listed image.
type entry struct {
	path  string
	group string // "" is no group
	label task.Label
	split splitID
}

// List works out the layout of a config's data section, and finds its images. It decodes none, but
// downloads a public set that is not in the cache yet.
func List(ctx context.Context, data config.Data) (*Listing, error) {
	return list(ctx, data, layout.ForTraining)
}

// ListAsStated is [List] for a run of the first release, which worked nothing out.
func ListAsStated(ctx context.Context, data config.Data) (*Listing, error) {
	return list(ctx, data, layout.AsStated)
}

func list(ctx context.Context, stated config.Data, mode layout.Mode) (*Listing, error) {
	data, err := schema.Checked(stated, "data")
	if err != nil {
		return nil, err
	}
	if data.Dataset != "" {
		if data, err = withPublicSet(ctx, data); err != nil {
			return nil, schema.Errorf("data.dataset", "%w", err)
		}
		mode = layout.AsStated
	}
	found, err := layout.Read(ctx, data, mode)
	if err != nil {
		return nil, err
	}
	l := newListing(found)
	l.shares = [splitCount]float64{validation: data.ValidationSplit, test: data.TestSplit}
	l.cacheMB, l.divideScenes = *cmp.Or(data.CacheMB, &l.cacheMB), data.DivideScenes
	if data.Dataset != "" {
		l.Data, l.Layout = stated, nil
	}
	if l.folding, err = foldingOf(data); err != nil {
		return nil, err
	}
	if l.Classes, err = chooseClasses(found.Sources[0], data.Classes); err != nil {
		return nil, err
	}
	if found.Data.ClassMode == config.MultiLabel {
		l.sets = task.AnyOf(len(l.Classes))
	}
	if data.ClassMode == "binary" && len(l.Classes) != 2 {
		return nil, schema.Errorf("data.class_mode", "binary needs 2 classes, got %d", len(l.Classes))
	}
	for _, s := range found.Sources {
		if s.MultiLabel && l.sets == nil {
			return nil, schema.Errorf("data.class_mode", "must be %s, since %s gives several labels for an image, got %q", config.MultiLabel, s.Path, data.ClassMode)
		}
		if err := l.add(s, data.Classes != nil); err != nil {
			return nil, schema.Errorf(s.Role.Key(), "%w; data.classes picks the classes to use", err)
		}
	}
	for _, split := range []splitID{validation, test} {
		if l.shares[split] > 0 && l.gives(split) {
			return nil, schema.Errorf(split.key()+"_split", "the %s images are given already, so none can be drawn; remove this key", split)
		}
	}
	return l, nil
}

func newListing(found *layout.Layout) *Listing {
	l := &Listing{Data: found.Data, Layout: found.Summary, cacheMB: defaultCacheMB, warnings: found.Warnings}
	for _, image := range found.Excluded {
		l.excluded = append(l.excluded, Skipped{image.Path, fmt.Sprintf("data.exclude has %q", image.Entry)})
	}
	for _, s := range found.Sources {
		for _, path := range s.Missing {
			l.missing = append(l.missing, Skipped{path, syscall.ENOENT.Error()})
		}
	}
	return l
}

// ListForModel lists a source as the test split of a model with data's Classes; nil stands for the
// sorted names found. A class that the model lacks is an error. Of a source that has test images, only
// those are listed. The ClassMode says whether the model gives an image several classes.
func ListForModel(ctx context.Context, path string, data config.Data) (*Listing, error) {
	data.Train = path
	found, err := layout.Read(ctx, data, layout.ForModel)
	if err != nil {
		return nil, err
	}
	s, l := found.Sources[0], newListing(found)
	if l.Classes, l.forModel = data.Classes, true; l.Classes == nil {
		l.Classes = tidyClasses(s)
	}
	if data.ClassMode == config.MultiLabel {
		l.sets = task.AnyOf(len(l.Classes))
	} else if s.MultiLabel {
		return nil, fmt.Errorf("%s gives several labels for an image, and the model names one class for each", s.Path)
	}
	if err := l.add(s, false); err != nil {
		return nil, err
	}
	return l, nil
}

// IsSource reports whether a path is a folder, an archive or a table, and so no config.
func IsSource(path string) bool { return layout.IsSource(path) }
