package script

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// literal returns text, a number or a list of them as Python. Go's escapes in a string are Python's too.
func literal(value any) string {
	list := reflect.ValueOf(value)
	switch list.Kind() {
	case reflect.String:
		quoted := strconv.Quote(list.String())
		return `"` + strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `\x22`) + `"` // formatters would choose other quotes
	case reflect.Slice, reflect.Array:
		return "[" + strings.Join(items(list), ", ") + "]"
	}
	return strings.Replace(fmt.Sprint(value), "e+", "e", 1)
}

func items(list reflect.Value) (literals []string) {
	for i := range list.Len() {
		literals = append(literals, literal(list.Index(i).Interface()))
	}
	return literals
}

// assignment gives a list to a name, on one line if that is short.
func assignment(name string, list any) string {
	const longestLine = 88
	if line := name + " = " + literal(list); len(line) <= longestLine {
		return line
	}
	return name + " = [\n    " + strings.Join(items(reflect.ValueOf(list)), ",\n    ") + ",\n]"
}

// variable is Python that is written as it is.
type variable string

// block returns decoded JSON as Python, with a line for each entry of an object, and of a list of anything but numbers.
func block(value any, indent string) string {
	var lines string
	inner := indent + "    "
	switch value := value.(type) {
	case nil:
		return "None"
	case variable:
		return string(value)
	case bool:
		return map[bool]string{false: "False", true: "True"}[value]
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			lines += "\n" + inner + literal(key) + ": " + block(value[key], inner) + ","
		}
		if lines == "" {
			return "{}"
		}
		return "{" + lines + "\n" + indent + "}"
	case []any:
		if slices.ContainsFunc(value, func(item any) bool { _, isNumber := item.(float64); return !isNumber }) {
			for _, item := range value {
				lines += "\n" + inner + block(item, inner) + ","
			}
			return "[" + lines + "\n" + indent + "]"
		}
	}
	return literal(value)
}
