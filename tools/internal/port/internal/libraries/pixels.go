package libraries

import (
	"strings"

	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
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
	switch y := x.copy(); {
	case python.Among(last, "array asarray cast convert_to_tensor"):
		return x.converted(c.Named("x dtype").Get("dtype"), n), true
	case python.Among(last, "uint8 float32"):
		return x.converted(last, n), true
	case last == "img_to_array":
		return x.converted("float32", n), true
	case python.Among(last, "copy expand_dims squeeze stack vstack fromarray read_file"),
		last == "concatenate" && c.Named("arrays axis").Or("axis", 0) == 0:
		return y, true
	case python.Among(last, "decode_jpeg decode_png decode_image"):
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
		y = x.resizedByPillow(c.Named("image size resample").Without("image"), n).copy()
		y.ResizeMode = "crop"
		return y, true
	case last == "resize" && name.In("numpy", "matplotlib"):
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
	case last == "preprocess_input" && modeOf(name) == "none":
		return x, true
	case last == "preprocess_input" && !x.IsScaled() && modeOf(name) != "" && c.Count() == 1:
		y.Mode = modeOf(name)
		return y, true
	}
	return x.failed(n), true
}

// modeOf returns the mode of an application's preprocess_input, or "".
func modeOf(name python.External) string {
	module := python.External(strings.TrimSuffix(string(name), ".preprocess_input")).Last()
	if mode := applications.PreprocessModes()[module]; mode != "" && mode != module {
		return mode
	}
	return map[string]string{"imagenet_utils": "caffe", "nasnet": "tf"}[module] // the modules that no base is named after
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

func (x *Images) resized(size [2]int, interpolation string, n *python.Node) *Images {
	if size == x.Size && size[0] > 0 {
		return x
	}
	if size[0] <= 0 || size[1] <= 0 || interpolation == "" || x.Interpolation != "" || len(x.Filters) > 0 {
		return x.failed(n)
	}
	c := x.copy()
	c.Size, c.Interpolation, c.Dimensions = size, interpolation, nil
	return c
}

// resizeFilters maps the resizing filters of OpenCV and Pillow to Staghorn's, and says which are the same.
var resizeFilters = map[string]struct {
	name string
	same bool
}{
	"INTER_LINEAR": {"tf_bilinear", true}, "INTER_NEAREST": {"nearest", false}, "INTER_AREA": {"bilinear", false},
	"INTER_CUBIC": {"bicubic", false}, "INTER_LANCZOS4": {"lanczos", false},
	"NEAREST": {"nearest", true}, "BILINEAR": {"bilinear", true}, "BICUBIC": {"bicubic", true},
	"LANCZOS": {"lanczos", false}, "ANTIALIAS": {"lanczos", false}, "scikit-image": {"bilinear", false},
}

// resizedNear resizes with the nearest of Staghorn's filters, and says so if it is not the same.
func (x *Images) resizedNear(size [2]int, filter string, n *python.Node) *Images {
	near, known := resizeFilters[filter]
	if known && !near.same {
		x = x.noted(n, "the images are resized with "+near.name+", the nearest here to "+filter)
	}
	return x.resized(size, near.name, n)
}

func (x *Images) resizedByPillow(args *python.Dict, n *python.Node) *Images {
	size, _ := PairOf(args.Get("size"))
	filter, _ := args.Or("resample", python.External("BICUBIC")).(python.External)
	if len(args.Without("size", "resample").Keys) > 0 {
		return x.failed(n)
	}
	return x.resizedNear([2]int{size[1], size[0]}, filter.Last(), n)
}

// resizedBySkimage also scales whole levels to the range from 0 to 1.
func (x *Images) resizedBySkimage(shape python.Value, n *python.Node) *Images {
	size, _ := PairOf(shape)
	y := x.resizedNear(size, "scikit-image", n).copy()
	if dimensions, _ := python.ItemsOf(shape); len(dimensions) == 3 {
		y.Channels, _ = dimensions[2].(int)
	}
	if x.IsScaled() || x.real {
		return y
	}
	return y.arithmetic("/", 255, n).noted(n, "scikit-image's resize divides by 255, which is part of rescale")
}
