package layout

import (
	"regexp"
	"strconv"
	"strings"
)

// doubt is the error for data that has several plausible readings. It gives the flags for each.
type doubt struct {
	cause   string
	choices []string
}

// mostChoices is how many readings a message lists.
const mostChoices = 8

// offer adds a reading, with the keys of the data section and their values, in pairs, that choose it.
func (d *doubt) offer(meaning string, settings ...string) {
	var flags []string
	for i := 0; i < len(settings); i += 2 {
		flags = append(flags, flag(settings[i], settings[i+1]))
	}
	d.choices = append(d.choices, strings.Join(flags, " ")+"  ("+meaning+")")
}

func (d doubt) Error() string {
	text := d.cause + "; say which is meant:\n  " + strings.Join(d.choices[:min(len(d.choices), mostChoices)], "\n  ")
	if len(d.choices) > mostChoices {
		text += "\n  and " + strconv.Itoa(len(d.choices)-mostChoices) + " more like these"
	}
	return text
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
