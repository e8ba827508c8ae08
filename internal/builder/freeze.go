package builder

import (
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Freeze sets which of a base's layers train. A rule that states nothing changes nothing.
func Freeze(base []*layers.Node, rule config.Freezing) error {
	if rule == (config.Freezing{}) {
		return nil
	}
	if len(base) == 0 {
		return fmt.Errorf("freezing needs a base: an application among model.layers, or model.from")
	}
	if rule.TrainLast > len(base) {
		return fmt.Errorf("train_last must be at most the base's %d layers, got %d", len(base), rule.TrainLast)
	}
	first := len(base) - rule.TrainLast // the first layer that trains
	if rule.TrainFrom != "" {
		node, err := (&layers.Model{Nodes: base}).Find(rule.TrainFrom)
		if err != nil {
			return fmt.Errorf("train_from: %w", err)
		}
		first = min(first, slices.Index(base, node))
	}
	picksLayers := first < len(base) || (rule.TrainBatchNorm != nil && *rule.TrainBatchNorm)
	if !picksLayers && (rule.Trainable == nil || *rule.Trainable) {
		first = 0
	}
	for i, node := range base {
		node.Trainable = i >= first
		if _, isNorm := node.Layer.(*layers.BatchNormalization); isNorm && rule.TrainBatchNorm != nil {
			node.Trainable, node.Inference = *rule.TrainBatchNorm, node.Inference && !*rule.TrainBatchNorm
		}
	}
	return nil
}
