package task

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Sets is the labels of a data set in which each image has any number of classes. It gives a code to
// each set of classes that occurs.
type Sets struct {
	classes int
	sets    [][]int // by code; the first ones hold one class each
	codes   map[string]Label
}

// AnyOf returns the labels of a data set in which each image has any of so many classes.
func AnyOf(classes int) *Sets {
	s := &Sets{classes: classes, codes: map[string]Label{}}
	for class := range classes {
		s.Add([]int{class})
	}
	return s
}

// Add returns the label of an image that shows these classes, given in any order.
func (s *Sets) Add(classes []int) Label {
	set := slices.Clip(slices.Compact(slices.Sorted(slices.Values(classes))))
	key := fmt.Sprint(set)
	if _, known := s.codes[key]; !known {
		s.codes[key], s.sets = len(s.sets), append(s.sets, set)
	}
	return s.codes[key]
}

func (s *Sets) Classes() int                { return s.classes }
func (s *Sets) ClassesOf(label Label) []int { return s.sets[label] }
func (*Sets) Exclusive() bool               { return false }

func (s *Sets) Name(label Label, classes []string) string { return ListCell(s.sets[label], classes) }

func (s *Sets) AddTarget(target []float32, label Label, share float32) {
	for _, class := range s.sets[label] {
		target[class] += share
	}
}

// Names returns the names of some classes. It is never nil.
func Names(set []int, classes []string) []string {
	names := make([]string, len(set))
	for i, class := range set {
		names[i] = classes[class]
	}
	return names
}

// ListCell returns a set of classes as a cell of a table: a|b, or a JSON list where the set is empty or a
// name holds a separator.
func ListCell(set []int, classes []string) string {
	names := Names(set, classes)
	if len(names) > 0 && !strings.ContainsAny(strings.Join(names, ""), "|,;") {
		return strings.Join(names, "|")
	}
	list, _ := json.Marshal(names) // strings always encode
	return string(list)
}
