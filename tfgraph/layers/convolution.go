package layers

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// Sliding holds the arguments that all convolutions share.
type Sliding struct {
	KernelSize   [2]int `yaml:"kernel_size" required:"true" min:"1" max:"1024"`
	Strides      [2]int `yaml:"strides" min:"1" max:"1024"`
	Padding      string `yaml:"padding" choices:"valid same"`
	DilationRate [2]int `yaml:"dilation_rate" min:"1" max:"128"`
	ChannelsLast `yaml:",inline"`
}

func defaultSliding() Sliding {
	return Sliding{KernelSize: [2]int{1, 1}, Strides: [2]int{1, 1}, Padding: "valid", DilationRate: [2]int{1, 1}}
}

// Window returns how the kernel slides.
func (s Sliding) Window() Window { return Window{s.KernelSize, s.Strides, s.DilationRate, s.Padding} }

// Conv2D convolves with a kernel of shape (height, width, channels / groups, filters).
type Conv2D struct {
	Filters int `yaml:"filters" required:"true" min:"1" max:"1048576"`
	Sliding `yaml:",inline"`
	Groups  int `yaml:"groups" min:"1" max:"1024"`
	Kernel  `yaml:",inline"`
	Biased  `yaml:",inline"`
}

// Depthwise holds the arguments for a kernel of shape (height, width, channels, depth_multiplier).
type Depthwise struct {
	Sliding              `yaml:",inline"`
	DepthMultiplier      int          `yaml:"depth_multiplier" min:"1" max:"1024"`
	DepthwiseInitializer Initializer  `yaml:"depthwise_initializer"`
	DepthwiseRegularizer *Regularizer `yaml:"depthwise_regularizer"`
	DepthwiseConstraint  *Constraint  `yaml:"depthwise_constraint"`
}

// DepthwiseConv2D convolves each channel on its own.
type DepthwiseConv2D struct {
	Depthwise `yaml:",inline"`
	Biased    `yaml:",inline"`
}

// SeparableConv2D is a depthwise convolution followed by a 1x1 convolution.
type SeparableConv2D struct {
	Filters              int `yaml:"filters" required:"true" min:"1" max:"1048576"`
	Depthwise            `yaml:",inline"`
	PointwiseInitializer Initializer  `yaml:"pointwise_initializer"`
	PointwiseRegularizer *Regularizer `yaml:"pointwise_regularizer"`
	PointwiseConstraint  *Constraint  `yaml:"pointwise_constraint"`
	Biased               `yaml:",inline"`
}

func init() {
	depthwise := func() Depthwise {
		return Depthwise{Sliding: defaultSliding(), DepthMultiplier: 1, DepthwiseInitializer: initializerNamed("GlorotUniform")}
	}
	register("Conv2D", func() Layer {
		return &Conv2D{Filters: 1, Sliding: defaultSliding(), Groups: 1, Kernel: defaultKernel(), Biased: defaultBiased()}
	}, "Convolution2D")
	register("DepthwiseConv2D", func() Layer { return &DepthwiseConv2D{depthwise(), defaultBiased()} })
	register("SeparableConv2D", func() Layer {
		return &SeparableConv2D{Filters: 1, Depthwise: depthwise(), PointwiseInitializer: initializerNamed("GlorotUniform"), Biased: defaultBiased()}
	}, "SeparableConvolution2D")
}

// Build implements [Layer].
func (l *Conv2D) Build(inputs []Shape) (Shape, []*Weight, error) {
	input, err := oneImage(inputs)
	if err != nil {
		return nil, nil, err
	}
	if input[2]%l.Groups != 0 || l.Filters%l.Groups != 0 {
		return nil, nil, fmt.Errorf("groups must divide the %d input channels and the %d filters, got %d", input[2], l.Filters, l.Groups)
	}
	output, err := l.Window().output(input, l.Filters)
	return output, l.withBias(l.Filters, l.kernel(l.KernelSize[0], l.KernelSize[1], input[2]/l.Groups, l.Filters)), err
}

// Forward implements [Layer].
func (l *Conv2D) Forward(c *Call) tfgraph.Value {
	if l.Groups == 1 {
		return l.finish(c, l.Window().convolve(c, "Conv2D", c.Inputs[0], c.Weights[0]))
	}
	lastAxis, split := c.Int(3), tfgraph.Attrs{"num_split": l.Groups}
	inputs, kernels := c.Op("Split", split, lastAxis, c.Inputs[0]), c.Op("Split", split, lastAxis, c.Weights[0])
	groups := make(tfgraph.Values, l.Groups)
	for i := range groups {
		groups[i] = l.Window().convolve(c, "Conv2D", inputs.Sibling(i), kernels.Sibling(i))
	}
	return l.finish(c, c.Op("ConcatV2", nil, groups, lastAxis))
}

func (d Depthwise) build(inputs []Shape) (Shape, *Weight, error) {
	input, err := oneImage(inputs)
	if err != nil {
		return nil, nil, err
	}
	if d.Strides[0] != d.Strides[1] {
		return nil, nil, fmt.Errorf("both strides of a depthwise convolution must be equal, got %v", d.Strides)
	}
	output, err := d.Window().output(input, input[2]*d.DepthMultiplier)
	return output, trained("depthwise_kernel", d.DepthwiseInitializer, d.DepthwiseRegularizer, d.DepthwiseConstraint,
		d.KernelSize[0], d.KernelSize[1], input[2], d.DepthMultiplier), err
}

func (d Depthwise) convolve(c *Call) tfgraph.Value {
	return d.Window().convolve(c, "DepthwiseConv2dNative", c.Inputs[0], c.Weights[0])
}

// Build implements [Layer].
func (l *DepthwiseConv2D) Build(inputs []Shape) (Shape, []*Weight, error) {
	output, kernel, err := l.build(inputs)
	if err != nil {
		return nil, nil, err
	}
	return output, l.withBias(output[2], kernel), nil
}

// Forward implements [Layer].
func (l *DepthwiseConv2D) Forward(c *Call) tfgraph.Value { return l.finish(c, l.convolve(c)) }

// Build implements [Layer].
func (l *SeparableConv2D) Build(inputs []Shape) (Shape, []*Weight, error) {
	between, depthwise, err := l.build(inputs)
	if err != nil {
		return nil, nil, err
	}
	pointwise := trained("pointwise_kernel", l.PointwiseInitializer, l.PointwiseRegularizer, l.PointwiseConstraint, 1, 1, between[2], l.Filters)
	return Shape{between[0], between[1], l.Filters}, l.withBias(l.Filters, depthwise, pointwise), checkShape(between)
}

// Forward implements [Layer].
func (l *SeparableConv2D) Forward(c *Call) tfgraph.Value {
	return l.finish(c, defaultSliding().Window().convolve(c, "Conv2D", l.convolve(c), c.Weights[1]))
}
