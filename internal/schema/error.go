package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Error is a mistake in a config. File, Line and Key are set where they are known.
type Error struct {
	File string
	Line int
	Key  string // a dotted path such as "fit.epochs", or a Spec's name
	Err  error
}

func (e *Error) Error() string {
	var parts []string
	switch {
	case e.Line == overrideLine:
		parts = append(parts, "override")
	case e.File != "" && e.Line > 0:
		parts = append(parts, fmt.Sprintf("%s, line %d", e.File, e.Line))
	case e.File != "":
		parts = append(parts, e.File)
	case e.Line > 0:
		parts = append(parts, fmt.Sprintf("line %d", e.Line))
	}
	if e.Key != "" {
		parts = append(parts, e.Key)
	}
	return strings.Join(append(parts, e.Err.Error()), ": ")
}

// InOverride reports whether the mistake is in an override, and not in the file.
func InOverride(e *Error) bool { return e.Line == overrideLine }

func (e *Error) Unwrap() error { return e.Err }

// Errorf reports a bad value at a dotted key. config.Config.Locate adds its file and line.
func Errorf(key, format string, args ...any) error {
	return &Error{Key: key, Err: fmt.Errorf(format, args...)}
}

// Choose returns the valid name that equals name, ignoring letter case and underscores. Otherwise
// the error names the nearest one, or lists them all. kind is what the names are, such as "layer".
func Choose(kind, name string, valid []string) (string, error) {
	nearest, nearestDistance := "", len(name)/3+2
	for _, candidate := range slices.Sorted(slices.Values(valid)) {
		if fold(candidate) == fold(name) {
			return candidate, nil
		}
		if len(name) > longestName {
			continue
		}
		if distance := levenshtein.ComputeDistance(fold(name), fold(candidate)); distance < nearestDistance {
			nearest, nearestDistance = candidate, distance
		}
	}
	begun := slices.DeleteFunc(slices.Sorted(slices.Values(valid)), func(candidate string) bool { return !strings.HasPrefix(fold(candidate), fold(name)) })
	if len(begun) > 1 && len(name) > 2 {
		return "", fmt.Errorf("unknown %s %q; did you mean one of %s?", kind, name, strings.Join(begun, ", "))
	}
	if nearest != "" {
		return "", fmt.Errorf("unknown %s %q; did you mean %q?", kind, name, nearest)
	}
	if len(valid) == 0 {
		return "", fmt.Errorf("unknown %s %q; none is taken here", kind, name)
	}
	return "", fmt.Errorf("unknown %s %q; choose from %s", kind, name, strings.Join(slices.Sorted(slices.Values(valid)), ", "))
}

const longestName = 256

func fold(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimSpace(name), "_", ""))
}
