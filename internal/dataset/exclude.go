package dataset

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// exclude drops from the sources what data.exclude names. It records each image dropped, and warns of
// each entry that matches none.
func (l *Listing) exclude(exclusions []config.Exclusion, sources []*source) error {
	matchers, used := make([]pathMatcher, len(exclusions)), make([]bool, len(exclusions))
	for i, exclusion := range exclusions {
		matcher := globMatcher
		if schema.NamesList(string(exclusion)) {
			matcher = listMatcher
		}
		var err error
		if matchers[i], err = matcher(string(exclusion)); err != nil {
			return schema.Errorf("data.exclude", "%w", err)
		}
	}
	for _, s := range sources {
		s.rows = slices.DeleteFunc(s.rows, func(row sourceRow) (dropped bool) {
			for i, matches := range matchers {
				if (!dropped || !used[i]) && matches(s.root, row.path) {
					if !dropped {
						l.excluded = append(l.excluded, Skipped{row.path, fmt.Sprintf("data.exclude has %q", exclusions[i])})
					}
					dropped, used[i] = true, true
				}
			}
			return dropped
		})
	}
	for i, exclusion := range exclusions {
		if used[i] {
			continue
		}
		warning := fmt.Sprintf("data.exclude: %q matches no image", exclusion)
		if schema.NamesList(string(exclusion)) {
			warning += "; a list's paths start at its own folder"
		}
		l.warnings = append(l.warnings, warning)
	}
	return nil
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
