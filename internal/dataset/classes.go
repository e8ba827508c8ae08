package dataset

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/schema"
)

// classNames returns the source's classes, sorted as strings like Keras'.
func (s *source) classNames() []string {
	names := map[string]bool{}
	for _, row := range s.rows {
		for _, name := range s.classesOf(row) {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// classesOf returns the names of the classes that a row's image shows.
func (s *source) classesOf(row sourceRow) []string {
	if s.multiLabel {
		return row.classes
	}
	return []string{row.class}
}

// chooseClasses returns the wanted classes, or without any those of the training source.
func chooseClasses(s *source, wanted []string) ([]string, error) {
	found := s.classNames()
	if wanted == nil {
		if at := slices.IndexFunc(found, func(name string) bool {
			split, isSplit := splitNamed(name)
			if s.isTable || !isSplit || split != train {
				return false
			}
			inside, _ := readFolder(filepath.Join(s.root, name))
			return len(inside.folders) > 1
		}); at >= 0 {
			return nil, schema.Errorf("data.train", "the folders in %s look like splits, not classes; write train: %s, or list data.classes",
				s.root, filepath.Join(s.root, found[at]))
		}
		if len(found) < 2 {
			return nil, schema.Errorf("data.train", "a classifier needs at least 2 classes, but %s has %q", s.path, found)
		}
		return found, nil
	}
	if len(wanted) < 2 {
		return nil, schema.Errorf("data.classes", "a classifier needs at least 2 classes, got %q", wanted)
	}
	present := make([]bool, len(wanted))
	for _, label := range labelsOf(found, wanted) {
		present[label] = true
	}
	for label, name := range wanted {
		if present[label] {
			continue
		}
		if slices.Contains(wanted[label+1:], name) {
			return nil, schema.Errorf("data.classes", "%q is given twice; remove one", name)
		}
		if _, err := schema.Choose("class", name, found); err != nil {
			return nil, schema.Errorf("data.classes", "%w", err)
		}
		return nil, schema.Errorf("data.classes", "%s has no class spelled %q; it has %s", s.path, name, some(found))
	}
	return wanted, nil
}

// labelsOf gives each of a source's names the position of its class: the one spelled the same, or
// else one that differs in letter case and that no other name stands for.
func labelsOf(names, classes []string) map[string]int {
	exact, unclaimed := map[string]int{}, map[string]int{}
	for label, class := range classes {
		exact[class] = label
		if _, claimed := slices.BinarySearch(names, class); !claimed {
			unclaimed[strings.ToLower(class)] = label
		}
	}
	labels := map[string]int{}
	for _, name := range names {
		if label, ok := exact[name]; ok {
			labels[name] = label
		} else if label, ok := unclaimed[strings.ToLower(name)]; ok {
			labels[name] = label
		}
	}
	return labels
}

// add appends a source's rows. A class that the listing lacks is passed over if picking, and
// otherwise an error.
func (l *Listing) add(s *source, picking bool) error {
	names := s.classNames()
	labels := labelsOf(names, l.Classes)
	spellings := map[string]string{}
	var unpicked []string
	for _, name := range names {
		_, known := labels[name]
		other, twice := spellings[strings.ToLower(name)]
		_, otherKnown := labels[other]
		if s.isTable && twice && (known != otherKnown || (known && !picking && !l.forModel)) {
			return fmt.Errorf("%s has the labels %q and %q; spell them alike or, if they are two classes, list both", s.path, other, name)
		}
		if !known && !picking {
			return fmt.Errorf("%s has the class %q, which the model lacks: its classes are %s", s.path, name, some(l.Classes))
		}
		if spellings[strings.ToLower(name)] = name; !known {
			unpicked = append(unpicked, name)
		}
	}
	if len(labels) == 0 {
		return fmt.Errorf("%s has no image of the classes %s", s.path, some(l.Classes))
	}
	l.entries = slices.Grow(l.entries, len(s.rows))
	for _, row := range s.rows {
		var classes []int
		for _, name := range s.classesOf(row) {
			if class, known := labels[name]; known {
				classes = append(classes, class)
			}
		}
		if l.sets != nil {
			l.entries = append(l.entries, entry{path: row.path, group: row.group, label: l.sets.Add(classes), split: row.split})
		} else if len(classes) > 0 {
			l.entries = append(l.entries, entry{path: row.path, group: row.group, label: classes[0], split: row.split})
		}
	}
	l.warnings = append(l.warnings, s.warnings...)
	if len(unpicked) > 0 && s.role == train {
		what := "images of"
		if l.sets != nil { // their images stay, with the other classes that they show
			what = "labels"
		}
		l.warnings = append(l.warnings, fmt.Sprintf("left out the %s %s, which data.classes does not list; "+
			"to train on them, list them there and give the last layer as many units", what, some(unpicked)))
	}
	return nil
}
