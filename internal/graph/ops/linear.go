package ops

// Product multiplies the last axis of its first input by a matrix of shape (inputs, outputs). A third
// input, if there is one, is a bias for each output; the convolutions take one too.
type Product struct{}

// Convolution takes images and a kernel of shape (height, width, channels / Groups, filters).
type Convolution struct {
	Window
	Groups int
}

// DepthwiseConvolution takes images and a kernel of shape (height, width, channels, multiplier).
type DepthwiseConvolution struct{ Window }

// Pool gives the mean or the maximum of each window of an image, without counting its padding.
type Pool struct {
	Window
	Max bool
}

func (Product) result(in []*Value) Type {
	return in[0].withSizes(len(in[0].Shape)-1, in[1].Shape[1])
}

func (o Convolution) result(in []*Value) Type { return o.slide(in[0], in[1].Shape[3]) }

func (o DepthwiseConvolution) result(in []*Value) Type {
	return o.slide(in[0], in[1].Shape[2]*in[1].Shape[3])
}

func (o Pool) result(in []*Value) Type { return o.slide(in[0], in[0].Shape[3]) }

// Window is how a convolution or a pool slides over the height (axis 0) and the width (axis 1).
type Window struct {
	Size, Strides, Dilation [2]int
	// Same pads the image so that a stride of 1 keeps its size.
	Same bool
}

// Dilated reports whether the window skips pixels.
func (w Window) Dilated() bool { return w.Dilation != [2]int{1, 1} }

// Span returns how many pixels the window covers along an axis.
func (w Window) Span(axis int) int { return (w.Size[axis]-1)*w.Dilation[axis] + 1 }

// Pads returns the rows and the columns that are added before and after the images.
func (w Window) Pads(images *Value) (pads [2][2]int) {
	for axis := range pads {
		total := max(0, (w.positions(images, axis)-1)*w.Strides[axis]+w.Span(axis)-images.Shape[1+axis])
		pads[axis] = [2]int{total / 2, total - total/2}
	}
	return pads
}

func (w Window) positions(images *Value, axis int) int {
	if w.Same {
		return (images.Shape[1+axis]-1)/w.Strides[axis] + 1
	}
	return (images.Shape[1+axis]-w.Span(axis))/w.Strides[axis] + 1
}

func (w Window) slide(images *Value, channels int) Type {
	return images.withSizes(1, w.positions(images, 0), w.positions(images, 1), channels)
}
