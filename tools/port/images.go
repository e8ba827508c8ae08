package port

import (
	"cmp"
	"slices"
	"strings"
)

// source is where images come from. With neither a path nor a public name, only running would tell.
type source struct {
	path, public string
	test         bool // the public set's test images
	origin       *node
}

// images is an image, an array or a stream of them, as the steps that made it.
type images struct {
	source  source
	keys    *dict   // further keys of the data section
	share   float64 // of the source
	total   int     // images in the source, if known
	classes int
	born    int
	fold
	real     bool     // it was converted to floating point
	single   bool     // one image of the set, as a loop or a preprocessing function sees it
	reader   *node    // the script's own call that reads each file
	patterns []string // of the files that it reads

	size          [2]int
	channels      int
	dimensions    []value // of one image as an array, where a reshape stated them
	interpolation string
	resizeMode    string
	order         string // of the channels: "" for RGB, BGR or YCrCb
	filters       []*dict
	planes        [3]*dict // filters that so far ran on one channel
	mode          string   // preprocess_input's
	scale, offset float64
	normalizing   *dict
	augment       *dict
	layers        []*object // mapped over a tf.data.Dataset

	batch    value // nil for an array
	ordered  bool
	problems []remark
	notes    []remark
}

func (in *interpreter) newImages(from source) *images {
	return &images{source: from, share: 1, scale: 1, born: in.steps, keys: &dict{}, normalizing: &dict{}, augment: &dict{}}
}

func (x *images) copy() *images {
	c := *x
	c.filters, c.layers, c.problems, c.notes = slices.Clip(c.filters), slices.Clip(c.layers), slices.Clip(c.problems), slices.Clip(c.notes)
	return &c
}

func (x *images) failed(n *node) *images {
	c := x.copy()
	if len(c.problems) < maxRemarks {
		c.problems = append(c.problems, remarkf(n, "%s changes the images in a way that has no key; state it under preprocess or data", n.excerpt()))
	}
	return c
}

func (x *images) noted(n *node, text string) *images {
	c := x.copy()
	if len(c.notes) < maxRemarks {
		c.notes = append(c.notes, remark{n, text})
	}
	return c
}

func (x *images) part(share float64) *images {
	c := x.copy()
	c.share *= share
	return c
}

func (x *images) isScaled() bool {
	return x.scale != 1 || x.offset != 0 || x.mode != "" || len(x.normalizing.keys) > 0
}

func (x *images) length() value {
	if x.total > 0 && x.batch == nil {
		return int(float64(x.total)*x.share + 0.5)
	}
	return count{factor: 1, batches: x.batch != nil, of: x}
}

// recipe is equal for images that are prepared alike.
func (x *images) recipe() string {
	text := flowText(x.scale) + flowText(x.offset) + x.mode + x.order + flowText(x.normalizing) + flowText(x.size[0]) + flowText(x.size[1])
	for _, filter := range x.filters {
		text += flowText(filter)
	}
	return text + flowText(len(x.problems))
}

func (x *images) arithmetic(operator string, operand value, n *node) *images {
	y, known := number(operand)
	c := x.copy()
	switch measure, measured := operand.(statistic); {
	case measured:
		return x.standardized(operator, measure, n)
	case !known || len(x.normalizing.keys) > 0 || len(x.layers) > 0:
		return x.failed(n)
	case operator == "*" && y > 0:
		c.scale, c.offset = x.scale*y, x.offset*y
	case operator == "/" && y > 0:
		c.scale, c.offset = x.scale/y, x.offset/y
	case operator == "+":
		c.offset += y
	case operator == "-":
		c.offset -= y
	default:
		return x.failed(n)
	}
	return c
}

func (in *interpreter) imagesAttribute(x *images, name string, n *node) (value, bool) {
	switch {
	case name == "shape" && x.shape() != nil:
		return in.listOf(append([]value{x.length()}, x.shape()...)...), true
	case name == "shape":
		return in.listOf(x.length(), ownHeight, ownWidth, unknown{n}), true
	case name == "image_shape" && x.shape() != nil:
		return in.listOf(x.shape()...), true
	case among(name, "samples n"):
		return count{factor: 1, of: x}, true
	case among(name, "class_names num_classes"):
		return in.classesOf(x, name == "num_classes", n), true
	case among(name, "filenames classes labels"):
		return marker(name), true
	case name == "batch_size":
		return x.batch, true
	}
	return nil, false
}

func (in *interpreter) imagesMethod(x *images, name string, c call) value {
	switch name {
	case "astype":
		return x.converted(c.first(), c.origin)
	case "copy", "cache", "prefetch", "numpy", "squeeze":
		return x.copy()
	case "repeat":
		if len(c.positional)+len(c.keywords.keys) == 0 {
			return x.copy()
		}
	case "mean", "std":
		return statisticOf(x, name, c.named("axis"), c.origin)
	case "thumbnail", "paste": // in place
		*x = *x.failed(c.origin)
		return nil
	case "transpose":
		return x.transposed(c.positional, c.origin)
	case "reshape":
		return x.reshaped(c.positional, c.origin)
	case "flatten", "ravel":
		if x.single {
			return x.reshaped([]value{-1, -1}, c.origin)
		}
	case "max":
		if x.source.public != "" && x.share > 0 && x.mode == "" && len(c.positional)+len(c.keywords.keys) == 0 {
			return 255*x.scale + x.offset
		}
	case "resize":
		return x.resizedByPillow(c.named("size resample"), c.origin)
	case "convert":
		if channels, ok := map[value]int{"RGB": 3, "L": 1}[c.first()]; ok {
			y := x.copy()
			y.channels = channels
			return y
		}
	case "shuffle":
		y := x.copy()
		y.ordered = false
		return y
	case "batch":
		if y := x.copy(); x.batch == nil {
			y.batch = c.first()
			return y
		}
	case "cardinality":
		return x.length()
	case "take":
		return x.stretch(span{nil, c.first()}, c.origin)
	case "skip":
		return x.stretch(span{c.first()}, c.origin)
	case "map":
		each := x.copy()
		each.single = x.batch == nil
		result := in.call(c.first(), call{[]value{each, marker("mapped")}, &dict{}, c.origin})
		if items, _ := itemsOf(result); len(items) == 2 && (items[1] == marker("mapped") || x.reader != nil) && isPixels(items[0]) {
			mapped := in.asImages(items[0], c.origin).copy()
			mapped.single = false
			return mapped
		}
	}
	return x.failed(c.origin)
}

// converted changes the type of the pixels, which is harmless unless it cuts scaled ones to whole numbers.
func (x *images) converted(dtype value, n *node) *images {
	name, _ := dtype.(string)
	if path, ok := dtype.(external); ok {
		name = path.last()
	}
	if x.isScaled() && dtype != nil && !among(name, "float float16 float32 float64") {
		return x.failed(n)
	}
	c := x.copy()
	c.real = strings.HasPrefix(name, "float") || x.real && dtype == nil
	return c
}

// stretch is a Dataset's take and skip.
func (x *images) stretch(bounds span, n *node) *images {
	if share, known := bounds.share(x.length()); known {
		return x.part(share)
	}
	return x.narrowed(n)
}

// classesOf returns a stream's classes, or their number.
func (in *interpreter) classesOf(x *images, counted bool, n *node) value {
	var classes value = &list{items: []value{entry{text: "*", folder: cmp.Or(in.data, x.source.path), share: 1, origin: n}}, open: n}
	if counted {
		return in.length(x.keys.or("classes", classes), n)
	}
	return x.keys.or("classes", classes)
}
