package port

import (
	"slices"
	"strings"
)

// channel is one plane of an image, perhaps after one filter.
type channel struct {
	of     *images
	index  int
	filter *dict
}

// planeOf reads the index [:, :, i].
func planeOf(index value) (int, bool) {
	items, _ := itemsOf(index)
	if len(items) < 2 || slices.ContainsFunc(items[:len(items)-1], func(v value) bool { return v != span{} }) {
		return 0, false
	}
	return position(items[len(items)-1], 3)
}

func (x *images) setItem(index, v value, n *node) {
	plane, isPlane := planeOf(index)
	if c, ok := v.(*channel); ok && isPlane && c.index == plane && c.of.recipe() == x.recipe() && x.planes[plane] == nil {
		*x = *x.withPlane(c, n)
	} else {
		*x = *x.failed(n)
	}
}

// withPlane puts a channel back, and records its filter once that has run on the luma or on all three.
func (x *images) withPlane(c *channel, n *node) *images {
	y := x.copy()
	y.planes[c.index] = c.filter
	mode := ""
	if first := flowText(y.planes[0]); y.planes[0] == nil {
		return y
	} else if y.order == "YCrCb" && c.index == 0 {
		mode = "luma"
	} else if y.order != "YCrCb" && first == flowText(y.planes[1]) && first == flowText(y.planes[2]) {
		mode = "per_channel"
	} else {
		return y
	}
	name := y.planes[0].keys[0]
	args := y.planes[0].get(name).(*dict).without()
	args.set("mode", mode)
	if y.planes[0] = nil; mode == "per_channel" {
		y.planes = [3]*dict{}
	}
	return y.filtered(dictOf(name, args), n)
}

func (x *images) filtered(filter *dict, n *node) *images {
	if x.isScaled() || len(x.filters) >= maxRemarks || x.planes != [3]*dict{} || x.size[0] == 0 && x.source.origin != nil {
		return x.failed(n)
	}
	y := x.copy()
	y.filters = append(y.filters, filter)
	return y
}

// equalized runs a filter that OpenCV offers for one channel only.
func equalized(v value, filter *dict, n *node) value {
	if c, ok := v.(*channel); ok && c.filter == nil {
		return &channel{c.of, c.index, filter}
	} else if x, ok := v.(*images); ok && x.channels == 1 {
		return x.filtered(filter, n)
	}
	return unknown{n}
}

func (x *images) recoloured(code value, n *node) *images {
	name, _ := code.(external)
	from, to, _ := strings.Cut(strings.NewReplacer("COLOR_", "", "YCR_CB", "YCrCb", "RGB", "").Replace(name.last()), "2")
	y := x.copy()
	switch {
	case name == "":
		return x.failed(n)
	case from+to == "BGR" && x.order != "YCrCb": // either way, a swap
		y.order = map[string]string{"": "BGR"}[x.order]
	case from == x.order && to == "GRAY" && len(x.filters) == 0:
		y.order, y.channels = "", 1
	case from == x.order && (to == "" || among(to, "BGR YCrCb")):
		y.order = to
	default:
		return x.failed(n)
	}
	return y
}

// callPixels knows the functions of NumPy, TensorFlow, Pillow and OpenCV that read or change images.
func (in *interpreter) callPixels(name external, c call) (value, bool) {
	last, n := name.last(), c.origin
	if name.in("cv2") {
		return in.callOpenCV(last, c), true
	}
	if !name.isKeras() && !name.in("numpy", "PIL", "matplotlib", "skimage", "imageio") {
		return nil, false
	}
	if among(last, "load_img imread") || name == "PIL.Image.open" {
		return in.loaded(name, c), true
	}
	if role, ok := c.first().(marker); ok {
		return role, among(last, "to_categorical one_hot array asarray squeeze reshape")
	}
	if t, ok := c.first().(*tensor); ok && last == "preprocess_input" {
		return in.apply(&object{class: last, args: dictOf("mode", modeOf(name)), origin: n}, n, t), true
	}
	x := asImages(c.first(), n)
	if x == nil {
		return nil, false
	}
	switch {
	case among(last, "array asarray cast convert_to_tensor"):
		return x.converted(c.named("x dtype").get("dtype"), n), true
	case among(last, "uint8 float32"):
		return x.converted(last, n), true
	case among(last, "img_to_array expand_dims squeeze stack vstack fromarray"):
		return x.copy(), true
	case last == "reshape" && len(c.positional) == 2:
		return x.reshaped(c.positional[1:], n), true
	case last == "shape":
		return in.imagesAttribute(x, last, n)
	case last == "cardinality":
		return x.length(), true
	case last == "divide" && len(c.positional) == 2:
		return x.arithmetic("/", c.positional[1], n), true
	case name == "tensorflow.image.resize" && len(c.positional)+len(c.keywords.keys) == 2:
		size, _ := pairOf(c.named("images size").get("size"))
		return x.resized(size, "tf_bilinear", n), true
	case last == "preprocess_input" && !x.isScaled() && modeOf(name) != "" && len(c.positional)+len(c.keywords.keys) == 1:
		y := x.copy()
		y.mode = modeOf(name)
		return y, true
	}
	return x.failed(n), true
}

