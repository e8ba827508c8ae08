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
// With fine-tuning, such keys apply to its stage.
func (o Options) asksForEpochs() string {
	if found := within(o.Overrides, epochKeys...); len(found) > 0 && !o.FineTune && len(within(o.Overrides, "fit.linear_probe")) == 0 {
		return keyOf(found[0])
	}
	return ""
}
