package starter

import (
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// tapDepths is the number of depths at which a base is read. The earlier ones tell textures apart, and the later ones objects.
const tapDepths = 4

// tap is a vector that a classifier reads from a base.
type tap struct {
	name   string
	size   int
	Layers []string // that compute it, in YAML. They may read those of earlier taps
}

// taps follow from a base's layers alone.
type taps struct {
	All  []tap
	Sets [][]string // the linear probe's candidates
	// Without a probe to choose, a classifier reads All from this one on.
	firstUsual int
}

func tapsOf(base *layers.Model) taps {
	if len(base.Output().Shape) == 2 {
		return tokenTaps(base)
	}
	return mapTaps(base)
}

// add appends a tap of a node. In the last of its layers, %s stands for its name.
func (t *taps) add(node *layers.Node, suffix string, specs ...string) {
	name := node.Name + suffix
	specs[len(specs)-1] = fmt.Sprintf(specs[len(specs)-1], name)
	t.All = append(t.All, tap{name, node.Shape[len(node.Shape)-1], specs})
}

// Names lists those of All.
func (t taps) Names() (names []string) {
	for _, tap := range t.All {
		names = append(names, tap.name)
	}
	return names
}

// usual returns the taps of a classifier that has no choice, and their size together.
func (t taps) usual() (usual taps, size int) {
	for _, tap := range t.All[t.firstUsual:] {
		usual.All, size = append(usual.All, tap), size+tap.size
	}
	return usual, size
}

// offer sets the candidates, given where the taps of the last depth begin and how many each depth has. They are the
// first of those alone, the last two depths, and all. More candidates only add noise to the choice.
func (t *taps) offer(lastDepth, perDepth int) {
	names := t.Names()
	t.Sets = slices.CompactFunc([][]string{names[lastDepth:][:1], names[max(0, lastDepth-perDepth):], names}, slices.Equal)
}

// mapTaps averages the last feature map of each of the base's lowest resolutions.
func mapTaps(base *layers.Model) (t taps) {
	var maps []*layers.Node
	for _, node := range slices.Backward(base.Bottlenecks()) {
		isNew := len(node.Shape) == 3 && (len(maps) == 0 || node.Shape[0] > maps[0].Shape[0])
		if isNew && node.Class != "ZeroPadding2D" && len(maps) < tapDepths {
			maps = slices.Insert(maps, 0, node)
		}
	}
	for _, node := range maps {
		t.add(node, "_mean", "GlobalAveragePooling2D: {name: %s, inputs: "+node.Name+"}")
	}
	t.offer(len(maps)-1, 1)
	return t
}

// tokenTaps takes the class token, and the mean and the maximum of the patches, after each quarter of a transformer's blocks.
func tokenTaps(base *layers.Model) (t taps) {
	var ends []*layers.Node // of the blocks
	leading := 1            // the tokens before the patches
	for _, node := range base.Nodes {
		switch node.Class {
		case "ZeroPadding1D":
			leading = node.Shape[0] - node.Inputs[0].Shape[0]
		case "MultiHeadAttention":
			ends = append(ends, node.Inputs[0].Inputs[0])
		}
	}
	ends = append(ends, base.Output()) // ends[n] follows n blocks
	var depths []*layers.Node
	for quarter := 1; quarter <= tapDepths; quarter++ {
		depths = append(depths, ends[quarter*(len(ends)-1)/tapDepths])
	}
	for _, node := range slices.Compact(depths) {
		tokens, normalize := node.Name, []string(nil)
		if node != base.Output() {
			tokens += "_normalized"
			normalize = append(normalize, fmt.Sprintf("LayerNormalization: {name: %s, inputs: %s, epsilon: 1e-6, center: false, scale: false}", tokens, node.Name))
		}
		t.firstUsual = len(t.All)
		t.add(node, "_class", append(normalize, fmt.Sprintf("Cropping1D: {inputs: %s, cropping: [0, %d]}", tokens, node.Shape[0]-1),
			fmt.Sprintf("Reshape: {name: %%s, target_shape: [%d]}", node.Shape[1]))...)
		patches := node.Name + "_patches"
		t.add(node, "_mean", fmt.Sprintf("Cropping1D: {name: %s, inputs: %s, cropping: [%d, 0]}", patches, tokens, leading), "GlobalAveragePooling1D: {name: %s}")
		t.add(node, "_max", "GlobalMaxPooling1D: {name: %s, inputs: "+patches+"}")
	}
	t.offer(t.firstUsual, len(t.All)-t.firstUsual)
	return t
}
