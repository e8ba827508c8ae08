package starter

import (
	"slices"
	"strings"
)

func keyOf(override string) string {
	key, _, _ := strings.Cut(override, "=")
	return key
}

// within returns the overrides of these keys, and of those under them.
func within(overrides []string, keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(overrides), func(override string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(strings.ToLower(keyOf(override))+".", key+".") })
	})
}

// asksForEpochs returns the key of an override that a linear probe has no use for, or "".
func asksForEpochs(overrides []string) string {
	if found := within(overrides, epochKeys...); len(found) > 0 && len(within(overrides, "fit.linear_probe")) == 0 {
		return keyOf(found[0])
	}
	return ""
}
