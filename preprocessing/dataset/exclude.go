package dataset

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/staghorn-ml/staghorn/config"
)

// exclude drops from the sources what one entry of data.exclude names, and returns how many.
func exclude(exclusion config.Exclusion, sources []*source) (int, error) {
	matcher := globMatcher
	if exclusion.IsList() {
		matcher = listMatcher
	}
	matches, err := matcher(string(exclusion))
	if err != nil {
		return 0, config.Errorf("data.exclude", "%w", err)
	}
	dropped := 0
	for _, s := range sources {
		before := len(s.rows)
		s.rows = slices.DeleteFunc(s.rows, func(row sourceRow) bool { return matches(s.root, row.path) })
		dropped += before - len(s.rows)
	}
	return dropped, nil
}

// pathMatcher reports whether an image of the source at root is meant.
type pathMatcher func(root, path string) bool

// globMatcher matches the end of an image's path, or of a folder above it, in any letter case. A
// glob without a slash is held against the names below the source only.
func globMatcher(written string) (pathMatcher, error) {
	glob := strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(written, `\`, "/")), "./")
	glob = strings.Trim(glob, "/")
	if glob == "" || !doublestar.ValidatePattern(glob) {
		return nil, fmt.Errorf("must be a glob such as \"*_mask.png\", or a .csv or .txt list, got %q", written)
	}
	isName, itself, below := !strings.Contains(glob, "/"), "**/"+glob, "**/"+glob+"/**"
	return func(root, path string) bool {
		if isName {
			path = strings.TrimPrefix(path, root+"/")
		}
		path = strings.ToLower(path)
		return doublestar.MatchUnvalidated(itself, path) || doublestar.MatchUnvalidated(below, path) || strings.HasSuffix("/"+path, "/"+glob)
	}, nil
}

// listMatcher reads a CSV file with a filepath column, or a text file with a path on each line.
// Relative paths start at the list's folder.
func listMatcher(list string) (pathMatcher, error) {
	text, err := readText(list)
	if err != nil {
		return nil, err
	}
	// One file may be reached through different links to its folder.
	realFolders := map[string]string{}
	canonical := func(path string) string {
		folder, name := filepath.Split(path)
		if realFolders[folder] == "" {
			realFolders[folder] = realPath(folder)
		}
		return realFolders[folder] + "/" + name
	}
	files, listed := newFinder(filepath.Dir(list)), map[string]bool{}
	add := func(cells []string) error {
		path, _ := files.find(strings.TrimSpace(cells[0]))
		listed[canonical(path)] = true
		return nil
	}
	if strings.EqualFold(filepath.Ext(list), ".txt") {
		for line := range strings.Lines(string(text)) {
			_ = add([]string{line})
		}
	} else {
		t, err := findHeader(text, pathHeaders)
		if err == nil {
			err = t.eachRow([]int{t.column(pathHeaders...)}, add)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", list, err)
		}
	}
	return func(_, path string) bool { return listed[canonical(path)] }, nil
}
