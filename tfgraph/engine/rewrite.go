package engine

import (
	"slices"

	"github.com/staghorn-ml/staghorn/tfgraph/kernels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// fusion is a run of nodes that Go kernels compute. With a gradient, or with batch statistics, it
// has one stage.
type fusion struct {
	nodes  []*layers.Node
	addend *layers.Node // the second input, of a residual sum
	stages []stage
	kind   fusionKind
	// gradient says that a gradient will arrive at the output.
	gradient bool
	// after is an activation that stock ops apply to the result, or "".
	after layers.ActivationName
	// wovenInput and wovenOutput say that a woven fusion has another before or after it.
	wovenInput, wovenOutput bool
}

type fusionKind int

const (
	spatial    fusionKind = iota // any convolutions and pools, with stored statistics folded in
	dense                        // a Dense layer
	normalized                   // a BatchNormalization that learns from the batch or has a gradient
)

// stage is a block, and where its weights are. Each of them may be nil.
type stage struct {
	kernels.Block
	kernel, bias *layers.Weight
	norm         *layers.Node
}

func (f *fusion) output() *layers.Node { return f.nodes[len(f.nodes)-1] }

func (f *fusion) last() *stage { return &f.stages[len(f.stages)-1] }

func (f *fusion) woven() bool { return f.last().Woven }

// rewriter finds the fusions of a model. It looks at layers and shapes only.
type rewriter struct {
	mode      Mode
	consumers map[*layers.Node][]*layers.Node
	gradient  map[*layers.Node]bool
	taken     map[*layers.Node]bool
}

// rewrite replaces runs of stock steps with fused ones that compute the same function. A fused
// step takes the place of its last node, where all its inputs exist.
func rewrite(steps []step, model *layers.Model, mode Mode) []step {
	r := rewriter{mode: mode, consumers: model.Consumers(), taken: map[*layers.Node]bool{}}
	if mode.Gradients || mode.Watch != nil {
		r.gradient = needGradients(model, mode)
	}
	endingAt := map[*layers.Node]*fusion{}
	for _, node := range model.Nodes[1:] {
		f := r.fuse(node)
		if f == nil {
			continue
		}
		if before := endingAt[node.Inputs[0]]; before != nil && r.next(before.output()) == node {
			if before.joins(f) {
				delete(endingAt, before.output())
				f.nodes, f.stages, f.wovenInput = append(before.nodes, f.nodes...), append(before.stages, f.stages...), before.wovenInput
			} else if before.woven() && f.woven() {
				before.wovenOutput, f.wovenInput = true, true
			}
		}
		for _, node := range f.nodes {
			r.taken[node] = true
		}
		endingAt[f.output()] = f
	}
	var rewritten []step
	for _, s := range steps {
		if f := endingAt[s.output()]; f != nil {
			rewritten = append(rewritten, f.step())
		} else if !r.taken[s.output()] {
			rewritten = append(rewritten, s)
		}
	}
	return rewritten
}

// joins reports whether another fusion can continue this one in a chain.
func (f *fusion) joins(next *fusion) bool {
	return f.kind == spatial && next.kind == spatial && !next.gradient && f.addend == nil && f.after == "" && f.woven() == next.woven()
}

// next returns the one node that takes a node's output, if nothing else needs that output and no
// fusion has the taker yet.
func (r *rewriter) next(node *layers.Node) *layers.Node {
	if takers := r.consumers[node]; len(takers) == 1 && !slices.Contains(r.mode.Watch, node) && node.ActivityRegularizer == nil && !r.taken[takers[0]] {
		return takers[0]
	}
	return nil
}

// fuse returns the longest block that starts at a node, or nil.
func (r *rewriter) fuse(node *layers.Node) *fusion {
	input := node.Inputs[0].Shape
	if r.taken[node] || (len(input) != 3 && len(input) != 1) {
		return nil
	}
	f := &fusion{stages: []stage{{Block: kernels.NewBlock(gridOf(input))}}}
	// take adds the node if a rule accepts it, and moves on to the next.
	take := func(rule func(*fusion, *layers.Node) bool) bool {
		if node == nil || f.after != "" || !rule(f, node) {
			return false
		}
		f.nodes, f.gradient, node = append(f.nodes, node), r.gradient[node], r.next(node)
		return true
	}
	padded := take(r.padding)
	if !take(r.linear) && (padded || len(input) == 1) {
		return nil
	}
	take(r.normalization)
	take(r.residual)
	take(activation)
	take(pooling)
	if len(f.nodes) == 0 {
		return nil
	}
	take(r.idleDropout)
	// Softmax is the one activation that mixes channels.
	f.last().Woven = f.last().Thin() && f.after != layers.ActivationSoftmax
	return f
}

func gridOf(shape layers.Shape) kernels.Grid {
	if len(shape) == 1 {
		return kernels.Grid{Height: 1, Width: 1, Channels: shape[0]}
	}
	return kernels.Grid{Height: shape[0], Width: shape[1], Channels: shape[2]}
}

func (r *rewriter) padding(f *fusion, node *layers.Node) bool {
	layer, ok := node.Layer.(*layers.ZeroPadding2D)
	if ok {
		f.last().Pads = layer.Padding
	}
	return ok
}

// linear accepts a Dense layer or a convolution, with its bias and activation.
func (r *rewriter) linear(f *fusion, node *layers.Node) bool {
	var biased layers.Biased
	switch layer := node.Layer.(type) {
	case *layers.Dense:
		if len(node.Shape) != 1 {
			return false
		}
		biased, f.kind, f.last().Filters, f.last().kernel = layer.Biased, dense, layer.Units, node.Weights[0]
	case *layers.Conv2D:
		// The input gradient of a strided convolution multiplies zeros, which only Winograd's method repays.
		wasteful := r.gradient[node.Inputs[0]] && (layer.Strides[0]*layer.Strides[1] > 4 || layer.Strides != [2]int{1, 1} && layer.KernelSize[0] < 3)
		if layer.Groups != 1 || wasteful || !f.last().convolve(node, layer.Window(), layer.Filters) {
			return false
		}
		biased = layer.Biased
	case *layers.DepthwiseConv2D:
		if !r.depthwise(f.last(), node, layer.Depthwise) {
			return false
		}
		biased = layer.Biased
	case *layers.SeparableConv2D:
		if !r.depthwise(f.last(), node, layer.Depthwise) {
			return false
		}
		f.stages = append(f.stages, stage{Block: kernels.NewBlock(f.last().Output()), kernel: node.Weights[1]})
		biased, f.last().Filters = layer.Biased, layer.Filters
	default:
		return false
	}
	if biased.UseBias {
		f.last().bias = node.Weights[len(node.Weights)-1]
	}
	if !f.last().limit(biased.Activation) {
		f.after = biased.Activation
	}
	return true
}

func (r *rewriter) depthwise(s *stage, node *layers.Node, layer layers.Depthwise) bool {
	if r.gradient[node] || layer.DepthMultiplier != 1 || !s.convolve(node, layer.Window(), s.Input.Channels) {
		return false
	}
	s.Depthwise = true
	return true
}

func (s *stage) convolve(node *layers.Node, window layers.Window, filters int) bool {
	if window.Dilation != [2]int{1, 1} {
		return false
	}
	s.kernel, s.Filters, s.Size, s.Strides = node.Weights[0], filters, window.Size, window.Strides
	for axis := range s.Pads {
		pads := window.Pads(node.Inputs[0].Shape, axis)
		s.Pads[axis] = [2]int{s.Pads[axis][0] + pads[0], s.Pads[axis][1] + pads[1]}
	}
	return true
}

// limit takes on an activation that is a limit, and reports whether it is one.
func (s *stage) limit(name layers.ActivationName) bool {
	switch name {
	case layers.ActivationReLU:
		s.Low = 0
	case "relu6":
		s.Low, s.High = 0, 6
	default:
		return name == layers.ActivationLinear
	}
	return true
}

func (s *stage) limited() bool { return s.Low == 0 }

// normalization folds stored statistics into the stage, or else starts a fusion of its own.
func (r *rewriter) normalization(f *fusion, node *layers.Node) bool {
	layer, ok := node.Layer.(*layers.BatchNormalization)
	if !ok || f.last().limited() || (layer.Axis[0] != -1 && layer.Axis[0] != len(node.Shape)) {
		return false
	}
	if r.gradient[node] || (r.mode.Training && node.Trainable && !node.Inference) {
		if len(f.nodes) > 0 {
			return false
		}
		f.kind = normalized
	}
	f.last().norm = node
	return true
}

func (r *rewriter) residual(f *fusion, node *layers.Node) bool {
	layer, ok := node.Layer.(*layers.Merge)
	if !ok || layer.Op != "AddV2" || len(node.Inputs) != 2 || !slices.Equal(node.Inputs[0].Shape, node.Inputs[1].Shape) ||
		r.gradient[node] || f.kind != spatial || !f.last().Pointwise() || f.last().limited() {
		return false
	}
	f.addend = node.Inputs[1-slices.Index(node.Inputs, f.output())]
	return true
}

func activation(f *fusion, node *layers.Node) bool {
	name := layers.ActivationReLU
	switch layer := node.Layer.(type) {
	case *layers.Activation:
		name = layer.Activation
	case *layers.ReLU:
		if layer.NegativeSlope != 0 || layer.Threshold != 0 || (layer.MaxValue != nil && *layer.MaxValue != 6) {
			return false
		}
		if layer.MaxValue != nil {
			name = "relu6"
		}
	default:
		return false
	}
	return name != layers.ActivationLinear && f.last().limit(name)
}

func pooling(f *fusion, node *layers.Node) bool {
	layer, ok := node.Layer.(*layers.Pooling2D)
	if !ok || f.addend != nil {
		return false
	}
	window, input := layer.Window(), node.Inputs[0].Shape
	if window.Size[0] != window.Size[1] || window.Size[0] > kernels.MaxPool || window.Strides != window.Size ||
		window.Pads(input, 0) != [2]int{} || window.Pads(input, 1) != [2]int{} {
		return false
	}
	f.last().Pool, f.last().Average = window.Size[0], !layer.Max
	return true
}

// idleDropout accepts a dropout outside training, where it would only break a chain.
func (r *rewriter) idleDropout(_ *fusion, node *layers.Node) bool {
	switch node.Layer.(type) {
	case *layers.Dropout, *layers.SpatialDropout2D:
		return !r.mode.Training
	}
	return false
}
