package schema

import (
	"path/filepath"
	"strings"
)

// NamesList reports whether an exclusion names a .csv or .txt file, and so is no glob.
func NamesList(exclusion string) bool {
	extension := strings.ToLower(filepath.Ext(exclusion))
	return (extension == ".csv" || extension == ".txt") && !strings.Contains(exclusion, "*")
}

// NamesPath reports whether a value has a dot or a path separator, which no public set's name has.
func NamesPath(value string) bool { return strings.ContainsAny(value, `./\`) }
