package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func hasMaps(node *layers.Node) bool { return len(node.Shape) == 3 && node.Shape[0]*node.Shape[1] > 1 }

// trunkOf returns the nodes that feature maps are computed from. The other nodes are the head, which
// so begins with any pooling or dropout after the last maps.
func trunkOf(model *layers.Model) map[*layers.Node]bool {
	trunk := map[*layers.Node]bool{model.Input(): true}
	for _, node := range slices.Backward(model.Nodes[:len(model.Nodes)-1]) {
		onlyCoarsens := strings.Contains(node.Class, "Pooling") || strings.Contains(node.Class, "Dropout")
		trunk[node] = trunk[node] || hasMaps(node) && !onlyCoarsens
		for _, input := range node.Inputs {
			trunk[input] = trunk[input] || trunk[node]
		}
	}
	return trunk
}

// withProbes returns a copy of the model with probes, which are identities, and those nodes. The two
// models share their weights. One probe takes the output of the named layer. For "", one takes each
// output that the head reads; deeper layers of the trunk bypass it, so its gradient is the head's alone.
func withProbes(model *layers.Model, layer string) (*layers.Model, []*layers.Node, error) {
	trunk := trunkOf(model)
	isProbed := func(from, to *layers.Node) bool {
		return trunk[from] && !trunk[to] && (hasMaps(from) || from == model.Input())
	}
	if layer != "" {
		named, err := model.Find(layer)
		if err != nil {
			return nil, nil, err
		} else if !hasMaps(named) || named == model.Output() {
			return nil, nil, fmt.Errorf("the layer must give feature maps of shape (None, height, width, channels) to a later one, and %q gives %v",
				named.Name, named.Shape)
		}
		isProbed = func(from, _ *layers.Node) bool { return from == named }
	}
	var probes []*layers.Node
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
			probeOf[node] = &layers.Node{Name: node.Name + "/probe", Class: "Activation", Layer: &layers.Activation{Activation: layers.ActivationLinear},
				Inputs: []*layers.Node{&copied}, Shape: node.Shape}
			probes, probed.Nodes = append(probes, probeOf[node]), append(probed.Nodes, probeOf[node])
		}
	}
	return probed, probes, nil
}
