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

// forFineTuning returns the overrides with fit.epochs as those of the stage, since the probe before it has none.
func forFineTuning(overrides []string) []string {
	overrides = slices.Clone(overrides)
	for i, override := range overrides {
		if key, value, _ := strings.Cut(override, "="); strings.EqualFold(key, "fit.epochs") {
			overrides[i] = "fit.stages.0.epochs=" + value
		}
	}
	return overrides
}
