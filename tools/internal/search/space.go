package search

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

const (
	mostTrials          = 10_000
	defaultRandomTrials = 10
	// mostRepeats is how many known draws in a row show that a random search has tried everything.
	mostRepeats = 1000
)

// plan returns the settings of each trial, sorted by key. Raising max_trials only adds to its end.
func plan(tune *config.Tune, seed int64) ([][]Setting, error) {
	keys := slices.Sorted(maps.Keys(tune.Search))
	if len(keys) == 0 {
		return nil, schema.Errorf("tune.search", "needs at least one key, such as `fit.batch_size: [16, 32]`")
	}
	strategy := tune.Strategy
	for _, key := range keys {
		switch candidates := tune.Search[key]; {
		case candidates.Range == nil && len(candidates.Values) == 0:
			return nil, schema.Errorf("tune.search."+key, "needs a list of values, or a range such as {min: 0.1, max: 0.5}")
		case candidates.Range != nil && strategy == "grid":
			return nil, schema.Errorf("tune.search."+key, "must be a list for a grid, got a range; list its values, or use strategy: random")
		case candidates.Range != nil:
			strategy = "random"
		}
	}
	if strategy == "random" {
		return randomTrials(tune, keys, seed)
	}
	return gridTrials(tune, keys)
}

func gridTrials(tune *config.Tune, keys []string) ([][]Setting, error) {
	size := 1
	for _, key := range keys {
		if size *= len(tune.Search[key].Values); size > mostTrials {
			return nil, schema.Errorf("tune.search", "a grid may have at most %d trials, and this has more; use strategy: random", mostTrials)
		}
	}
	trials := make([][]Setting, min(size, cmp.Or(tune.MaxTrials, size)))
	for i := range trials {
		stride := size
		for _, key := range keys {
			values := tune.Search[key].Values
			stride /= len(values)
			setting, err := newSetting(key, values[i/stride%len(values)])
			if err != nil {
				return nil, err
			}
			trials[i] = append(trials[i], setting)
		}
	}
	return trials, nil
}

func randomTrials(tune *config.Tune, keys []string, seed int64) (trials [][]Setting, err error) {
	random, tried := rand.New(rand.NewPCG(uint64(seed), 0)), map[string]bool{}
	for repeats := 0; len(trials) < cmp.Or(tune.MaxTrials, defaultRandomTrials) && repeats < mostRepeats; repeats++ {
		settings := make([]Setting, len(keys))
		for i, key := range keys {
			if candidates := tune.Search[key]; candidates.Range != nil {
				settings[i] = Setting{Key: key, Value: drawFrom(candidates.Range, random)}
			} else if settings[i], err = newSetting(key, candidates.Values[random.IntN(len(candidates.Values))]); err != nil {
				return nil, err
			}
		}
		if id := Describe(settings); !tried[id] {
			tried[id], trials, repeats = true, append(trials, settings), 0
		}
	}
	return trials, nil
}

// drawFrom returns a number of the range, on a step or else with three digits.
func drawFrom(r *config.Range, random *rand.Rand) string {
	share := random.Float64()
	value := r.Min + share*(r.Max+r.Step-r.Min) // the last step is as wide as the others
	if r.Log {
		value = r.Min * math.Pow((r.Max+r.Step)/r.Min, share)
	}
	digits := 3
	if r.Step > 0 {
		steps := math.Floor((r.Max-r.Min)/r.Step + 1e-9)
		value, digits = r.Min+r.Step*min(steps, math.Floor((value-r.Min)/r.Step)), 12
	}
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return strconv.FormatFloat(min(max(value, r.Min), r.Max), 'g', -1, 64)
}

// Describe writes settings on one line.
func Describe(settings []Setting) string {
	parts := make([]string, len(settings))
	for i, s := range settings {
		parts[i] = fmt.Sprintf("%s=%s", s.Key, s.Value)
	}
	return strings.Join(parts, ", ")
}
