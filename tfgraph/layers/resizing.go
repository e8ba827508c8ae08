package layers

import "github.com/staghorn-ml/staghorn/internal/graph/ops"

// Resizing scales images as tf.image.resize does, without antialiasing.
type Resizing struct {
	Height            int `yaml:"height" required:"true" min:"1" max:"16384"`
	Width             int `yaml:"width" required:"true" min:"1" max:"16384"`
	channelsLast      `yaml:",inline"`
	Interpolation     string `yaml:"interpolation" choices:"bilinear nearest bicubic"`
	CropToAspectRatio bool   `yaml:"crop_to_aspect_ratio"`
	PadToAspectRatio  bool   `yaml:"pad_to_aspect_ratio,omitempty"` // must be false
	Antialias         bool   `yaml:"antialias,omitempty"`           // must be false
}

// CenterCrop keeps the middle of each image. A smaller image is cropped to the proportions and enlarged.
type CenterCrop struct {
	Height       int `yaml:"height" required:"true" min:"1" max:"16384"`
	Width        int `yaml:"width" required:"true" min:"1" max:"16384"`
	channelsLast `yaml:",inline"`
}

// Cropping2D removes rows and columns from the edges.
type Cropping2D struct {
	Cropping     [2][2]int `yaml:"cropping" min:"0" max:"16384"` // top and bottom, left and right
	channelsLast `yaml:",inline"`
}

// UpSampling2D enlarges images by whole factors, 2 by default.
type UpSampling2D struct {
	Size          [2]int `yaml:"size" min:"1" max:"1024"`
	Interpolation string `yaml:"interpolation" choices:"nearest bilinear bicubic"`
	channelsLast  `yaml:",inline"`
}

func init() {
	register(oneImage, func() Layer { return &Resizing{Interpolation: "bilinear"} })
	register(oneImage, func() Layer { return &CenterCrop{} })
	register(oneImage, func() Layer { return &Cropping2D{} })
	register(oneImage, func() Layer { return &UpSampling2D{Size: [2]int{2, 2}, Interpolation: "nearest"} })
}

func (l Resizing) lower(c *call, x *ops.Value) *ops.Value {
	switch height, width := x.Shape[1], x.Shape[2]; {
	case l.PadToAspectRatio || l.Antialias:
		return c.refuse("pad_to_aspect_ratio and antialias must be false; preprocess.resize_mode and preprocess.interpolation offer both")
	case l.CropToAspectRatio:
		x = c.cropMiddle(x, max(1, min(height, width*l.Height/l.Width)), max(1, min(width, height*l.Width/l.Height)))
	case height == l.Height && width == l.Width:
		return x
	}
	return c.Apply(ops.Resize{Height: l.Height, Width: l.Width, Interpolation: ops.Interpolation(l.Interpolation)}, x)
}

func (l CenterCrop) lower(c *call, x *ops.Value) *ops.Value {
	if x.Shape[1] < l.Height || x.Shape[2] < l.Width {
		return Resizing{Height: l.Height, Width: l.Width, Interpolation: "bilinear", CropToAspectRatio: true}.lower(c, x)
	}
	return c.cropMiddle(x, l.Height, l.Width)
}

func (l Cropping2D) lower(c *call, x *ops.Value) *ops.Value {
	rows, columns := l.Cropping[0], l.Cropping[1]
	height, width := x.Shape[1]-rows[0]-rows[1], x.Shape[2]-columns[0]-columns[1]
	if height < 1 || width < 1 {
		return c.refuse("cropping must leave some of the %dx%d input, got %v", x.Shape[1], x.Shape[2], l.Cropping)
	}
	return c.crop(x, rows[0], columns[0], height, width)
}

func (l UpSampling2D) lower(c *call, x *ops.Value) *ops.Value {
	return c.Apply(ops.Resize{Height: x.Shape[1] * l.Size[0], Width: x.Shape[2] * l.Size[1], Interpolation: ops.Interpolation(l.Interpolation)}, x)
}

func (c *call) crop(x *ops.Value, top, left, height, width int) *ops.Value {
	return c.Apply(ops.Slice{Begin: []int{0, top, left, 0}, Shape: []int{ops.Batch, height, width, channelsOf(x)}}, x)
}

func (c *call) cropMiddle(x *ops.Value, height, width int) *ops.Value {
	return c.crop(x, (x.Shape[1]-height)/2, (x.Shape[2]-width)/2, height, width)
}
