package layers

import (
	"hash/fnv"
	"math/rand/v2"
)

// Weights returns all weights, in the order of the nodes.
func (m *Model) Weights() []*Weight {
	var weights []*Weight
	for _, node := range m.Nodes {
		weights = append(weights, node.Weights...)
	}
	return weights
}

// TrainedWeights returns the weights that an optimizer changes, in the order of the nodes.
func (m *Model) TrainedWeights() []*Weight {
	var weights []*Weight
	for _, node := range m.Nodes {
		weights = append(weights, node.TrainedWeights()...)
	}
	return weights
}

// TrainedWeights returns the weights that an optimizer changes.
func (n *Node) TrainedWeights() []*Weight {
	var weights []*Weight
	for _, weight := range n.Weights {
		if n.Trainable && !weight.Statistic {
			weights = append(weights, weight)
		}
	}
	return weights
}

// Parameters counts the values of all weights, and of those that are trained.
func (m *Model) Parameters() (total, trainable int) {
	for _, node := range m.Nodes {
		nodeTotal, nodeTrainable := node.Parameters()
		total, trainable = total+nodeTotal, trainable+nodeTrainable
	}
	return total, trainable
}

// Parameters counts the values of all weights, and of those that are trained.
func (n *Node) Parameters() (total, trainable int) {
	for _, weight := range n.Weights {
		total += weight.Shape.Size()
		if n.Trainable && !weight.Statistic {
			trainable += weight.Shape.Size()
		}
	}
	return total, trainable
}

// Initialize gives values to the weights that have none. Each one's depend only on the seed and on
// its layer's and its own name.
func (m *Model) Initialize(seed int64) {
	for _, node := range m.Nodes {
		for _, weight := range node.Weights {
			if weight.Values == nil {
				source := rand.NewPCG(uint64(seed), nameHash(node.Name+"/"+weight.Name))
				weight.Values = weight.Initializer.draw(weight.Shape, rand.New(source))
			}
		}
	}
}

// nameHash turns a name into a number that keeps its random stream apart from those of others.
func nameHash(name string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return hash.Sum64()
}
