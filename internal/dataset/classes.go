package dataset

import (
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/dataset/layout"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// tidyClasses returns a source's classes in one spelling each, sorted as strings like Keras'.
func tidyClasses(s *layout.Source) []string {
	names := s.Classes()
	for i, name := range names {
		names[i] = layout.Tidy(name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// chooseClasses returns the wanted classes, or without any those of the training source.
func chooseClasses(s *layout.Source, wanted []string) ([]string, error) {
	found := tidyClasses(s)
	if wanted == nil {
		if len(found) < 2 {
			return nil, schema.Errorf("data.train", "a classifier needs at least 2 classes, but %s has %q", s.Path, found)
		}
		return found, nil
	}
	if len(wanted) < 2 {
		return nil, schema.Errorf("data.classes", "a classifier needs at least 2 classes, got %q", wanted)
	}
	present := make([]bool, len(wanted))
	for _, label := range labelsOf(s.Classes(), wanted) {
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
		return nil, schema.Errorf("data.classes", "%s has no class spelled %q; it has %s", s.Path, name, layout.Some(found))
	}
	return wanted, nil
}

// labelsOf gives each of a source's names the position of its class: the one spelled the same, or
// else the same once tidied, or else one with its [layout.ClassKey] that no other name stands for.
func labelsOf(names, classes []string) map[string]int {
	written := map[string]bool{}
	for _, name := range names {
		written[layout.Tidy(name)] = true
	}
	exact, tidied, unclaimed := map[string]int{}, map[string]int{}, map[string]int{}
	for label, class := range classes {
		exact[class], tidied[layout.Tidy(class)] = label, label
		if !written[layout.Tidy(class)] {
			unclaimed[layout.ClassKey(class)] = label
		}
	}
	labels := map[string]int{}
	for _, name := range names {
		if label, ok := exact[name]; ok {
			labels[name] = label
		} else if label, ok := tidied[layout.Tidy(name)]; ok {
			labels[name] = label
		} else if label, ok := unclaimed[layout.ClassKey(name)]; ok {
			labels[name] = label
		}
	}
	return labels
}

// add appends a source's rows. A class that the listing lacks is passed over if picking, and
// otherwise an error.
func (l *Listing) add(s *layout.Source, picking bool) error {
	names := s.Classes()
	labels := labelsOf(names, l.Classes)
	spellings := map[string]string{}
	var unpicked []string
	for _, name := range names {
		_, known := labels[name]
		other, twice := spellings[layout.ClassKey(name)]
		_, otherKnown := labels[other]
		if s.IsTable && twice && layout.Tidy(other) != layout.Tidy(name) && (known != otherKnown || (known && !picking && !l.forModel)) {
			return fmt.Errorf("%s has the labels %q and %q; spell them alike or, if they are two classes, list both", s.Path, other, name)
		}
		if !known && !picking {
			return fmt.Errorf("%s has the class %q, which the model lacks: its classes are %s", s.Path, name, layout.Some(l.Classes))
		}
		if spellings[layout.ClassKey(name)] = name; !known {
			unpicked = append(unpicked, name)
		}
	}
	if len(labels) == 0 {
		return fmt.Errorf("%s has no image of the classes %s", s.Path, layout.Some(l.Classes))
	}
	l.entries = slices.Grow(l.entries, len(s.Rows))
	for _, row := range s.Rows {
		var classes []int
		for _, name := range row.Classes {
			if class, known := labels[name]; known {
				classes = append(classes, class)
			}
		}
		if l.sets != nil {
			l.entries = append(l.entries, entry{path: row.Path, group: row.Group, label: l.sets.Add(classes), split: splitID(row.Split)})
		} else if len(classes) > 0 {
			l.entries = append(l.entries, entry{path: row.Path, group: row.Group, label: classes[0], split: splitID(row.Split)})
		}
	}
	if len(unpicked) > 0 && s.Role == layout.Train {
		what := "images of"
		if l.sets != nil { // their images stay, with the other classes that they show
			what = "labels"
		}
		l.warnings = append(l.warnings, fmt.Sprintf("left out the %s %s, which data.classes does not list; "+
			"to train on them, list them there and give the last layer as many units", what, layout.Some(unpicked)))
	}
	return nil
}
