package dataset

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// bySubfolder is the value of data.group_by that makes each folder inside a class folder a group.
const bySubfolder = "subfolder"

// readClassFolders lists a folder whose subfolders are the classes.
func readClassFolders(root string, grouped bool) (*source, error) {
	root, found, err := unwrap(root)
	if err != nil {
		return nil, err
	}
	s := &source{path: root, root: root}
	var empty, loose []string
	for _, class := range found.folders {
		folder := filepath.Join(root, class)
		images, err := imagesUnder(folder)
		if err != nil {
			return nil, err
		}
		if len(images) == 0 {
			empty = append(empty, class)
		}
		for _, path := range images {
			row := sourceRow{path: path, class: class}
			if subfolder, _, nested := strings.Cut(path[len(folder)+1:], "/"); grouped && nested {
				row.group = subfolder
			}
			s.rows = append(s.rows, row)
		}
	}
	for _, name := range found.files {
		if isImage(filepath.Join(root, name)) {
			loose = append(loose, name)
		}
	}
	switch {
	case len(s.rows) == 0 && len(loose) > 0:
		return nil, fmt.Errorf("%s has images but no class folders; make a folder for each class, or give a CSV file with filepath,label", root)
	case len(s.rows) == 0:
		return nil, fmt.Errorf("%s holds no images", root)
	case grouped && !slices.ContainsFunc(s.rows, func(row sourceRow) bool { return row.group != "" }):
		return nil, schema.Errorf("data.group_by", "subfolder needs images at CLASS/GROUP/FILE, but %s has none", root)
	}
	if len(loose) > 0 {
		s.warnings = append(s.warnings, fmt.Sprintf("ignored %s outside the class folders of %s: %s", counted(len(loose), "image"), root, some(loose)))
	}
	if len(empty) > 0 {
		s.warnings = append(s.warnings, fmt.Sprintf("ignored %s without images in %s: %s", counted(len(empty), "folder"), root, some(empty)))
	}
	return s, nil
}

// unwrap lists a folder. In a zip made from one folder, it lists that folder.
func unwrap(root string) (string, contents, error) {
	found, err := readFolder(root)
	if zipped, name, _ := archiveOf(root); zipped != nil && name == "/" && len(found.folders) == 1 {
		inner := filepath.Join(root, found.folders[0])
		if inside, err := readFolder(inner); err == nil && len(inside.folders) > 0 {
			return inner, inside, nil
		}
	}
	return root, found, err
}

// splitNamed returns the split that people mean by a folder's name or a table's cell.
func splitNamed(name string) (splitID, bool) {
	name = strings.Trim(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), "set"), "data"), " _-")
	split, known := map[string]splitID{
		"train": train, "training": train, "test": test, "testing": test,
		"val": validation, "valid": validation, "validation": validation, "dev": validation,
	}[strings.TrimPrefix(name, "seg_")]
	return split, known
}

// Discover returns the data section that fits a folder, zip or CSV file. It uses folders or CSV
// files named like train, validation and test where it finds them, and draws the splits that are
// missing: a fifth of the images for each.
func Discover(path string) (config.Data, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return config.Data{}, err
	}
	given, err := discoverSources(path)
	if err != nil {
		return config.Data{}, err
	}
	if isTable(given[train]) {
		s, err := readTable(given[train], config.Data{})
		if err != nil {
			return config.Data{}, err
		}
		for _, row := range s.rows {
			given[row.split] = cmp.Or(given[row.split], given[train])
		}
	}
	const share = 0.2
	data := config.Data{Train: given[train], Validation: given[validation], Test: given[test]}
	if data.Validation == "" {
		data.ValidationSplit = share
	}
	if data.Test == "" {
		data.TestSplit = share
	}
	return data, nil
}

func discoverSources(path string) (given [splitCount]string, err error) {
	if folder, err := isFolder(path); err != nil || !folder {
		return [splitCount]string{train: path}, err
	}
	root, found, err := unwrap(path)
	if err != nil {
		return given, err
	}
	var tables []string
	for _, name := range slices.Concat(found.folders, found.files) {
		candidate := filepath.Join(root, name)
		split, isSplit := splitNamed(strings.TrimSuffix(name, filepath.Ext(name)))
		if isTable(name) {
			if _, err := readTable(candidate, config.Data{}); err != nil {
				continue
			}
			tables = append(tables, candidate)
		} else if inside, _ := readFolder(candidate); !isSplit || len(inside.folders) == 0 {
			continue
		}
		if isSplit && given[split] == "" {
			given[split] = candidate
		}
	}
	switch {
	case given[train] != "":
		return given, nil
	case len(tables) == 1 && len(found.folders) < 2:
		return [splitCount]string{train: tables[0]}, nil
	}
	return [splitCount]string{train: root}, nil
}
