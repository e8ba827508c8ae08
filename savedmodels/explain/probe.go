package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// probe is an identity whose output and gradient are watched.
type probe struct {
	node *layers.Node
	grid grid // zero for an input that is flat or has no channel axis
	// mapped is false for a probe that only keeps the layers before it from running again.
	mapped bool
}

func identityOf(input *layers.Node, name string) layers.Node {
	return layers.Node{Name: name, Class: "Identity", Layer: &layers.Identity{}, Inputs: []*layers.Node{input}, Shape: input.Shape}
}

// trunkOf returns the nodes that feature maps are computed from. The other nodes are the head, which
// so begins with any pooling or dropout after the last maps.
func trunkOf(model *layers.Model, grids map[*layers.Node]grid) map[*layers.Node]bool {
	trunk := map[*layers.Node]bool{model.Input(): true}
	for _, node := range slices.Backward(model.Nodes[:len(model.Nodes)-1]) {
		onlyCoarsens := strings.Contains(node.Class, "Pooling") || strings.Contains(node.Class, "Dropout") || node.Class == "Cropping1D"
		trunk[node] = trunk[node] || grids[node] != grid{} && !onlyCoarsens
		for _, input := range node.Inputs {
			trunk[input] = trunk[input] || trunk[node]
		}
	}
	return trunk
}

// probeLayer is [probeHead] with one probe, on the output of the named layer.
func probeLayer(model *layers.Model, name string) (*layers.Model, []probe, error) {
	named, err := model.Find(name)
	if err != nil {
		return nil, nil, err
	}
	grids := gridsOf(model)
	if grids[named] == (grid{}) || named == model.Output() {
		return nil, nil, fmt.Errorf("the layer must give feature maps of shape (None, height, width, channels), or a token for each patch, "+
			"to a later one, and %q gives %v", named.Name, named.Shape)
	}
	probed, probeOf := withProbes(model, func(from, _ *layers.Node) bool { return from == named })
	return probed, []probe{{probeOf[named], grids[named], true}}, nil
}

// probeHead returns a copy of the model with probes, and those. The two models share their weights' values.
// A probe takes each output that the head reads; deeper layers of the trunk bypass it, so its gradient is
// the head's alone. A class token has no place in the image, so where the head reads tokens, another
// probe takes the value of the last attention before them.
func probeHead(model *layers.Model) (probed *layers.Model, probes []probe) {
	model, isCopy, isValue := withOwnAttention(model)
	grids, consumers := gridsOf(model), model.Consumers()
	trunk := trunkOf(model, grids)
	isRead := func(from, to *layers.Node) bool {
		return trunk[from] && !trunk[to] && (grids[from] != grid{} || from == model.Input())
	}
	probed, probeOf := withProbes(model, func(from, to *layers.Node) bool { return isRead(from, to) || isCopy[to] && !isCopy[from] })
	for _, node := range model.Nodes {
		if probeOf[node] != nil {
			headReads := slices.ContainsFunc(consumers[node], func(to *layers.Node) bool { return isRead(node, to) })
			probes = append(probes, probe{probeOf[node], grids[node], headReads || isValue[node] && grids[node] != grid{}})
		}
	}
	return probed, probes
}

// withProbes returns a copy of the model with an identity in the chosen connections, and the identity that
// follows each node of the model.
func withProbes(model *layers.Model, isProbed func(from, to *layers.Node) bool) (*layers.Model, map[*layers.Node]*layers.Node) {
	probed := &layers.Model{Name: model.Name}
	copyOf, probeOf := map[*layers.Node]*layers.Node{}, map[*layers.Node]*layers.Node{}
	consumers := model.Consumers()
	for _, node := range model.Nodes {
		copied := *node
		copied.Inputs = nil
		for _, input := range node.Inputs {
			if isProbed(input, node) {
				copied.Inputs = append(copied.Inputs, probeOf[input])
			} else {
				copied.Inputs = append(copied.Inputs, copyOf[input])
			}
		}
		copyOf[node], probed.Nodes = &copied, append(probed.Nodes, &copied)
		if slices.ContainsFunc(consumers[node], func(to *layers.Node) bool { return isProbed(node, to) }) {
			probeOf[node] = new(identityOf(&copied, node.Name+"/probe"))
			probed.Nodes = append(probed.Nodes, probeOf[node])
		}
	}
	return probed, probeOf
}
