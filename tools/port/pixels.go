package port

import "strings"

// keepLabels are the functions that change only the form of labels.
const keepLabels = "to_categorical one_hot array asarray squeeze reshape expand_dims cast"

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
	if labels, ok := c.first().(*list); ok && labels.open != nil && !isPixels(labels) {
		return labels, among(last, keepLabels)
	}
	switch first := c.first().(type) {
	case marker:
		return first, among(last, keepLabels)
	case *tensor:
		return in.callOnTensor(name, first, c)
	}
	if last == "append" && len(c.positional) == 2 {
		c.positional, last = []value{in.listOf(c.positional...)}, "concatenate"
	}
	x := in.asImages(c.first(), n)
	if x == nil {
		return nil, false
	}
	switch {
	case among(last, "array asarray cast convert_to_tensor"):
		return x.converted(c.named("x dtype").get("dtype"), n), true
	case among(last, "uint8 float32"):
		return x.converted(last, n), true
	case last == "img_to_array":
		return x.converted("float32", n), true
	case among(last, "copy expand_dims squeeze stack vstack fromarray read_file"),
		last == "concatenate" && c.named("arrays axis").or("axis", 0) == 0:
		return x.copy(), true
	case among(last, "decode_jpeg decode_png decode_image"):
		y := x.copy()
		y.channels, _ = c.named("contents channels").get("channels").(int)
		return y, true
	case last == "convert_image_dtype" && x.interpolation == "" && !x.isScaled() && !x.real: // resizing gives floats, which it leaves as they are
		return x.arithmetic("/", 255, n).converted(c.named("image dtype").get("dtype"), n), true
	case among(last, "mean std"):
		return statisticOf(x, last, c.named("a axis"), n), true
	case among(last, "max amax"):
		return in.imagesMethod(x, "max", call{c.positional[min(1, len(c.positional)):], c.keywords, n}), true
	case last == "transpose" && len(c.positional) == 2:
		return x.transposed(c.positional[1:], n), true
	case name == "skimage.transform.resize" && len(c.named("image output_shape").without("mode", "anti_aliasing").keys) == 2:
		return x.resizedBySkimage(c.named("image output_shape").get("output_shape"), n), true
	case name == "PIL.ImageOps.fit":
		y := x.resizedByPillow(c.named("image size resample").without("image"), n).copy()
		y.resizeMode = "crop"
		return y, true
	case last == "resize" && name.in("numpy", "matplotlib"):
		y := x.copy()
		y.size, _ = pairOf(c.named("a new_shape").get("new_shape"))
		y.problems = append(y.problems, remarkf(n, "%s is NumPy's, which cuts or repeats the pixels and does not scale the image; here it is scaled, so expect another result", n.excerpt()))
		return y, true
	case last == "reshape" && len(c.positional) == 2:
		return x.reshaped(c.positional[1:], n), true
	case last == "shape":
		return in.imagesAttribute(x, last, n)
	case last == "cardinality":
		return x.length(), true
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
	x := in.newImages(source{}).readFrom(c.first(), c.origin)
	if name.last() != "load_img" {
		if len(c.positional)+len(c.keywords.keys) > 1 {
			return x.failed(c.origin)
		} else if name.in("matplotlib") {
			return x.noted(c.origin, "Matplotlib reads PNG files as 0 to 1; if these are PNG files, multiply rescale by 1/255")
		}
		return x
	}
	args := c.named("path grayscale color_mode target_size")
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
