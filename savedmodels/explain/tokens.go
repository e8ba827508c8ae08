package explain

import (
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// grid says where a layer's output holds the positions of the image: height by width of them, row by
// row, after some leading ones such as a transformer's class token.
type grid struct{ height, width, leading int }

func attends(node *layers.Node) bool { return node.Class == "MultiHeadAttention" }

// gridsOf finds the nodes that give feature maps and, in a model with attention, those that give a
// sequence with a token for each position of such maps.
func gridsOf(model *layers.Model) map[*layers.Node]grid {
	grids, hasTokens := map[*layers.Node]grid{}, slices.ContainsFunc(model.Nodes, attends)
	for _, node := range model.Nodes {
		if len(node.Shape) == 3 && node.Shape[0]*node.Shape[1] > 1 {
			grids[node] = grid{height: node.Shape[0], width: node.Shape[1]}
		}
		if !hasTokens || len(node.Shape) != 2 || len(node.Inputs) == 0 {
			continue
		}
		from := node.Inputs[0]
		g, found := grids[from]
		switch layer := node.Layer.(type) {
		case *layers.ZeroPadding1D:
			g.leading += layer.Padding[0]
		case *layers.Cropping1D:
			g.leading -= layer.Cropping[0]
		default:
			found = found && node.Class != "Permute" && node.Shape[0] == from.Shape.Size()/from.Shape[len(from.Shape)-1]
		}
		if found && g.leading >= 0 && g.leading+g.height*g.width <= node.Shape[0] {
			grids[node] = g
		}
	}
	return grids
}

// withOwnAttention returns a model with the same output whose head reads tokens from copies of the trunk's
// layers, back to the last attention before each. Deeper layers of the trunk keep the originals, so the
// gradient in a copy is the head's alone. Each copied attention takes its value from an identity of its own.
func withOwnAttention(model *layers.Model) (_ *layers.Model, isCopy, isValue map[*layers.Node]bool) {
	grids := gridsOf(model)
	trunk := trunkOf(model, grids)
	isCopy, isValue = map[*layers.Node]bool{}, map[*layers.Node]bool{}
	rewired := &layers.Model{Name: model.Name}
	add := func(node layers.Node) *layers.Node {
		rewired.Nodes = append(rewired.Nodes, &node)
		return &node
	}
	lastAttention := map[*layers.Node]int{} // its place among the nodes; 0 if there is none
	original, forHead := map[*layers.Node]*layers.Node{}, map[*layers.Node]*layers.Node{}
	for at, node := range model.Nodes {
		_, hasGrid := grids[node]
		for _, input := range node.Inputs {
			lastAttention[node] = max(lastAttention[node], lastAttention[input])
		}
		if attends(node) {
			lastAttention[node] = at
		}
		own, copied := *node, *node
		own.Inputs, copied.Inputs, copied.Weights = nil, nil, nil
		for _, input := range node.Inputs {
			own.Inputs, copied.Inputs = append(own.Inputs, original[input]), append(copied.Inputs, original[input])
			if last := len(own.Inputs) - 1; !trunk[node] {
				own.Inputs[last] = forHead[input]
			} else if lastAttention[input] == lastAttention[node] {
				copied.Inputs[last] = forHead[input]
			}
		}
		original[node] = add(own)
		if forHead[node] = original[node]; !trunk[node] || !hasGrid || len(node.Shape) != 2 || lastAttention[node] == 0 {
			continue
		}
		if attends(node) {
			query, value, key := copied.Inputs[0], copied.Inputs[min(1, len(copied.Inputs)-1)], copied.Inputs[len(copied.Inputs)-1]
			copied.Inputs = []*layers.Node{query, add(identityOf(value, node.Name+"/value")), key}
			isValue[copied.Inputs[1]] = true
		}
		for _, weight := range node.Weights {
			copied.Weights = append(copied.Weights, new(*weight))
		}
		copied.Name += "/head"
		forHead[node] = add(copied)
		isCopy[forHead[node]] = true
	}
	return rewired.Until(original[model.Output()]), isCopy, isValue
}
