package keras

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/keras/internal/hdf5"
)

// fillFromLegacy reads the layout of .h5 files: a group for each of layer_names, in which
// weight_names lists the arrays. A nested model is one such layer.
func (a *Architecture) fillFromLegacy(file *hdf5.File, root string) error {
	if backend, _ := attribute(file, root, "backend"); backend == "theano" {
		return errors.New("was saved with the Theano backend, whose convolutions differ from TensorFlow's; that is not supported")
	}
	groups, err := legacyGroups(file, root)
	if err != nil {
		return err
	}
	var stored []StoredLayer
	flat := !slices.ContainsFunc(a.root.parts, func(p *part) bool { return p.node == nil })
	for i, group := range groups {
		inner := SplitByLayer(group.Tensors)
		switch {
		case i < len(a.root.parts) && a.root.parts[i].node == nil:
			stored = append(stored, unnest(a.root.parts[i].leaves(), group)...)
		case flat && len(inner) > 1 && len(stored) < len(a.root.parts): // the file has a nested model where this one is flat
			stored = append(stored, inOrderOf(a.root.parts[len(stored):], inner)...)
		default:
			stored = append(stored, group)
		}
	}
	return a.FillInOrder(stored)
}

// legacyGroups returns the layers that have weights.
func legacyGroups(file *hdf5.File, root string) ([]StoredLayer, error) {
	names, err := chunkedList(file, root, "layer_names")
	if err != nil {
		return nil, err
	}
	if names == nil {
		return nil, errors.New("is an HDF5 file, but holds no Keras weights: it has no layer_names")
	}
	var groups []StoredLayer
	for _, name := range names {
		weightNames, err := chunkedList(file, path.Join(root, name), "weight_names")
		if err != nil {
			return nil, err
		}
		group := StoredLayer{Name: name}
		for _, weightName := range weightNames {
			tensor, err := tensorIn(file, path.Join(root, name, weightName))
			if err != nil {
				return nil, err
			}
			tensor.Name = weightName
			group.Tensors = append(group.Tensors, tensor)
		}
		if len(group.Tensors) > 0 {
			groups = append(groups, group)
		}
	}
	return groups, nil
}

// chunkedList reads a list attribute, which Keras splits into name0, name1, ... when it is long.
func chunkedList(file *hdf5.File, group, name string) ([]string, error) {
	list, err := file.Texts(group, name)
	if list != nil || err != nil {
		return list, err
	}
	for i := 0; ; i++ {
		chunk, err := file.Texts(group, fmt.Sprint(name, i))
		if chunk == nil || err != nil {
			return list, err
		}
		list = append(list, chunk...)
	}
}

// unnest splits a nested model's weights among its layers. Keras stores all that were trainable and
// then all others. Names are the surer guide, since a config may not tell what was trainable then.
func unnest(leaves []*part, group StoredLayer) []StoredLayer {
	inner := SplitByLayer(group.Tensors)
	if len(inner) == len(leaves) && len(matchNames(leaves, inner)) == len(leaves) {
		return inOrderOf(leaves, inner)
	}
	split, rest := make([]StoredLayer, len(leaves)), group.Tensors
	for _, trained := range []bool{true, false} {
		for i, leaf := range leaves {
			count := len(leaf.node.TrainedWeights())
			if !trained {
				count = len(leaf.node.Weights) - count
			}
			count = min(count, len(rest))
			split[i].Tensors, rest = append(split[i].Tensors, rest[:count]...), rest[count:]
		}
	}
	last := &split[len(split)-1]
	last.Tensors = append(last.Tensors, rest...) // to be reported as unused
	return split
}

// inOrderOf sorts stored layers as the layers of their names come, with the others last.
func inOrderOf(leaves []*part, stored []StoredLayer) []StoredLayer {
	matched := matchNames(leaves, stored)
	matchRenumbered(leaves, stored, matched)
	if len(matched) < min(len(leaves), len(stored)) {
		return stored
	}
	var sorted []StoredLayer
	taken := map[int]bool{}
	for _, leaf := range leaves {
		if at, found := matched[leaf]; found {
			sorted, taken[at] = append(sorted, stored[at]), true
		}
	}
	for i, layer := range stored {
		if !taken[i] {
			sorted = append(sorted, layer)
		}
	}
	return sorted
}

// matchRenumbered adds the only stored layer that Keras named after its class, such as EfficientNet's
// normalization_3, whose number depends on what else its process had built.
func matchRenumbered(leaves []*part, stored []StoredLayer, matched map[*part]int) {
	places := map[string][]int{}
	for i, layer := range stored {
		base, _ := splitNumber(path.Base(layer.Name))
		places[base] = append(places[base], i)
	}
	taken := slices.Collect(maps.Values(matched))
	for _, leaf := range leaves {
		base, _ := splitNumber(leaf.name)
		class, _ := splitNumber(leaf.key)
		if _, found := matched[leaf]; !found && base == class && len(places[base]) == 1 && !slices.Contains(taken, places[base][0]) {
			matched[leaf], taken = places[base][0], append(taken, places[base][0])
		}
	}
}
