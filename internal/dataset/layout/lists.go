package layout

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
)

// separatorNames are the values of data.label_separator that stand for a character which YAML would take amiss.
var separatorNames = map[string]string{"pipe": "|", "semicolon": ";", "comma": ",", "space": " ", "newline": "\n"}

// usualSeparators are tried in this order.
var usualSeparators = strings.Fields("newline pipe semicolon comma space")

// separatorText returns the text that a value of data.label_separator stands for.
func separatorText(name string) string { return cmp.Or(separatorNames[strings.ToLower(name)], name) }

var missingValues = setOf("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "?", "TBD", "TODO")

func isMissing(cell string) bool { return missingValues[cell] }

// collection matches a list, a set or a tuple, but neither a dictionary nor a remark in parentheses.
var collection = regexp.MustCompile(`(?s)^(\[.*\]|\{[^:]*\}|\(\s*(['"].*['"],?\s*|[^()]*,[^()]*)?\))$`)

// bracketed reads a list as JSON, Python or PostgreSQL writes it.
func bracketed(cell string) (parts []string, isList bool) {
	if cell == "set()" {
		return nil, true
	}
	if !collection.MatchString(cell) {
		return nil, false
	}
	if json.Unmarshal([]byte(cell), &parts) == nil {
		return parts, true
	}
	inside := cell[1 : len(cell)-1]
	if quoted := quotedItem.FindAllStringSubmatch(inside, -1); len(quoted) > 0 {
		return mapped(quoted, func(match []string) string { return match[1] + match[2] }), true
	}
	if strings.Contains(inside, ",") {
		return partsOf(inside, ","), true
	}
	return strings.Fields(inside), true // as NumPy prints it
}

var quotedItem = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)

func partsOf(cell, separator string) []string {
	return filter(mapped(strings.Split(cell, separator), strings.TrimSpace), func(part string) bool { return part != "" })
}

// fromVectors replaces lists such as [0, 1, 0] by the positions of their ones, if all cells are such.
func fromVectors(lists map[string][]string) {
	length, repeats := -1, false
	for _, parts := range lists {
		if length >= 0 && len(parts) != length || !all(parts, words("0 1 0. 1.").has) {
			return
		}
		length, repeats = len(parts), repeats || len(setOf(parts...)) < len(parts) || len(parts) == 2 && parts[0] > parts[1]
	}
	for cell, parts := range lists {
		if !repeats {
			return
		}
		lists[cell] = []string{}
		for position, part := range parts {
			if part[0] == '1' {
				lists[cell] = append(lists[cell], strconv.Itoa(position))
			}
		}
	}
}

// listEvidence is what speaks for a separator among a column's distinct cells.
type listEvidence struct {
	example   string // a cell that has it
	alone     bool   // a part of such a cell is also a whole cell
	confirmed bool   // and all the other parts of that cell occur elsewhere too
	recurring int    // parts that are in several cells
	parts     int
	lengths   map[int]bool
}

func evidenceFor(separator string, cells []string) listEvidence {
	whole, counts := setOf(cells...), map[string]int{}
	for _, cell := range cells {
		for part := range setOf(partsOf(cell, separator)...) {
			counts[part]++
		}
	}
	e := listEvidence{parts: len(counts), lengths: map[int]bool{}}
	for _, count := range counts {
		if count > 1 {
			e.recurring++
		}
	}
	for _, cell := range cells {
		parts := partsOf(cell, separator)
		if e.lengths[len(parts)] = true; len(parts) < 2 || separator == " " && words("no not non without")[strings.ToLower(parts[0])] {
			continue
		}
		alone := slices.ContainsFunc(parts, whole.has)
		if e.example == "" || alone && !e.alone {
			e.example = cell
		}
		e.alone = e.alone || alone
		e.confirmed = e.confirmed || alone && all(parts, func(part string) bool { return counts[part] > 1 })
	}
	return e
}

// joint matches what may stand between two labels: signs, or a short word such as "and".
var joint = regexp.MustCompile(`\s+\pL{1,3}\s+|[^\pL\pM\pN.]+`)

// otherSeparators returns whatever unusual text joins whole cells into another cell, with such a cell for each.
func otherSeparators(cells []string) map[string]string {
	whole, examples := setOf(cells...), map[string]string{}
	for _, cell := range cells {
		for _, text := range joint.FindAllString(cell, -1) {
			if len(wordsIn(text)) == 0 {
				text = strings.TrimSpace(text)
			}
			if text == "" || examples[text] != "" || strings.ContainsAny(text, "|;,\n") {
				continue
			}
			if parts := partsOf(cell, text); len(parts) > 1 && all(parts, whole.has) {
				examples[text] = cell
			}
		}
	}
	return examples
}

// chooseSeparator returns the name of the separator between the labels in a column's distinct cells, or none.
// They are lists only if some part also occurs alone, or if the task is known to have several labels.
func (t *labelTable) chooseSeparator(header string, cells []string, known set) (string, error) {
	isInAClass := func(name string) bool {
		return slices.ContainsFunc(known.sorted(), func(class string) bool { return strings.Contains(class, separatorText(name)) })
	}
	multiLabel, examples := t.data.ClassMode == config.MultiLabel, otherSeparators(cells)
	unusual := filter(slices.Sorted(maps.Keys(examples)), func(name string) bool { return !isInAClass(name) })
	var sure, doubtful []string
	for _, name := range usualSeparators {
		e := evidenceFor(separatorNames[name], cells)
		switch examples[name] = e.example; {
		case e.example == "", isInAClass(name):
		case name == "space":
			areCombinations := len(cells) > e.parts && (len(e.lengths) > 2 || mentions(header, words("tags labels classes categories genres")))
			if len(sure)+len(doubtful)+len(unusual) == 0 && (e.alone || multiLabel || areCombinations) {
				doubtful = append(doubtful, name)
			}
		case e.confirmed || e.alone && name != "comma" || multiLabel && len(sure) == 0:
			sure = append(sure, name)
		case len(sure) == 0 && (e.alone || e.recurring > 2):
			doubtful = append(doubtful, name)
		}
	}
	candidates := slices.Concat(sure, doubtful, unusual)
	if len(candidates) == 0 {
		return none, nil
	}
	if len(candidates) == 1 && len(sure) == 1 {
		return sure[0], nil
	}
	d := doubt{cause: fmt.Sprintf("the column %q of %s has cells such as %q, which may be one label or a list", header, t.path, examples[candidates[0]])}
	if len(candidates) > 1 {
		d.cause += fmt.Sprintf(", and such as %q (if both are lists, write them alike)", examples[candidates[1]])
	}
	for _, name := range candidates {
		d.offer("several labels: "+Some(partsOf(examples[name], separatorText(name))), "label_separator", name)
	}
	d.offer("each cell is one class", "label_separator", none)
	return "", d
}

// separatorAmong returns the name of the separator that turns all cells into known classes, or "".
func separatorAmong(cells []string, known set) string {
	isKnown := func(name string) bool { return known[ClassKey(name)] }
	if len(known) > 0 && all(cells, isKnown) {
		return none
	}
	for _, name := range usualSeparators {
		if len(known) > 0 && all(cells, func(cell string) bool { return isKnown(cell) || all(partsOf(cell, separatorNames[name]), isKnown) }) {
			return name
		}
	}
	return ""
}
