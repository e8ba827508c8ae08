package layers

import "github.com/staghorn-ml/staghorn/tfgraph"

// Pooling2D is MaxPooling2D or AveragePooling2D. The pool is 2x2, and moves by its own size, by default.
type Pooling2D struct {
	PoolSize     [2]int  `yaml:"pool_size" min:"1" max:"1024"`
	Strides      *[2]int `yaml:"strides" min:"1" max:"1024"` // nil: pool_size
	Padding      string  `yaml:"padding" choices:"valid same"`
	ChannelsLast `yaml:",inline"`
	Max          bool `yaml:"-"`
}

// GlobalPooling2D is GlobalMaxPooling2D or GlobalAveragePooling2D: one value for each channel.
type GlobalPooling2D struct {
	KeepDims     bool `yaml:"keepdims"`
	ChannelsLast `yaml:",inline"`
	Max          bool `yaml:"-"`
}

func init() {
	register("MaxPooling2D", func() Layer { return &Pooling2D{PoolSize: [2]int{2, 2}, Padding: "valid", Max: true} }, "MaxPool2D")
	register("AveragePooling2D", func() Layer { return &Pooling2D{PoolSize: [2]int{2, 2}, Padding: "valid"} }, "AvgPool2D")
	register("GlobalMaxPooling2D", func() Layer { return &GlobalPooling2D{Max: true} }, "GlobalMaxPool2D")
	register("GlobalAveragePooling2D", func() Layer { return &GlobalPooling2D{} }, "GlobalAvgPool2D")
}

// Window returns how the pool slides.
func (l *Pooling2D) Window() Window {
	window := Window{Size: l.PoolSize, Strides: l.PoolSize, Dilation: [2]int{1, 1}, Padding: l.Padding}
	if l.Strides != nil {
		window.Strides = *l.Strides
	}
	return window
}

// Build implements [Layer].
func (l *Pooling2D) Build(inputs []Shape) (Shape, []*Weight, error) {
	input, err := oneImage(inputs)
	if err != nil {
		return nil, nil, err
	}
	output, err := l.Window().output(input, input[2])
	return output, nil, err
}

// Forward implements [Layer].
func (l *Pooling2D) Forward(c *Call) tfgraph.Value {
	attrs := l.Window().attrs()
	attrs["ksize"] = []int{1, l.PoolSize[0], l.PoolSize[1], 1}
	if l.Max {
		return c.Op("MaxPool", attrs, c.Inputs[0])
	}
	return c.Op("AvgPool", attrs, c.Inputs[0])
}

// Build implements [Layer].
func (l *GlobalPooling2D) Build(inputs []Shape) (Shape, []*Weight, error) {
	input, err := oneImage(inputs)
	if err != nil {
		return nil, nil, err
	}
	if l.KeepDims {
		return Shape{1, 1, input[2]}, nil, nil
	}
	return Shape{input[2]}, nil, nil
}

// Forward implements [Layer].
func (l *GlobalPooling2D) Forward(c *Call) tfgraph.Value {
	reduction := "Mean"
	if l.Max {
		reduction = "Max"
	}
	return c.Op(reduction, tfgraph.Attrs{"keep_dims": l.KeepDims}, c.Inputs[0], c.Ints(1, 2))
}
