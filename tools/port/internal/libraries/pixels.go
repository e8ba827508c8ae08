package libraries

import (
	"strings"

	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tools/port/internal/python"
)

// keepLabels are the functions that change only the form of labels.
const keepLabels = "to_categorical one_hot array asarray squeeze reshape expand_dims cast"

// callPixels knows the functions of NumPy, TensorFlow, Pillow and OpenCV that read or change images.
func (in *tracer) callPixels(name python.External, c python.Call) (python.Value, bool) {
	last, n := name.Last(), c.Origin
	if name.In("cv2") {
		return in.callOpenCV(last, c), true
	}
	if !IsKeras(name) && !name.In("numpy", "PIL", "matplotlib", "skimage", "imageio") {
		return nil, false
	}
	if python.Among(last, "load_img imread") || name == "PIL.Image.open" {
		return in.loaded(name, c), true
	}
	if labels, ok := c.First().(*python.List); ok && labels.Open != nil && !isPixels(labels) {
		return labels, python.Among(last, keepLabels)
	}
	switch first := c.First().(type) {
	case python.Marker:
		return first, python.Among(last, keepLabels)
	case *Tensor:
		return in.callOnTensor(name, first, c)
	}
	if last == "append" && len(c.Positional) == 2 {
		c.Positional, last = []python.Value{in.ListOf(c.Positional...)}, "concatenate"
	}
	x := in.asImages(c.First(), n)
	if x == nil {
		return nil, false
	}
	switch {
	case python.Among(last, "array asarray cast convert_to_tensor"):
		return x.converted(c.Named("x dtype").Get("dtype"), n), true
	case python.Among(last, "uint8 float32"):
		return x.converted(last, n), true
	case last == "img_to_array":
		return x.converted("float32", n), true
	case python.Among(last, "copy expand_dims squeeze stack vstack fromarray read_file"),
		last == "concatenate" && c.Named("arrays axis").Or("axis", 0) == 0:
		return x.copy(), true
	case python.Among(last, "decode_jpeg decode_png decode_image"):
		y := x.copy()
		y.Channels, _ = c.Named("contents channels").Get("channels").(int)
		return y, true
	case last == "convert_image_dtype" && x.Interpolation == "" && !x.IsScaled() && !x.real: // resizing gives floats, which it leaves as they are
		return x.arithmetic("/", 255, n).converted(c.Named("image dtype").Get("dtype"), n), true
	case python.Among(last, "mean std"):
		return statisticOf(x, last, c.Named("a axis"), n), true
	case python.Among(last, "max amax"):
		return in.imagesMethod(x, "max", python.Call{Positional: c.Positional[min(1, len(c.Positional)):], Keywords: c.Keywords, Origin: n}), true
	case last == "transpose" && len(c.Positional) == 2:
		return x.transposed(c.Positional[1:], n), true
	case name == "skimage.transform.resize" && len(c.Named("image output_shape").Without("mode", "anti_aliasing").Keys) == 2:
		return x.resizedBySkimage(c.Named("image output_shape").Get("output_shape"), n), true
	case name == "PIL.ImageOps.fit":
		y := x.resizedByPillow(c.Named("image size resample").Without("image"), n).copy()
		y.ResizeMode = "crop"
		return y, true
	case last == "resize" && name.In("numpy", "matplotlib"):
		y := x.copy()
		y.Size, _ = PairOf(c.Named("a new_shape").Get("new_shape"))
		y.Problems = append(y.Problems, python.Remarkf(n, "%s is NumPy's, which cuts or repeats the pixels and does not scale the image; here it is scaled, so expect another result", n.Excerpt()))
		return y, true
	case last == "reshape" && len(c.Positional) == 2:
		return x.reshaped(c.Positional[1:], n), true
	case last == "shape":
		return in.imagesAttribute(x, last, n)
	case last == "cardinality":
		return x.length(), true
	case name == "tensorflow.image.resize" && c.Count() == 2:
		size, _ := PairOf(c.Named("images size").Get("size"))
		return x.resized(size, "tf_bilinear", n), true
	case last == "preprocess_input" && !x.IsScaled() && modeOf(name) != "" && c.Count() == 1:
		y := x.copy()
		y.Mode = modeOf(name)
		return y, true
	}
	return x.failed(n), true
}

// modeOf returns the mode of an application's preprocess_input, or "".
func modeOf(name python.External) string {
	module := python.External(strings.TrimSuffix(string(name), ".preprocess_input")).Last()
	switch {
	case python.Among(module, "resnet imagenet_utils"): // Keras' modules that no base is named after
		return "caffe"
	case python.Among(module, "mobilenet inception_v3 inception_resnet_v2 resnet_v2 nasnet"):
		return "tf"
	case module == "densenet":
		return "torch"
	case applications.PreprocessModes()[module] != module:
		return applications.PreprocessModes()[module]
	}
	return ""
}

func (in *tracer) loaded(name python.External, c python.Call) *Images {
	x := in.newImages(source{}).readFrom(c.First(), c.Origin)
	if name.Last() != "load_img" {
		if c.Count() > 1 {
			return x.failed(c.Origin)
		} else if name.In("matplotlib") {
			return x.noted(c.Origin, "Matplotlib reads PNG files as 0 to 1; if these are PNG files, multiply rescale by 1/255")
		}
		return x
	}
	args := c.Named("path grayscale color_mode target_size")
	x.Channels = 3
	if args.Get("color_mode") == "grayscale" || python.IsOn(args.Get("grayscale")) {
		x.Channels = 1
	}
	if len(args.Without("path", "color_mode", "grayscale", "target_size", "interpolation").Keys) > 0 {
		return x.failed(c.Origin)
	} else if args.Get("target_size") == nil {
		return x
	}
	size, _ := PairOf(args.Get("target_size"))
	interpolation, _ := args.Or("interpolation", "nearest").(string)
	return x.resized(size, interpolation, c.Origin)
}
