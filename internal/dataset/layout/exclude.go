package layout

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset/files"
	"github.com/staghorn-ml/staghorn/internal/dataset/table"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// Excluded is an image that an entry of data.exclude names.
type Excluded struct {
	Path  string
	Entry config.Exclusion
}

// compileExclusions makes a matcher for each entry of data.exclude that has none yet.
func (r *reader) compileExclusions() error {
	for _, exclusion := range r.data.Exclude[len(r.matchers):] {
		compile := globMatcher
		if schema.NamesList(string(exclusion)) {
			compile = r.listMatcher
		}
		matcher, err := compile(string(exclusion))
		if err != nil {
			return schema.Errorf("data.exclude", "%w", err)
		}
		r.matchers = append(r.matchers, matcher)
	}
	return nil
}

// exclude drops from the sources what data.exclude names. It records each image dropped, and warns of
// each entry that matches none.
func (r *reader) exclude(l *Layout) {
	used := make([]bool, len(r.matchers))
	for _, s := range l.Sources {
		s.Rows = slices.DeleteFunc(s.Rows, func(row Row) (dropped bool) {
			for i, matches := range r.matchers {
				if (!dropped || !used[i]) && matches(s.root, row.Path) {
					if !dropped {
						l.Excluded = append(l.Excluded, Excluded{row.Path, r.data.Exclude[i]})
					}
					dropped, used[i] = true, true
				}
			}
			return dropped
		})
	}
	for i, exclusion := range r.data.Exclude {
		if used[i] || r.pruned[i] {
			continue
		}
		warning := fmt.Sprintf("data.exclude: %q matches no image", exclusion)
		if schema.NamesList(string(exclusion)) {
			warning += "; a list's paths start at its own folder"
		}
		l.Warnings = append(l.Warnings, warning)
	}
}

// globFor returns the entry of data.exclude for one folder.
func globFor(f *folder) string {
	return globEscaper.Replace(filepath.Base(filepath.Dir(f.path)) + "/" + filepath.Base(f.path))
}

var globEscaper = strings.NewReplacer("[", "[[]", "{", "[{]", "}", "[}]", "*", "[*]", "?", "[?]")

// pathMatcher reports whether an image of the source at root is meant.
type pathMatcher func(root, path string) bool

// globMatcher matches the end of an image's path, or of a folder above it, in any letter case. A
// glob without a slash is held against the names below the source only.
func globMatcher(written string) (pathMatcher, error) {
	glob := strings.TrimPrefix(folded(strings.ReplaceAll(written, `\`, "/")), "./")
	glob = strings.Trim(glob, "/")
	if glob == "" || !doublestar.ValidatePattern(glob) {
		return nil, fmt.Errorf("must be a glob such as \"*_mask.png\", or a .csv or .txt list, got %q", written)
	}
	isName, itself, below := !strings.Contains(glob, "/"), "**/"+glob, "**/"+glob+"/**"
	return func(root, path string) bool {
		if isName {
			path = strings.TrimPrefix(path, root+"/")
		}
		path = folded(path)
		return doublestar.MatchUnvalidated(itself, path) || doublestar.MatchUnvalidated(below, path) || strings.HasSuffix("/"+path, "/"+glob)
	}, nil
}

// listMatcher reads a CSV file with a filepath column, or a text file with a path on each line.
// Relative paths start at the list's folder.
func (r *reader) listMatcher(list string) (pathMatcher, error) {
	written, err := r.readList(list)
	if err != nil {
		return nil, err
	}
	// One file may be reached through different links to its folder.
	realFolders := map[string]string{}
	canonical := func(path string) string {
		folder, name := filepath.Split(path)
		if realFolders[folder] == "" {
			realFolders[folder] = files.RealPath(folder)
		}
		return realFolders[folder] + "/" + name
	}
	listed := map[string]bool{}
	for _, name := range written {
		path, _ := r.speller.find(filepath.Dir(list), strings.TrimSpace(name))
		listed[canonical(path)] = true
	}
	return func(_, path string) bool { return listed[canonical(path)] }, nil
}

func (r *reader) readList(list string) (paths []string, err error) {
	if strings.EqualFold(filepath.Ext(list), ".txt") {
		text, _, err := table.ReadText(list, r.data.Encoding)
		return strings.Split(text, "\n"), err
	}
	tables, err := table.Read(list, table.Options{Paths: pathHeaders, Encoding: r.data.Encoding,
		NamesImage: func(cell string) bool {
			return files.HasImageExtension(cell) || r.speller.namesImage(filepath.Dir(list), cell)
		}})
	if err == nil {
		err = tables[0].Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", list, err)
	}
	column := max(0, table.Column(tables[0].Header, pathHeaders...))
	for _, row := range tables[0].Rows {
		paths = append(paths, row.Cell(column))
	}
	return paths, nil
}
