package layers

import (
	"errors"
	"fmt"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// ImageSize is the height and width that a layer gives its images.
type ImageSize struct {
	Height       int `yaml:"height" required:"true" min:"1" max:"16384"`
	Width        int `yaml:"width" required:"true" min:"1" max:"16384"`
	ChannelsLast `yaml:",inline"`
}

// Resizing scales images as tf.image.resize does, without antialiasing.
type Resizing struct {
	ImageSize         `yaml:",inline"`
	Interpolation     string `yaml:"interpolation" choices:"bilinear nearest bicubic"`
	CropToAspectRatio bool   `yaml:"crop_to_aspect_ratio"`
	PadToAspectRatio  bool   `yaml:"pad_to_aspect_ratio,omitempty"` // must be false
	Antialias         bool   `yaml:"antialias,omitempty"`           // must be false
}

// CenterCrop keeps the middle of each image. A smaller image is cropped to the proportions and enlarged.
type CenterCrop struct {
	ImageSize `yaml:",inline"`
}

// Cropping2D removes rows and columns from the edges.
type Cropping2D struct {
	Cropping     [2][2]int `yaml:"cropping" min:"0" max:"16384"` // top and bottom, left and right
	ChannelsLast `yaml:",inline"`
}

// UpSampling2D enlarges images by whole factors, 2 by default.
type UpSampling2D struct {
	Size          [2]int `yaml:"size" min:"1" max:"1024"`
	Interpolation string `yaml:"interpolation" choices:"nearest bilinear bicubic"`
	ChannelsLast  `yaml:",inline"`
}

func init() {
	register("Resizing", func() Layer { return &Resizing{Interpolation: "bilinear"} })
	register("CenterCrop", func() Layer { return &CenterCrop{} })
	register("Cropping2D", func() Layer { return &Cropping2D{} })
	register("UpSampling2D", func() Layer { return &UpSampling2D{Size: [2]int{2, 2}, Interpolation: "nearest"} })
}

// Build implements [Layer].
func (s ImageSize) Build(inputs []Shape) (Shape, []*Weight, error) {
	input, err := oneImage(inputs)
	if err != nil {
		return nil, nil, err
	}
	return Shape{s.Height, s.Width, input[2]}, nil, nil
}

// Check refuses the arguments that only Keras 3 has.
func (l *Resizing) Check() error {
	if l.PadToAspectRatio || l.Antialias {
		return errors.New("pad_to_aspect_ratio and antialias must be false; preprocess.resize_mode and preprocess.interpolation offer both")
	}
	return nil
}

// Forward implements [Layer].
func (l *Resizing) Forward(c *Call) tfgraph.Value {
	x, from := c.Inputs[0], c.inputShape()
	if l.CropToAspectRatio {
		height, width := max(1, min(from[0], from[1]*l.Height/l.Width)), max(1, min(from[1], from[0]*l.Width/l.Height))
		x = cropMiddle(c, height, width)
	} else if from[0] == l.Height && from[1] == l.Width {
		return c.Op("Identity", nil, x)
	}
	return resize(c, x, l.Interpolation)
}

func resize(c *Call, x tfgraph.Value, interpolation string) tfgraph.Value {
	op := map[string]string{"bilinear": "ResizeBilinear", "nearest": "ResizeNearestNeighbor", "bicubic": "ResizeBicubic"}[interpolation]
	return c.Op(op, tfgraph.Attrs{"half_pixel_centers": true}, x, c.Ints(c.Node.Shape[:2]...))
}

func crop(c *Call, top, left, height, width int) tfgraph.Value {
	return c.Op("Slice", nil, c.Inputs[0], c.Ints(0, top, left, 0), c.Ints(-1, height, width, -1))
}

func cropMiddle(c *Call, height, width int) tfgraph.Value {
	return crop(c, (c.inputShape()[0]-height)/2, (c.inputShape()[1]-width)/2, height, width)
}

// Forward implements [Layer].
func (l *CenterCrop) Forward(c *Call) tfgraph.Value {
	if from := c.inputShape(); from[0] < l.Height || from[1] < l.Width {
		return (&Resizing{ImageSize: l.ImageSize, Interpolation: "bilinear", CropToAspectRatio: true}).Forward(c)
	}
	return cropMiddle(c, l.Height, l.Width)
}

// Build implements [Layer].
func (l *Cropping2D) Build(inputs []Shape) (Shape, []*Weight, error) {
	input, err := oneImage(inputs)
	if err != nil {
		return nil, nil, err
	}
	output := Shape{input[0] - l.Cropping[0][0] - l.Cropping[0][1], input[1] - l.Cropping[1][0] - l.Cropping[1][1], input[2]}
	if output[0] < 1 || output[1] < 1 {
		return nil, nil, fmt.Errorf("cropping must leave some of the %dx%d input, got %v", input[0], input[1], l.Cropping)
	}
	return output, nil, nil
}

// Forward implements [Layer].
func (l *Cropping2D) Forward(c *Call) tfgraph.Value {
	return crop(c, l.Cropping[0][0], l.Cropping[1][0], c.Node.Shape[0], c.Node.Shape[1])
}

// Build implements [Layer].
func (l *UpSampling2D) Build(inputs []Shape) (Shape, []*Weight, error) {
	input, err := oneImage(inputs)
	if err != nil {
		return nil, nil, err
	}
	return Shape{input[0] * l.Size[0], input[1] * l.Size[1], input[2]}, nil, nil
}

// Forward implements [Layer].
func (l *UpSampling2D) Forward(c *Call) tfgraph.Value { return resize(c, c.Inputs[0], l.Interpolation) }
