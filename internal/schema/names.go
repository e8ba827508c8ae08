package schema

import (
	"regexp"
	"strings"
)

var wordStart, caseChange = regexp.MustCompile(`(.)([A-Z][a-z]+)`), regexp.MustCompile(`([a-z])([A-Z])`)

// SnakeCase returns the name that Keras gives the first layer of a class: max_pooling2d, re_lu.
func SnakeCase(class string) string {
	return strings.ToLower(caseChange.ReplaceAllString(wordStart.ReplaceAllString(class, "${1}_$2"), "${1}_$2"))
}
