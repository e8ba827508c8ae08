package keras

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/keras/internal/hdf5"
)

// layerList is the group that holds a model's layers; Keras 2.12 and 2.13 use the longer name.
var layerList = regexp.MustCompile(`(^|/)(layers|_layer_checkpoint_dependencies)/`)

// fillByClass reads the layout of .keras and .weights.h5 files: layers/<class>[_N]/vars/<i>, where a
// nested model has its own layers/ group.
func (a *Architecture) fillByClass(shards []*hdf5.File) error {
	stored, err := classGroups(shards)
	if err != nil {
		return err
	}
	flat := !slices.ContainsFunc(a.root.parts, func(p *part) bool { return p.node == nil })
	if flat {
		unnestConvNeXt(a.root.parts, stored)
		if stored, err = flatten(stored); err != nil {
			return err
		}
	}
	if err := a.root.fillByKey("", stored); err != nil {
		return err
	}
	// The file keeps no order between classes. A top is what goes on in a class that the model has, or is Dense.
	isTop := map[string]bool{"dense": a.mayOmitTop}
	for _, leaf := range a.root.leaves() {
		class, _ := splitNumber(leaf.key)
		isTop[class] = a.mayOmitTop
	}
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		if class, _ := splitNumber(key); !isTop[class] {
			return unusedLayer(stored[key])
		}
	}
	return nil
}

// fillByKey fills a model's layers, and removes from stored what it uses.
func (p *part) fillByKey(prefix string, stored map[string]StoredLayer) error {
	for _, inner := range p.parts {
		key := path.Join(prefix, inner.key)
		var err error
		if inner.node == nil {
			err = inner.fillByKey(key, stored)
		} else {
			err = inner.fill(stored[key])
			delete(stored, key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// classGroups returns the layers that have weights, under keys such as functional/conv2d_1.
// A layer's tensors may lie in several shards.
func classGroups(shards []*hdf5.File) (map[string]StoredLayer, error) {
	holder := map[string]*hdf5.File{}
	for _, file := range shards {
		for _, name := range file.Paths() {
			holder[name] = file
		}
	}
	stored := map[string]StoredLayer{}
	for name := range holder {
		group, isFirst := strings.CutSuffix(name, "/vars/0")
		group, holding := groupsOfLayer(group)
		if at := layerList.FindStringIndex(group); !isFirst || at == nil || at[0] != 0 || !layerList.MatchString(path.Base(path.Dir(group))+"/") {
			continue // the optimizer's state, or a layer's random seed
		}
		layer := StoredLayer{Name: group}
		for _, inner := range holding {
			for i := 0; ; i++ {
				name := inner + "/vars/" + strconv.Itoa(i)
				if holder[name] == nil {
					break
				}
				tensor, err := tensorIn(holder[name], name)
				if err != nil {
					return nil, err
				}
				layer.Tensors = append(layer.Tensors, tensor)
			}
		}
		stored[layerList.ReplaceAllString(group, "$1")] = layer
	}
	return stored, nil
}

// flatten renumbers stored layers for a model without nesting: those of a base come before the rest.
func flatten(stored map[string]StoredLayer) (map[string]StoredLayer, error) {
	keys := slices.SortedFunc(maps.Keys(stored), func(a, b string) int {
		return cmp.Or(strings.Count(b, "/")-strings.Count(a, "/"), strings.Compare(path.Dir(a), path.Dir(b)), compareNumbers(a, b))
	})
	if len(keys) == 0 || !strings.Contains(keys[0], "/") {
		return stored, nil
	}
	flat, counts, lastModel := map[string]StoredLayer{}, map[string]int{}, map[string]string{}
	for _, key := range keys {
		class, _ := splitNumber(path.Base(key))
		model := path.Dir(key)
		if before := lastModel[class]; before != "" && before != model && model != "." && !strings.HasPrefix(before, model+"/") {
			return nil, fmt.Errorf("holds %s layers in the nested models %s and %s, and not their order; give the architecture JSON that Keras wrote", class, before, model)
		}
		flat[numbered(class, counts[class])], lastModel[class] = stored[key], model
		counts[class]++
	}
	return flat, nil
}
