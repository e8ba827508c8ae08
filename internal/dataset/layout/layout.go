// Package layout works out where a data set keeps its labels and its splits, and lists its images.
//
// [Read] is the one step that every command uses. It first turns each folder that a data section names
// into plain sources: a table, or a folder with a stated data.layout. It then reads those. Where two
// readings are plausible, its error gives the flags for each. It decodes no image.
package layout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset/files"
	"github.com/staghorn-ml/staghorn/internal/dataset/table"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// Split is the training, validation or test images.
type Split uint8

// The splits, in the order in which their sources are read.
const (
	Train Split = iota
	Validation
	Test
	splitCount
)

func (s Split) String() string { return [splitCount]string{"train", "validation", "test"}[s] }

// Key returns the config key of the split's source.
func (s Split) Key() string { return "data." + s.String() }

// Layout is a data set as it was read.
type Layout struct {
	// Data is the data section with all that was worked out. Reading it again gives the same Sources.
	Data     config.Data
	Sources  []*Source // that of the training images first
	Excluded []Excluded
	Summary  []string // where the labels and the splits came from, and what was left out
	Warnings []string
}

// Source is one folder or table.
type Source struct {
	Path       string
	Role       Split
	Rows       []Row
	Missing    []string // files that a table names and that do not exist
	IsTable    bool
	MultiLabel bool

	root        string // the folder that its images are named from
	marksSplits bool   // its rows came with splits of their own
	labelsFrom  string // for the summary, as is splitsFrom
	splitsFrom  string
	remarks     []string // on the columns that were chosen, for the summary
	subjectsIn  string   // the value of data.group_by that would keep its subjects together
	unsplit     []string // images whose rows name no split
	unlabelled  []string // images whose rows have no label
	otherSplits []string // images whose rows are of splits that it is not read for
	warnings    []string
	keys        tableKeys
}

// Row is one image.
type Row struct {
	Path, Group string
	Classes     []string // exactly one, unless the source is multi-label
	Split       Split
}

// Mode says what a data section is read for.
type Mode uint8

const (
	// ForTraining works out whatever the section does not state.
	ForTraining Mode = iota
	// ForModel gives one source, with the images on which to score a model of the section's classes:
	// the test images if there are any. All its rows are in the test split.
	ForModel
	// AsStated works nothing out, as the first release did: a folder's subfolders are its classes, and
	// only a column called split holds images out.
	AsStated
)

// reader holds what is known while one data section is read.
type reader struct {
	ctx      context.Context
	data     config.Data
	mode     Mode
	matchers []pathMatcher // for data.Exclude
	pruned   map[int]bool  // those that kept an image out of a tree
	speller  speller
	trees    map[string]*tree
	given    []*tree  // those of the folders that the section names
	unused   []string // tables that name images and are no source

	hasLegacyNames bool // a source's class folders are not named in UTF-8
}

// Read lists the images of a data section.
func Read(ctx context.Context, data config.Data, mode Mode) (*Layout, error) {
	if data.Train == "" {
		return nil, schema.Errorf("data", "needs train: a folder of images, an archive of one, or a table with filepath,label")
	}
	if err := checkKeys(data); err != nil {
		return nil, err
	}
	r := &reader{ctx: ctx, data: data, mode: mode, pruned: map[int]bool{}, speller: speller{}, trees: map[string]*tree{}}
	if err := r.compileExclusions(); err != nil {
		return nil, err
	}
	if mode != AsStated {
		if err := r.resolve(); err != nil {
			return nil, err
		}
	}
	l := &Layout{}
	if err := r.readSources(l); err != nil {
		return nil, err
	}
	if mode == ForTraining && data.GroupBy == "" {
		l = r.groupSubjects(l)
	}
	r.exclude(l)
	r.noteTableKeys(l.Sources)
	l.Data, l.Summary = r.data, r.summarize(l)
	return l, nil
}

func checkKeys(data config.Data) error {
	if _, err := table.Encoding(cmp.Or(data.Encoding, table.UsualEncoding)); err != nil {
		return schema.Errorf("data.encoding", "%w", err)
	}
	if _, err := parseLevels(data.Layout); err != nil {
		return schema.Errorf("data.layout", "%w", err)
	}
	return nil
}

func (r *reader) paths() [splitCount]*string {
	return [splitCount]*string{&r.data.Train, &r.data.Validation, &r.data.Test}
}

// blame attributes an error to a source's key, unless it has a key or no config states the source.
func (r *reader) blame(role Split, err error) error {
	if mistake, hasKey := errors.AsType[*config.Error](err); hasKey {
		return mistake
	}
	if r.mode == ForModel {
		return err
	}
	return schema.Errorf(role.Key(), "%w", err)
}

