package layout

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset/files"
)

// resolve replaces each folder that the data section names by the plain sources in it.
func (r *reader) resolve() error {
	stated, classes := r.data, classKeys(r.data.Classes)
	for role, path := range []string{stated.Train, stated.Validation, stated.Test} {
		role := Split(role)
		if folder, _ := files.IsFolder(path); path == "" || !folder { // reading it tells what is wrong
			continue
		}
		found, err := r.readingOf(path, classes)
		if err != nil {
			return r.blame(role, err)
		}
		switch {
		case r.mode == ForModel:
			r.data.Train = cmp.Or(found.sources[Test], found.sources[Validation], found.sources[Train])
		case role == Train:
			r.data.Train = found.sources[Train]
			r.data.Validation, r.data.Test = cmp.Or(stated.Validation, found.sources[Validation]), cmp.Or(stated.Test, found.sources[Test])
			if len(classes) == 0 {
				classes = classKeys(found.classes)
			}
		default:
			*r.paths()[role] = cmp.Or(found.sources[role], found.sources[Train])
		}
		r.data.Layout, r.data.Directory = cmp.Or(r.data.Layout, found.layout), cmp.Or(r.data.Directory, found.directory)
		for _, glob := range found.exclude {
			if !slices.Contains(r.data.Exclude, config.Exclusion(glob)) {
				r.pruned[len(r.data.Exclude)] = true
				r.data.Exclude = append(slices.Clip(r.data.Exclude), config.Exclusion(glob))
			}
		}
		if err := r.compileExclusions(); err != nil {
			return err
		}
	}
	return nil
}

// readingOf works out a folder from its names and its tables.
func (r *reader) readingOf(path string, classes set) (reading, error) {
	if name := filepath.Base(path); name == "." || name == ".." { // its name goes into globs
		path, _ = filepath.Abs(path) // or the scan fails
	}
	t, err := r.scan(path)
	if err != nil {
		return reading{}, err
	}
	if r.given = append(r.given, t); t.root.count == 0 {
		return reading{}, t.holdsNoImages()
	}
	g := guesser{tree: t, layout: strings.ToLower(r.data.Layout), classes: classes, grouped: strings.EqualFold(r.data.GroupBy, bySubfolder)}
	byFolders, foldersErr := g.read(t.root)
	if foldersErr == nil && len(classes) == 0 {
		foldersErr = cmp.Or(t.checkIsData(byFolders), g.checkAreNoSplits(byFolders))
	}
	wantsTable := r.data.XCol != "" || r.data.YCol != ""
	statesFolders := r.data.Layout != "" || r.mode != ForModel && len(r.data.Classes) > 0 && !wantsTable && g.hasKnownClasses(t.root)
	if foldersErr == nil && statesFolders && !r.isHeldOutBeside(byFolders, classes) {
		return byFolders, nil
	}
	return r.weigh(t, r.tablesIn(t), byFolders, foldersErr)
}

// isHeldOutBeside reports whether a validation or test folder has none of the classes, and so may have a table.
func (r *reader) isHeldOutBeside(found reading, classes set) bool {
	return len(r.given) > 1 && !slices.ContainsFunc(mapped(found.classes, ClassKey), classes.has)
}

func (t *tree) holdsNoImages() error {
	if len(t.excluded) > 0 {
		return fmt.Errorf("%s holds no images but those that data.exclude names", t.root.path)
	}
	for _, path := range t.others {
		if _, isArchive := files.CutArchiveExtension(path); isArchive {
			if _, err := files.List(path); err != nil {
				return fmt.Errorf("%s holds no images that can be read: %w", t.root.path, err)
			}
		}
	}
	if path := t.unreadFile(); path != "" {
		return fmt.Errorf("%s holds no images: %w", t.root.path, notASource(path))
	}
	return fmt.Errorf("%s holds no images", t.root.path)
}
