package engine

import "github.com/staghorn-ml/staghorn/tfgraph/layers"

// rewrite replaces runs of stock steps with fused ones that compute the same function. A node with
// an activity regularizer must stay the output of a step.
func rewrite(steps []step, _ *layers.Model, _ Mode) []step { return steps }

// FastPath describes the fast path that is in use, or returns "" where all ops are stock ops.
func FastPath() string { return "" }