// modeOf returns the mode of an application's preprocess_input, or "".
func modeOf(name external) string {
	module := external(strings.TrimSuffix(string(name), ".preprocess_input")).last()
	switch {
	case among(module, "vgg16 vgg19 resnet50 resnet imagenet_utils"):
		return "caffe"
	case among(module, "xception mobilenet mobilenet_v2 inception_v3 inception_resnet_v2 resnet_v2 nasnet"):
		return "tf"
	case module == "densenet":
		return "torch"
	}
	return ""
}

func (in *interpreter) loaded(name external, c call) *images {
	x := in.newImages(source{origin: c.origin})
	if name.last() != "load_img" {
		if len(c.positional)+len(c.keywords.keys) > 1 {
			return x.failed(c.origin)
		} else if name.in("matplotlib") {
			return x.noted(c.origin, "Matplotlib reads PNG files as 0 to 1; if these are PNG files, multiply rescale by 1/255")
		}
		return x
	}
	args := c.named("path")
	x.channels = 3
	if args.get("color_mode") == "grayscale" || isOn(args.get("grayscale")) {
		x.channels = 1
	}
	if len(args.without("path", "color_mode", "grayscale", "target_size", "interpolation").keys) > 0 {
		return x.failed(c.origin)
	} else if args.get("target_size") == nil {
		return x
	}
	size, _ := pairOf(args.get("target_size"))
	interpolation, _ := args.or("interpolation", "nearest").(string)
	return x.resized(size, interpolation, c.origin)
}

func (in *interpreter) callOpenCV(name string, c call) value {
	n := c.origin
	switch name {
	case "imread":
		x := in.newImages(source{origin: n})
		switch c.named("filename flags").get("flags") {
		case nil, 1, external("cv2.IMREAD_COLOR"):
			x.channels, x.order = 3, "BGR"
		case 0, external("cv2.IMREAD_GRAYSCALE"):
			x.channels = 1
		default:
			return x.failed(n)
		}
		return x
	case "createCLAHE":
		args := c.named("clipLimit tileGridSize")
		return &object{class: "CLAHE", origin: n, args: dictOf("clip_limit", args.or("clipLimit", 40), "tile_grid_size", args.or("tileGridSize", in.listOf(8, 8)))}
	case "equalizeHist":
		return equalized(c.first(), dictOf("equalize_histogram", &dict{}), n)
	case "merge":
		return merged(c.first(), n)
	}
	x, ok := c.first().(*images)
	if !ok {
		return unknown{originOf(c.first(), n)}
	}
	switch name {
	case "split":
		return in.listOf(&channel{of: x.copy()}, &channel{of: x.copy(), index: 1}, &channel{of: x.copy(), index: 2})
	case "cvtColor":
		return x.recoloured(c.named("src code").get("code"), n)
	case "resize":
		args := c.named("src dsize dst")
		size, _ := pairOf(args.get("dsize"))
		interpolations := map[value]string{nil: "tf_bilinear", external("cv2.INTER_LINEAR"): "tf_bilinear"}
		return x.resized([2]int{size[1], size[0]}, interpolations[args.get("interpolation")], n)
	case "GaussianBlur":
		if args := c.named("src ksize sigmaX"); len(args.keys) == 3 && x.order != "YCrCb" {
			return x.filtered(dictOf("gaussian_blur", dictOf("kernel_size", args.get("ksize"), "sigma", args.get("sigmaX"))), n)
		}
	case "medianBlur":
		if x.order != "YCrCb" {
			return x.filtered(dictOf("median_blur", dictOf("kernel_size", c.named("src ksize").get("ksize"))), n)
		}
	}
	return x.failed(n)
}

func merged(planes value, n *node) value {
	items, _ := itemsOf(planes)
	var x, before *images
	for i, item := range items {
		c, ok := item.(*channel)
		if ok && i == 0 {
			x, before = c.of, c.of
		}
		if !ok || len(items) != 3 || c.index != i || c.of.recipe() != before.recipe() {
			return unknown{n}
		}
		x = x.withPlane(c, n)
	}
	if x == nil {
		return unknown{n}
	}
	return x
}
