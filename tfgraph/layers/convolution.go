package layers

import "github.com/staghorn-ml/staghorn/internal/graph/ops"

// Conv2D convolves with a kernel of shape (height, width, channels / groups, filters).
type Conv2D struct {
	Filters           int    `yaml:"filters" required:"true" min:"1" max:"1048576"`
	KernelSize        [2]int `yaml:"kernel_size" required:"true" min:"1" max:"1024"`
	Strides           [2]int `yaml:"strides" min:"1" max:"1024"`
	Padding           string `yaml:"padding" choices:"valid same"`
	DilationRate      [2]int `yaml:"dilation_rate" min:"1" max:"128"`
	channelsLast      `yaml:",inline"`
	Groups            int            `yaml:"groups" min:"1" max:"2048"`
	KernelInitializer Initializer    `yaml:"kernel_initializer"`
	KernelRegularizer *Regularizer   `yaml:"kernel_regularizer"`
	KernelConstraint  *Constraint    `yaml:"kernel_constraint"`
	Activation        ActivationName `yaml:"activation"`
	UseBias           *bool          `yaml:"use_bias"`
	BiasInitializer   Initializer    `yaml:"bias_initializer"`
	BiasRegularizer   *Regularizer   `yaml:"bias_regularizer"`
	BiasConstraint    *Constraint    `yaml:"bias_constraint"`
}

// DepthwiseConv2D convolves each channel on its own, with a kernel of shape (height, width, channels,
// depth_multiplier).
type DepthwiseConv2D struct {
	KernelSize           [2]int `yaml:"kernel_size" required:"true" min:"1" max:"1024"`
	Strides              [2]int `yaml:"strides" min:"1" max:"1024"`
	Padding              string `yaml:"padding" choices:"valid same"`
	DilationRate         [2]int `yaml:"dilation_rate" min:"1" max:"128"`
	channelsLast         `yaml:",inline"`
	DepthMultiplier      int            `yaml:"depth_multiplier" min:"1" max:"1024"`
	DepthwiseInitializer Initializer    `yaml:"depthwise_initializer"`
	DepthwiseRegularizer *Regularizer   `yaml:"depthwise_regularizer"`
	DepthwiseConstraint  *Constraint    `yaml:"depthwise_constraint"`
	Activation           ActivationName `yaml:"activation"`
	UseBias              *bool          `yaml:"use_bias"`
	BiasInitializer      Initializer    `yaml:"bias_initializer"`
	BiasRegularizer      *Regularizer   `yaml:"bias_regularizer"`
	BiasConstraint       *Constraint    `yaml:"bias_constraint"`
}

// SeparableConv2D is a depthwise convolution followed by a 1x1 convolution.
type SeparableConv2D struct {
	Filters              int    `yaml:"filters" required:"true" min:"1" max:"1048576"`
	KernelSize           [2]int `yaml:"kernel_size" required:"true" min:"1" max:"1024"`
	Strides              [2]int `yaml:"strides" min:"1" max:"1024"`
	Padding              string `yaml:"padding" choices:"valid same"`
	DilationRate         [2]int `yaml:"dilation_rate" min:"1" max:"128"`
	channelsLast         `yaml:",inline"`
	DepthMultiplier      int            `yaml:"depth_multiplier" min:"1" max:"1024"`
	DepthwiseInitializer Initializer    `yaml:"depthwise_initializer"`
	DepthwiseRegularizer *Regularizer   `yaml:"depthwise_regularizer"`
	DepthwiseConstraint  *Constraint    `yaml:"depthwise_constraint"`
	PointwiseInitializer Initializer    `yaml:"pointwise_initializer"`
	PointwiseRegularizer *Regularizer   `yaml:"pointwise_regularizer"`
	PointwiseConstraint  *Constraint    `yaml:"pointwise_constraint"`
	Activation           ActivationName `yaml:"activation"`
	UseBias              *bool          `yaml:"use_bias"`
	BiasInitializer      Initializer    `yaml:"bias_initializer"`
	BiasRegularizer      *Regularizer   `yaml:"bias_regularizer"`
	BiasConstraint       *Constraint    `yaml:"bias_constraint"`
}

var oneByOne = [2]int{1, 1}

func init() {
	register(oneImage, func() Layer {
		return &Conv2D{Filters: 1, KernelSize: oneByOne, Strides: oneByOne, Padding: "valid", DilationRate: oneByOne, Groups: 1,
			KernelInitializer: glorotUniform, Activation: ActivationLinear, UseBias: new(true), BiasInitializer: zeros}
	}, "Convolution2D")
	register(oneImage, func() Layer {
		return &DepthwiseConv2D{KernelSize: oneByOne, Strides: oneByOne, Padding: "valid", DilationRate: oneByOne, DepthMultiplier: 1,
			DepthwiseInitializer: glorotUniform, Activation: ActivationLinear, UseBias: new(true), BiasInitializer: zeros}
	})
	register(oneImage, func() Layer {
		return &SeparableConv2D{Filters: 1, KernelSize: oneByOne, Strides: oneByOne, Padding: "valid", DilationRate: oneByOne, DepthMultiplier: 1,
			DepthwiseInitializer: glorotUniform, PointwiseInitializer: glorotUniform, Activation: ActivationLinear, UseBias: new(true), BiasInitializer: zeros}
	}, "SeparableConvolution2D")
}

