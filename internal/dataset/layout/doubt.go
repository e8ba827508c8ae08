package layout

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// doubt is the error for data that has several plausible readings. It gives the flags for each that has any.
type doubt struct {
	cause   string
	choices []choice
}

type choice struct {
	meaning  string
	settings []string // keys of the data section and their values, in pairs
}

func isDoubt(err error) bool {
	_, is := errors.AsType[doubt](err)
	return is
}

// mostChoices is how many readings a message lists.
const mostChoices = 8

func (d *doubt) offer(meaning string, settings ...string) {
	d.choices = append(d.choices, choice{meaning, settings})
}

// keepHeldOut adds the source of a split to each reading that names another for training.
func (d *doubt) keepHeldOut(split Split, path string) {
	for i, c := range d.choices {
		if c.settings[0] == Train.String() {
			d.choices[i].settings = append(slices.Clip(c.settings), split.String(), path)
		}
	}
}

func (d doubt) Error() string {
	if len(d.choices) == 0 {
		return d.cause
	}
	var text strings.Builder
	text.WriteString(d.cause + "; say what is meant:")
	for _, c := range d.choices[:min(len(d.choices), mostChoices)] {
		text.WriteString("\n ")
		for setting := range slices.Chunk(c.settings, 2) {
			text.WriteString(" " + flag(setting[0], setting[1]))
		}
		text.WriteString("  (" + c.meaning + ")")
	}
	if len(d.choices) > mostChoices {
		fmt.Fprintf(&text, "\n  and %d more like these", len(d.choices)-mostChoices)
	}
	return text.String()
}

var plainValue = regexp.MustCompile(`^[\p{L}\d_./][\p{L}\d_./,+-]*$`)

// flag returns a --set flag that a shell and then YAML leave as it is meant. A list is passed as YAML.
func flag(key, value string) string {
	if plainValue.MatchString(value) {
		return "--set data." + key + "=" + value
	}
	if key != "classes" {
		value = strconv.Quote(value)
	}
	return "--set 'data." + key + "=" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}

func yamlList(names []string) string {
	return "[" + strings.Join(mapped(names, strconv.Quote), ", ") + "]"
}
