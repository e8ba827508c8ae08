package layers

import (
	"cmp"
	"fmt"
	"slices"
)

// Until returns the part of the model that computes a node's output. The two share their nodes.
func (m *Model) Until(last *Node) *Model {
	needed := map[*Node]bool{last: true}
	for _, node := range slices.Backward(m.Nodes) {
		for _, input := range node.Inputs {
			needed[input] = needed[input] || needed[node]
		}
	}
	return &Model{Name: m.Name, Nodes: slices.DeleteFunc(slices.Clone(m.Nodes), func(node *Node) bool { return !needed[node] })}
}

// InKerasOrder returns the nodes as Keras' model.layers has them: by falling distance from the output,
// and then in the order in which a walk back from the output meets them. Weight files rely on it.
func (m *Model) InKerasOrder() []*Node {
	depth, met := map[*Node]int{}, map[*Node]int{}
	for _, node := range slices.Backward(m.Nodes) {
		for _, input := range node.Inputs {
			depth[input] = max(depth[input], depth[node]+1)
		}
	}
	var walk func(node *Node)
	walk = func(node *Node) {
		if met[node] == 0 {
			met[node] = len(met) + 1
			for _, input := range node.Inputs {
				walk(input)
			}
		}
	}
	walk(m.Output())
	return slices.SortedStableFunc(slices.Values(m.Nodes), func(a, b *Node) int {
		return cmp.Or(depth[b]-depth[a], met[a]-met[b])
	})
}

// Bottlenecks returns, in order, the nodes that every path from the input to the output passes.
func (m *Model) Bottlenecks() []*Node {
	consumers := m.Consumers()
	var bottlenecks []*Node
	open := 0 // connections from the nodes so far to later ones
	for _, node := range m.Nodes {
		if open -= len(node.Inputs); open == 0 {
			bottlenecks = append(bottlenecks, node)
		}
		open += len(consumers[node])
	}
	return bottlenecks
}

// After returns the model that takes the output of one of the [Model.Bottlenecks] as its input. The
// two share their weights.
func (m *Model) After(bottleneck *Node) *Model {
	input := &Node{Name: bottleneck.Name, Class: InputClass, Shape: bottleneck.Shape}
	rest := m.Nodes[slices.Index(m.Nodes, bottleneck)+1:]
	return &Model{Name: m.Name, Nodes: append([]*Node{input}, rewire(rest, bottleneck, input)...)}
}

// Append puts another model's layers on this one's output, and returns them. They keep their
// weights, and their names unless those are taken.
func (m *Model) Append(other *Model) ([]*Node, error) {
	if want, got := other.Input().Shape, m.Output().Shape; !slices.Equal(want, got) {
		return nil, fmt.Errorf("%s takes an input of shape %v, got %v", other.Name, want, got)
	}
	added := rewire(other.Nodes[1:], other.Input(), m.Output())
	for _, node := range added {
		if m.Node(node.Name) != nil {
			node.Name, _ = m.nameFor(node.Class, "")
		}
		m.Nodes = append(m.Nodes, node)
	}
	return added, nil
}

// rewire copies nodes, so that those which took from take to.
func rewire(nodes []*Node, from, to *Node) []*Node {
	replacement := map[*Node]*Node{from: to}
	copies := make([]*Node, len(nodes))
	for i, node := range nodes {
		copied := *node
		copied.Inputs = nil
		for _, input := range node.Inputs {
			copied.Inputs = append(copied.Inputs, replacement[input])
		}
		copies[i], replacement[node] = &copied, &copied
	}
	return copies
}