// window refuses a window that cannot slide over x.
func (c *call) window(x *ops.Value, size, strides, dilation [2]int, padding string) ops.Window {
	w := ops.Window{Size: size, Strides: strides, Dilation: dilation, Same: padding == "same"}
	if height, width := x.Shape[1], x.Shape[2]; w.Dilated() && strides != oneByOne {
		c.refuse("strides must be 1 where dilation_rate is above 1, got %v and %v", strides, dilation)
	} else if !w.Same && (w.Span(0) > height || w.Span(1) > width) {
		c.refuse("the %dx%d window does not fit its %dx%d input; raise preprocess.target_size, "+
			"remove a pooling layer before it, or use padding: same", w.Span(0), w.Span(1), height, width)
	}
	return w
}

func (l Conv2D) lower(c *call, x *ops.Value) *ops.Value {
	if channelsOf(x)%l.Groups != 0 || l.Filters%l.Groups != 0 {
		return c.refuse("groups must divide the %d input channels and the %d filters, got %d", channelsOf(x), l.Filters, l.Groups)
	}
	window := c.window(x, l.KernelSize, l.Strides, l.DilationRate, l.Padding)
	op := ops.Op(ops.Convolution{Window: window, Groups: l.Groups})
	kernel := c.trained("kernel", l.KernelInitializer, l.KernelRegularizer, l.KernelConstraint,
		l.KernelSize[0], l.KernelSize[1], channelsOf(x)/l.Groups, l.Filters)
	if l.Groups > 1 && l.Groups == channelsOf(x) && l.Strides[0] == l.Strides[1] { // one op in place of one for each channel
		op = ops.DepthwiseConvolution{Window: window}
		kernel = c.Apply(ops.Reshape{Shape: []int{l.KernelSize[0], l.KernelSize[1], l.Groups, l.Filters / l.Groups}}, kernel)
	}
	inputs := []*ops.Value{x, kernel}
	if *l.UseBias {
		inputs = append(inputs, c.trained("bias", l.BiasInitializer, l.BiasRegularizer, l.BiasConstraint, l.Filters))
	}
	return c.activate(l.Activation, c.Apply(op, inputs...))
}

func (l DepthwiseConv2D) lower(c *call, x *ops.Value) *ops.Value {
	op := ops.DepthwiseConvolution{Window: c.window(x, l.KernelSize, l.Strides, l.DilationRate, l.Padding)}
	if l.Strides[0] != l.Strides[1] {
		c.refuse("both strides of a depthwise convolution must be equal, got %v", l.Strides)
	}
	inputs := []*ops.Value{x, c.trained("depthwise_kernel", l.DepthwiseInitializer, l.DepthwiseRegularizer, l.DepthwiseConstraint,
		l.KernelSize[0], l.KernelSize[1], channelsOf(x), l.DepthMultiplier)}
	if *l.UseBias {
		inputs = append(inputs, c.trained("bias", l.BiasInitializer, l.BiasRegularizer, l.BiasConstraint, channelsOf(x)*l.DepthMultiplier))
	}
	return c.activate(l.Activation, c.Apply(op, inputs...))
}

func (l SeparableConv2D) lower(c *call, x *ops.Value) *ops.Value {
	x = DepthwiseConv2D{KernelSize: l.KernelSize, Strides: l.Strides, Padding: l.Padding, DilationRate: l.DilationRate,
		DepthMultiplier: l.DepthMultiplier, DepthwiseInitializer: l.DepthwiseInitializer, DepthwiseRegularizer: l.DepthwiseRegularizer,
		DepthwiseConstraint: l.DepthwiseConstraint, UseBias: new(false)}.lower(c, x)
	inputs := []*ops.Value{x, c.trained("pointwise_kernel", l.PointwiseInitializer, l.PointwiseRegularizer, l.PointwiseConstraint,
		1, 1, channelsOf(x), l.Filters)}
	if *l.UseBias {
		inputs = append(inputs, c.trained("bias", l.BiasInitializer, l.BiasRegularizer, l.BiasConstraint, l.Filters))
	}
	pointwise := ops.Convolution{Size: oneByOne, Strides: oneByOne, Dilation: oneByOne, Groups: 1}
	return c.activate(l.Activation, c.Apply(pointwise, inputs...))
}
