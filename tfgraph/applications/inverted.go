package applications

import (
	"fmt"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// This file holds what the EfficientNets and MobileNetV3 share, as stacks of inverted residual blocks.

const torchEpsilon = 1e-5

// asPyTorch reports whether a network pads and normalizes as PyTorch does.
func (o Options) asPyTorch() bool { return o.Timm && !o.FromTensorFlow }

// batchNorm returns the arguments of a BatchNormalization, given the momentum of Keras' variant.
func (o Options) batchNorm(momentum float64) config.Args {
	args := config.Args{"momentum": momentum}
	if o.Timm {
		args["momentum"] = 0.9
	}
	if o.asPyTorch() {
		args["epsilon"] = torchEpsilon
	}
	return args
}

// padForStride pads for a window that moves by 2. PyTorch pads both sides alike, and TensorFlow
// leaves out the first row or column of an even side.
func (b *builder) padForStride(name string, size int, options Options) {
	padding := [][]int{{size / 2, size / 2}, {size / 2, size / 2}}
	for axis := range padding {
		if !options.asPyTorch() && b.last().Shape[axis]%2 == 0 {
			padding[axis][0]--
		}
	}
	b.add("ZeroPadding2D", name, config.Args{"padding": padding})
}

// isPyTorchNorm reports whether a saved model has a BatchNormalization of that name with PyTorch's epsilon.
func isPyTorchNorm(saved *layers.Model, name string) bool {
	if node := saved.Node(name); node != nil {
		norm, isNorm := node.Layer.(*layers.BatchNormalization)
		return isNorm && norm.Epsilon == torchEpsilon
	}
	return false
}

// timmConvolutions maps the kinds of a block's convolutions, C for a full and D for a depthwise one, to timm's names.
var timmConvolutions = map[string][]string{
	"C": {"conv"}, "CC": {"conv_exp", "conv_pwl"}, "DC": {"conv_dw", "conv_pw"}, "CDC": {"conv_pw", "conv_dw", "conv_pwl"},
}

// invertedModules gives timm's names to the layers with weights. Those outside the blocks are in
// outer, and blockOf returns the stage and the place in it of any other.
func invertedModules(base *layers.Model, outer map[string]string, blockOf func(name string) (stage, block int)) map[*layers.Node]string {
	modules, blocks := map[*layers.Node]string{}, map[string][]*layers.Node{}
	for _, node := range base.Nodes {
		if module, isOuter := outer[node.Name]; isOuter {
			modules[node] = module
		} else if len(node.Weights) > 0 {
			stage, block := blockOf(node.Name)
			prefix := fmt.Sprintf("blocks.%d.%d.", stage, block)
			blocks[prefix] = append(blocks[prefix], node)
		}
	}
	for prefix, nodes := range blocks {
		var kinds strings.Builder
		var convolutions []*layers.Node
		excitation := []string{"se.conv_reduce", "se.conv_expand"}
		for _, node := range nodes {
			switch {
			case node.Class == "BatchNormalization":
				modules[node] = fmt.Sprint(prefix, "bn", len(convolutions))
			case len(node.Weights) == 2: // only squeeze-and-excitation has biases
				modules[node], excitation = prefix+excitation[0], excitation[1:]
			default:
				kinds.WriteByte(node.Class[0])
				convolutions = append(convolutions, node)
			}
		}
		for i, node := range convolutions {
			modules[node] = prefix + timmConvolutions[kinds.String()][i]
		}
	}
	return modules
}
