package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// chooseLayer returns the layer of that name, or the default one for "".
func chooseLayer(model *layers.Model, name string) (*layers.Node, error) {
	if name == "" {
		return defaultLayer(model), nil
	}
	node, err := model.Find(name)
	if err == nil && !hasMaps(node) {
		err = fmt.Errorf("the layer must give feature maps of shape (None, height, width, channels), as %q does, and %q gives %v",
			defaultLayer(model).Name, node.Name, node.Shape)
	}
	return node, err
}

// defaultLayer prefers maps that the whole decision rests on to those of one branch.
func defaultLayer(model *layers.Model) *layers.Node {
	for _, candidates := range [][]*layers.Node{model.Bottlenecks(), model.Nodes} {
		for _, node := range slices.Backward(candidates) {
			onlyCoarsens := strings.Contains(node.Class, "Pooling") || strings.Contains(node.Class, "Dropout")
			if hasMaps(node) && !onlyCoarsens && isLearned(model, node) {
				return node
			}
		}
	}
	return model.Input()
}

func hasMaps(node *layers.Node) bool { return len(node.Shape) == 3 && node.Shape[0]*node.Shape[1] > 1 }

// isLearned reports whether any weight that can be trained acts on a node's output.
func isLearned(model *layers.Model, node *layers.Node) bool {
	return slices.ContainsFunc(model.Until(node).Weights(), func(weight *layers.Weight) bool { return !weight.Statistic })
}

// probe is a layer that adds zeros. For one image, their gradient is that of its input.
type probe struct {
	offset *layers.Weight
	seen   tfgraph.Value // its input
}

func (p *probe) Build(inputs []layers.Shape) (layers.Shape, []*layers.Weight, error) {
	return inputs[0], []*layers.Weight{p.offset}, nil
}

func (p *probe) Forward(call *layers.Call) tfgraph.Value {
	p.seen = call.Inputs[0]
	return call.Add(p.seen, call.Weights[0])
}

// withProbe returns a copy of the model with a probe on one node's output, which is all that has a
// gradient. The two models share their weights.
func withProbe(model *layers.Model, at *layers.Node) (*layers.Model, *probe) {
	p := &probe{offset: &layers.Weight{Name: "offset", Shape: at.Shape, Values: make([]float32, at.Shape.Size())}}
	probed := &layers.Model{Name: model.Name}
	copyOf := map[*layers.Node]*layers.Node{}
	for _, node := range model.Nodes {
		frozen := *node
		frozen.Trainable, frozen.ActivityRegularizer, frozen.Inputs = false, nil, nil
		for _, input := range node.Inputs {
			frozen.Inputs = append(frozen.Inputs, copyOf[input])
		}
		probed.Nodes = append(probed.Nodes, &frozen)
		if node == at {
			probed.Nodes = append(probed.Nodes, &layers.Node{Name: "probe", Class: "Probe", Layer: p, Trainable: true,
				Inputs: []*layers.Node{&frozen}, Shape: at.Shape, Weights: []*layers.Weight{p.offset}})
		}
		copyOf[node] = probed.Output()
	}
	return probed, p
}
