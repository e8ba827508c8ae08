package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
)

// Listing is the images of a data set and their classes, before any is decoded.
type Listing struct {
	Classes []string

	sets         *task.Sets // nil where each image has one class
	entries      []entry
	shares       [splitCount]float64 // of the splits that are to be drawn
	folding      folding
	cacheMB      int
	divideScenes bool
	forModel     bool // nothing is to be trained on
	excluded     []Skipped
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
func (l *Listing) HasValidation() bool {
	return l.shares[validation] > 0 || slices.ContainsFunc(l.entries, func(e entry) bool { return e.split == validation })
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

// source is one folder, zip or table as it was read.
type source struct {
	path        string
	root        string // the folder that its images are named from
	role        splitID
	rows        []sourceRow
	isTable     bool
	multiLabel  bool // its rows have classes in place of class
	marksSplits bool // it has a split column that holds images out
	warnings    []string
}

type sourceRow struct {
	path, class, group string
	classes            []string // in any order; none for an image that shows no class
	split              splitID
}

// List finds the images that a config's data section names. It decodes none, but downloads a public
// set that is not in the cache yet.
func List(ctx context.Context, data config.Data) (*Listing, error) {
	data, err := schema.Checked(data, "data")
	if err != nil {
		return nil, err
	}
	if data.Dataset != "" {
		if data, err = withPublicSet(ctx, data); err != nil {
			return nil, schema.Errorf("data.dataset", "%w", err)
		}
	}
	sources, err := readSources(ctx, data)
	if err != nil {
		return nil, err
	}
	l := &Listing{shares: [splitCount]float64{validation: data.ValidationSplit, test: data.TestSplit},
		cacheMB: *cmp.Or(data.CacheMB, new(defaultCacheMB)), divideScenes: data.DivideScenes}
	if l.folding, err = foldingOf(data); err != nil {
		return nil, err
	}
	if err := l.exclude(data.Exclude, sources); err != nil {
		return nil, err
	}
	if l.Classes, err = chooseClasses(sources[0], data.Classes); err != nil {
		return nil, err
	}
	if data.ClassMode == config.MultiLabel || data.ClassMode == "" && sources[0].multiLabel {
		l.sets = task.AnyOf(len(l.Classes))
	}
	if data.ClassMode == "binary" && len(l.Classes) != 2 {
		return nil, schema.Errorf("data.class_mode", "binary needs 2 classes, got %d", len(l.Classes))
	}
	for _, s := range sources {
		if s.multiLabel && l.sets == nil {
			return nil, schema.Errorf("data.class_mode", "must be %s, since %s gives several labels for an image, got %q", config.MultiLabel, s.path, data.ClassMode)
		}
		if err := l.add(s, data.Classes != nil); err != nil {
			return nil, schema.Errorf(s.role.key(), "%w; data.classes picks the classes to use", err)
		}
	}
	for _, split := range []splitID{validation, test} {
		if l.shares[split] > 0 && slices.ContainsFunc(l.entries, func(e entry) bool { return e.split == split }) {
			return nil, schema.Errorf(split.key()+"_split", "the %s images are given already, so none can be drawn; remove this key", split)
		}
	}
	return l, nil
}

// ListForModel lists a source as the test split of a model with data's Classes; nil stands for the
// sorted names found. A class that the model lacks is an error. Of a table that marks test rows, only
// those are listed. Its ClassMode says whether the model gives an image several classes.
func ListForModel(ctx context.Context, path string, data config.Data) (*Listing, error) {
	classes, multiLabel := data.Classes, data.ClassMode == config.MultiLabel
	s, err := readSource(ctx, path, data)
	if err != nil {
		return nil, err
	}
	if s.multiLabel && !multiLabel {
		return nil, fmt.Errorf("%s gives several labels for an image, and the model names one class for each", path)
	}
	if held := slices.DeleteFunc(slices.Clone(s.rows), func(row sourceRow) bool { return row.split != test }); len(held) > 0 {
		s.rows = held
	}
	for i := range s.rows {
		s.rows[i].split = test
	}
	if classes == nil {
		classes = s.classNames()
	}
	l := &Listing{Classes: classes, cacheMB: defaultCacheMB, forModel: true}
	if multiLabel {
		l.sets = task.AnyOf(len(classes))
	}
	if err := l.add(s, false); err != nil {
		return nil, err
	}
	return l, nil
}

// readSources returns the training source, then the others, with each row in its split.
func readSources(ctx context.Context, data config.Data) ([]*source, error) {
	paths := [splitCount]string{data.Train, data.Validation, data.Test}
	if paths[train] == "" {
		return nil, schema.Errorf("data", "needs train: a folder of class folders, a zip of one, or a CSV file with filepath,label")
	}
	var sources []*source
	for role := range splitCount {
		if paths[role] == "" {
			continue
		}
		s, err := readSource(ctx, paths[role], data)
		if mistake, ok := errors.AsType[*config.Error](err); ok {
			return nil, mistake
		}
		if err != nil {
			return nil, schema.Errorf(role.key(), "%w", err)
		}
		twin := slices.IndexFunc(sources, func(other *source) bool { return !s.marksSplits && realPath(other.path) == realPath(s.path) })
		if twin == 0 {
			return nil, schema.Errorf(role.key(), "is the same as data.train; to hold some of its images out, write %s_split: 0.2 instead", role)
		}
		if twin > 0 { // one source for both: its score is a validation score
			continue
		}
		if s.role = role; role == train && s.multiLabel && data.ClassMode == "" {
			data.ClassMode = config.MultiLabel // so the other tables hold lists too
		}
		s.assignSplits(paths)
		if len(s.rows) == 0 {
			return nil, schema.Errorf(role.key(), "%s has no row whose split is %s", s.path, role)
		}
		sources = append(sources, s)
	}
	return sources, nil
}

// assignSplits gives every row the source's role. Of a table with a split column it keeps that
// role's rows and, in the training source, those of splits without a source of their own.
func (s *source) assignSplits(paths [splitCount]string) {
	if s.marksSplits {
		s.rows = slices.DeleteFunc(s.rows, func(row sourceRow) bool {
			return row.split != s.role && (s.role != train || paths[row.split] != "")
		})
		return
	}
	for i := range s.rows {
		s.rows[i].split = s.role
	}
}

func readSource(ctx context.Context, path string, data config.Data) (*source, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	folder, err := isFolder(path)
	switch {
	case err != nil:
		return nil, err
	case !folder && isTable(path):
		return readTable(path, data)
	case !folder:
		return nil, fmt.Errorf("must be a folder of class folders, a .zip or a .csv file, got %s", path)
	case data.GroupBy != "" && !strings.EqualFold(data.GroupBy, bySubfolder):
		return nil, schema.Errorf("data.group_by", "must be subfolder for the folder %s, which has no columns, got %q", path, data.GroupBy)
	}
	return readClassFolders(path, data.GroupBy != "")
}

// IsSource reports whether a path is a folder, a zip or a table, and so no config.
func IsSource(path string) bool {
	folder, _ := isFolder(path)
	return folder || isTable(path) || strings.EqualFold(filepath.Ext(path), ".zip")
}
