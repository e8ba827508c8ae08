package keras

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/bounded"
)

var shardSuffix = regexp.MustCompile(`_\d{5}\.weights\.h5$`)

// shardsOf returns the files that save_weights wrote with a max_shard_size, given their JSON index or
// one of them. Any other file is its own only shard.
func shardsOf(path string, isJSON bool) ([]string, error) {
	index := shardSuffix.ReplaceAllString(path, ".weights.json")
	if !isJSON && index == path {
		return []string{path}, nil
	}
	text, _ := bounded.ReadFile(index, MaxJSONBytes)
	names := listedShards(text)
	if len(names) == 0 || !isJSON && !slices.Contains(names, filepath.Base(path)) {
		return []string{path}, nil
	}
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(filepath.Dir(path), name)
		if info, err := os.Stat(paths[i]); err != nil || !info.Mode().IsRegular() || name != filepath.Base(name) {
			return nil, fmt.Errorf("the weights are sharded, and the shard %q must be a file beside %s", name, filepath.Base(index))
		}
	}
	return paths, nil
}

// listedShards returns the file names in an index, in order. It gives each layer one name or a list.
func listedShards(index []byte) (names []string) {
	parsed, _ := parseObject("the index", index)
	for _, listed := range parsed.child("weight_map") {
		for _, item := range append(asList(listed), listed) {
			if name, isName := item.(string); isName {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
