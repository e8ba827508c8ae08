package fastpath

import (
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// fuse returns the longest block that starts at an op, or nil.
func (m *matcher) fuse(value *ops.Value) *fusion {
	if m.taken[value] || len(value.Inputs) == 0 {
		return nil
	}
	input := value.Inputs[0]
	if !input.Batched() || len(input.Shape) < 2 {
		return nil
	}
	if f := m.selfAttention(value); f != nil {
		return f
	}
	f := &fusion{readers: 1, stages: []stage{{Block: kernels.NewBlock(gridOf(input))}}}
	// take adds the op if a pattern accepts it, and moves on to the next.
	take := func(pattern func(*fusion, *ops.Value) bool) bool {
		if value == nil || f.stockActivation || !pattern(f, value) {
			return false
		}
		f.ops, f.gradient, value = append(f.ops, value), m.flow.Passes(value), m.next(value)
		return true
	}
	if take(attention) || take(m.gate) {
		return f
	}
	if take(layerNorm) {
		take(gamma)
		take(beta)
		return f
	}
	padded := take(padding)
	if take(m.linear) {
		take(otherActivation)
	} else if padded || len(input.Shape) == 2 {
		return nil
	}
	take(m.normalization)
	for len(f.ops) > 0 && take(m.channelwise) {
	}
	take(m.residual)
	for take(limit) {
	}
	take(pooling)
	take(m.curve)
	if len(f.ops) == 0 {
		return nil
	}
	f.last().Woven = f.last().Thin() && f.last().Integers == nil
	return f
}

// gridOf takes a value that is not an image as one row of pixels.
func gridOf(value *ops.Value) kernels.Grid {
	channels := value.Shape[len(value.Shape)-1]
	if len(value.Shape) != 4 {
		return kernels.Grid{Height: 1, Width: value.Size() / channels, Channels: channels}
	}
	return kernels.Grid{Height: value.Shape[1], Width: value.Shape[2], Channels: channels}
}

func padding(f *fusion, value *ops.Value) bool {
	op, ok := value.Op.(ops.Pad)
	if ok {
		f.last().Pads = op.Pads
	}
	return ok
}

// linear accepts a product or a convolution, with its bias.
func (m *matcher) linear(f *fusion, value *ops.Value) bool {
	s := *f.last()
	if !s.convolve(value) || s.Depthwise && m.flow.Passes(value) {
		return false
	}
	// The input gradient of a strided block multiplies zeros, which only Winograd's method repays.
	if m.flow[value.Inputs[0]] && (s.Strides[0]*s.Strides[1] > 4 || s.Strides != [2]int{1, 1} && s.Size[0] < 3) {
		return false
	}
	if len(value.Shape) == 2 && !inIntegers(value) {
		f.kind = dense
	}
	s.Integers, s.scales = integersOf(value)
	*f.last() = s
	return true
}

// convolve makes a stage the product or the convolution that a value is, if the kernels have that.
func (s *stage) convolve(value *ops.Value) bool {
	switch op := value.Op.(type) {
	case ops.Product:
	case ops.Convolution:
		if op.Groups != 1 || op.Dilated() {
			return false
		}
		s.slide(op.Window, value.Inputs[0])
	case ops.DepthwiseConvolution:
		if op.Dilated() || value.Shape[3] != s.Input.Channels {
			return false
		}
		s.slide(op.Window, value.Inputs[0])
		s.Depthwise = true
	default:
		return false
	}
	s.kernel, s.bias, s.Filters = value.Inputs[1], biasOf(value), gridOf(value).Channels
	return true
}

// biasOf returns the bias of a product or a convolution, or nil.
func biasOf(linear *ops.Value) *ops.Value {
	if len(linear.Inputs) < 3 {
		return nil
	}
	return linear.Inputs[2]
}

func (s *stage) slide(window ops.Window, images *ops.Value) {
	s.Size, s.Strides = window.Size, window.Strides
	for axis, pads := range window.Pads(images) {
		s.Pads[axis] = [2]int{s.Pads[axis][0] + pads[0], s.Pads[axis][1] + pads[1]}
	}
}

// otherActivation accepts an activation that the kernels lack. It ends the block, and lets a woven
// batch stay woven.
func otherActivation(f *fusion, value *ops.Value) bool {
	switch op := value.Op.(type) {
	case ops.Activation, ops.LeakyReLU:
		f.stockActivation = op != ops.ReLU && op != ops.ReLU6 && curves[op] == 0
	}
	return f.stockActivation
}

var curves = map[ops.Op]simd.Curve{ops.GELU: simd.GELU, ops.Swish: simd.Swish, ops.HardSwish: simd.HardSwish}

// curve accepts an activation that the kernels have. With a gradient it is a block of its own, as the
// backward pass needs its input.
func (m *matcher) curve(f *fusion, value *ops.Value) bool {
	if op, ok := value.Op.(ops.Activation); ok && (len(f.ops) == 0 || !m.flow.Passes(value)) {
		f.last().Curve = curves[op]
	}
	return f.last().Curve != 0
}

// vectorOf returns the second input of a value, if that applies op to the fusion's output and a vector with
// an element for each channel. Otherwise it returns nil.
func (f *fusion) vectorOf(value *ops.Value, op ops.Binary) *ops.Value {
	if value.Op != op || value.Inputs[0] != f.output() || !slices.Equal(value.Inputs[1].Shape, []int{gridOf(f.output()).Channels}) {
		return nil
	}
	return value.Inputs[1]
}

// channelwise accepts a product or a sum with a vector, and folds it into the stage.
func (m *matcher) channelwise(f *fusion, value *ops.Value) bool {
	if m.flow.Passes(value) || f.vectorOf(value, ops.Multiply) == nil && f.vectorOf(value, ops.Add) == nil {
		return false
	}
	f.last().folded = append(f.last().folded, value)
	return true
}

// gates reports whether a value is the product of images and a factor for each image and channel.
func gates(value *ops.Value) bool {
	return value.Op == ops.Multiply && slices.Equal(value.Inputs[0].Shape, value.Shape) &&
		slices.Equal(value.Inputs[1].Shape, []int{ops.Batch, 1, 1, gridOf(value).Channels})
}

// gate accepts such a product.
func (m *matcher) gate(f *fusion, value *ops.Value) bool {
	if !gates(value) || m.flow.Passes(value) {
		return false
	}
	f.gates, f.last().Gated = value.Inputs[1], true
	return true
}

// normalization folds stored statistics into the stage, or else starts a fusion of its own.
func (m *matcher) normalization(f *fusion, value *ops.Value) bool {
	op, ok := value.Op.(ops.BatchNorm)
	if !ok {
		return false
	}
	if m.flow.Passes(value) || op.OfBatch {
		if len(f.ops) > 0 {
			return false
		}
		f.kind = normalized
	}
	f.last().folded = append(f.last().folded, value)
	return true
}

func (m *matcher) residual(f *fusion, value *ops.Value) bool {
	if value.Op != ops.Add || !slices.Equal(value.Inputs[0].Shape, value.Inputs[1].Shape) ||
		m.flow.Passes(value) || f.kind != spatial || !f.last().Pointwise() {
		return false
	}
	f.addend = value.Inputs[1-slices.Index(value.Inputs, f.output())]
	return true
}

// limit accepts an activation that only limits the range.
func limit(f *fusion, value *ops.Value) bool {
	switch s := f.last(); value.Op {
	case ops.ReLU:
		s.Low = 0
	case ops.ReLU6:
		s.Low, s.High = 0, 6
	default:
		return false
	}
	return true
}

func pooling(f *fusion, value *ops.Value) bool {
	op, ok := value.Op.(ops.Pool)
	if !ok || f.addend != nil || f.last().Integers != nil || op.Size[0] != op.Size[1] || op.Size[0] > kernels.MaxPool || op.Strides != op.Size ||
		op.Pads(value.Inputs[0]) != [2][2]int{} {
		return false
	}
	f.last().Pool, f.last().Average = op.Size[0], !op.Max
	return true
}

func layerNorm(f *fusion, value *ops.Value) bool {
	op, ok := value.Op.(ops.LayerNorm)
	if ok {
		f.last().LayerNorm = &kernels.LayerNorm{Epsilon: float32(op.Epsilon)}
	}
	return ok
}

func gamma(f *fusion, value *ops.Value) bool {
	f.last().kernel = f.vectorOf(value, ops.Multiply)
	return f.last().kernel != nil
}

func beta(f *fusion, value *ops.Value) bool {
	f.last().bias = f.vectorOf(value, ops.Add)
	return f.last().bias != nil
}