// readSources reads the training source, then the others, with each row in its split.
func (r *reader) readSources(l *Layout) error {
	classes := r.data.Classes
	for role := range splitCount {
		path := *r.paths()[role]
		if path == "" {
			continue
		}
		s, err := r.readSource(path, role, classes)
		if err != nil {
			return r.blame(role, err)
		}
		twin := slices.IndexFunc(l.Sources, func(other *Source) bool {
			return !s.marksSplits && files.RealPath(other.Path) == files.RealPath(s.Path)
		})
		if twin == 0 {
			return schema.Errorf(role.Key(), "is the same as data.train; to hold some of its images out, write %s_split: 0.2 instead", role)
		}
		if twin > 0 { // one source for both: its score is a validation score
			continue
		}
		if role == Train && s.MultiLabel && r.mode != ForModel {
			r.data.ClassMode = cmp.Or(r.data.ClassMode, config.MultiLabel) // so the other tables hold lists too
		}
		if classes == nil {
			classes = s.Classes()
		}
		if s.Role = role; r.mode == ForModel {
			s.keepTestRows()
		} else if r.assignSplits(s); len(s.Rows) == 0 {
			return schema.Errorf(role.Key(), "%s has no row whose split is %s", s.Path, role)
		}
		l.Sources, l.Warnings = append(l.Sources, s), append(l.Warnings, s.warnings...)
	}
	return nil
}

// readSource reads a table or a folder. classes are those that it is expected to have, if they are known.
func (r *reader) readSource(path string, role Split, classes []string) (*Source, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	folder, err := files.IsFolder(path)
	switch {
	case err != nil:
		return nil, err
	case !folder && table.Is(path):
		t, err := r.openTable(path, r.data.Directory, role)
		if err != nil {
			return nil, err
		}
		return t.source(classes)
	case !folder:
		return nil, notASource(path)
	case r.groupBy() != "" && !strings.EqualFold(r.data.GroupBy, bySubfolder):
		return nil, schema.Errorf("data.group_by", "must be subfolder for the folder %s, which has no columns, got %q", path, r.data.GroupBy)
	}
	return r.readFolders(path)
}

// assignSplits gives every row the source's role. Of a source that marks splits it keeps that
// role's rows and, in the training source, those of splits without a source of their own.
func (r *reader) assignSplits(s *Source) {
	if s.marksSplits {
		s.keepSplits(func(split Split) bool { return split == s.Role || s.Role == Train && *r.paths()[split] == "" })
		return
	}
	for i := range s.Rows {
		s.Rows[i].Split = s.Role
	}
}

// keepTestRows keeps the rows that are marked as test images or, if there are none, makes all such.
func (s *Source) keepTestRows() {
	if s.marks(Test) {
		s.keepSplits(func(split Split) bool { return split == Test })
		return
	}
	s.splitsFrom = ""
	for i := range s.Rows {
		s.Rows[i].Split = Test
	}
}

func (s *Source) keepSplits(wanted func(Split) bool) {
	s.Rows = slices.DeleteFunc(s.Rows, func(row Row) bool {
		if !wanted(row.Split) {
			s.otherSplits = append(s.otherSplits, row.Path)
		}
		return !wanted(row.Split)
	})
}

// marks reports whether a source has rows of a split.
func (s *Source) marks(split Split) bool {
	return slices.ContainsFunc(s.Rows, func(row Row) bool { return row.Split == split })
}

// Classes returns the names of the source's classes as they are written, sorted as strings like Keras'.
func (s *Source) Classes() []string {
	names := set{}
	for _, row := range s.Rows {
		names.add(row.Classes...)
	}
	return names.sorted()
}

// unreadFormats are the kinds of file in which data sets come and that are not read, with what to do.
var unreadFormats = map[string]string{
	".rar": "unpack it first", ".7z": "unpack it first",
	".xls": "save it as .xlsx or CSV", ".ods": "save it as .xlsx or CSV",
	".parquet": "write its images out as files", ".arrow": "write its images out as files",
	".tfrecord": "write its images out as files", ".tfrec": "write its images out as files",
	".mat": "write its labels out as CSV",
}

func notASource(path string) error {
	if advice := unreadFormats[strings.ToLower(filepath.Ext(path))]; advice != "" {
		return fmt.Errorf("%s is in a format that is not read; %s", path, advice)
	}
	return fmt.Errorf("must be a folder of images, a zip or tar archive, or a table such as a .csv file, got %s", path)
}

// IsSource reports whether a path names data, and so no config. A .json file is a table if it is a list.
func IsSource(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	if _, isArchive := files.CutArchiveExtension(path); isArchive || unreadFormats[extension] != "" {
		return true
	}
	if folder, _ := files.IsFolder(path); folder || extension != ".json" {
		return folder || table.Is(path)
	}
	return strings.HasPrefix(strings.TrimLeft(headOf(path), "\ufeff \t\r\n"), "[")
}
