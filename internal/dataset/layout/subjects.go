package layout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// individualWords head a column that says who or what was photographed.
var individualWords = words("patient subject participant lesion individual donor specimen slide case study")

// groupBy returns data.group_by, or "" if that turns groups off.
func (r *reader) groupBy() string {
	if strings.EqualFold(r.data.GroupBy, none) {
		return ""
	}
	return r.data.GroupBy
}

// holdsSubjects reports whether a column is like patient_id. Under a header without "id", it must name many people.
func holdsSubjects(c column) bool {
	const many = 10
	isIdentifier := mentions(c.name, identifierWords) && mentions(c.name, individualWords) && madeOf(c.name, individualWords, identifierWords)
	return !c.isSwitch() && (isIdentifier || madeOf(c.name, words("patient subject participant donor")) && len(c.values) >= many)
}

// subjectColumn returns the header of the column with the largest subjects, if any has several images, or "".
func (t *labelTable) subjectColumn(labels []column) (name string) {
	fewest := len(t.Rows)
	for at, header := range t.Header {
		if !mentions(header, individualWords) || at == t.paths || slices.ContainsFunc(labels, func(c column) bool { return c.at == at }) {
			continue
		}
		if c := t.describe(at); holdsSubjects(c) && len(c.values) > 1 && len(c.values) < min(fewest, c.filled) {
			name, fewest = header, len(c.values)
		}
	}
	return name
}

// groupSubjects returns the layout read again with each subject as a group. Where that would cost images or
// leave a split without a class, it returns the layout as it is, with a warning.
func (r *reader) groupSubjects(l *Layout) *Layout {
	key := l.Sources[0].subjectsIn
	if key == "" {
		return l
	}
	subjects := fmt.Sprintf("the column %q", key)
	if key == bySubfolder {
		subjects = "the folders in each class"
	}
	r.data.GroupBy = key
	grouped := &Layout{}
	var obstacle string
	if err := r.readSources(grouped); err != nil {
		obstacle = "not every source has them"
	} else if obstacle = grouped.obstacleToGroups(); obstacle == "" {
		grouped.Sources[0].remarks = append(grouped.Sources[0].remarks, "groups: "+subjects+" (data.group_by: none turns them off)")
		return grouped
	} else {
		obstacle += "; " + flag("group_by", key) + " does so all the same"
	}
	r.data.GroupBy = ""
	l.Warnings = append(l.Warnings, fmt.Sprintf("scores may be optimistic: the subjects in %s of %s are not kept in one split each, because %s",
		subjects, l.Sources[0].Path, obstacle))
	return l
}

// obstacleToGroups says why the rows' groups cannot each be kept in one split at no cost, or returns "".
func (l *Layout) obstacleToGroups() string {
	splits, units, images := map[string]Split{}, map[string]set{}, map[string]int{}
	for _, s := range l.Sources {
		for _, row := range s.Rows {
			if split, seen := splits[row.Group]; seen && split != row.Split && row.Group != "" {
				return fmt.Sprintf("the given splits share some, such as %s", row.Group)
			}
			splits[row.Group] = row.Split
			for _, class := range row.Classes {
				if units[class] == nil {
					units[class] = set{}
				}
				units[class].add(cmp.Or(row.Group, row.Path))
				images[class]++
			}
		}
	}
	for _, class := range l.Sources[0].Classes() {
		if len(units[class]) < min(int(splitCount), images[class]) {
			return fmt.Sprintf("the class %s has only %d", class, len(units[class]))
		}
	}
	return ""
}
