package port

import (
	"cmp"
	"slices"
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

	size          [2]int
	channels      int
	dimensions    []value // of one image as an array, where a reshape stated them
	interpolation string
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
	return count{1, x.batch != nil}
}

func isPixels(v value) bool { return asImages(v, nil) != nil }

// asImages reads a list that a loop filled with images as an array of them.
func asImages(v value, n *node) *images {
	l, isList := v.(*list)
	if !isList || len(l.items) == 0 {
		x, _ := v.(*images)
		return x
	}
	first, ok := l.items[0].(*images)
	if !ok {
		return nil
	}
	for _, item := range l.items[1:] {
		if other, ok := item.(*images); n != nil && (!ok || other.source != first.source || other.source.public != "" || other.recipe() != first.recipe()) {
			return first.failed(cmp.Or(l.open, n))
		}
	}
	return first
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
	switch {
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

func (x *images) item(index value, n *node) value {
	if plane, ok := planeOf(index); ok {
		return &channel{of: x.copy(), index: plane}
	}
	switch index := index.(type) {
	case int:
		return x.part(0)
	case span:
		return x.sliced(index, n)
	case *list:
		if !slices.ContainsFunc(index.items, func(v value) bool { return v != span{} && v != nil && !isNewAxis(v) }) {
			return x
		}
	}
	return x.failed(n)
}

func isNewAxis(v value) bool { name, _ := v.(external); return name.last() == "newaxis" }

func (x *images) sliced(bounds span, n *node) *images {
	if length, known := x.length().(int); known && length > 0 {
		if from, to, ok := bounds.within(length); ok {
			return x.part(float64(to-from) / float64(length))
		}
	}
	shares := [2]float64{0, 1}
	for i := range shares {
		if c, ok := bounds[i].(count); ok && c.factor > 0 && c.factor <= 1 {
			shares[i] = c.factor
		} else if bounds[i] != nil || bounds[2] != nil {
			return x.failed(n)
		}
	}
	return x.part(shares[1] - shares[0])
}

func (x *images) shape() []value {
	switch {
	case x.dimensions != nil:
		return x.dimensions
	case x.size[0] > 0 && x.channels > 0:
		return []value{x.size[0], x.size[1], x.channels}
	}
	return nil
}

// reshaped allows the shapes that keep each image's pixels in order: flat, or with one channel more or less.
func (x *images) reshaped(shape []value, n *node) *images {
	if len(shape) == 1 {
		shape, _ = itemsOf(shape[0])
	}
	c := x.copy()
	if len(shape) < 2 {
		return x.failed(n)
	}
	c.dimensions = shape[1:]
	if len(shape) == 2 && x.source.public != "" && x.share > 0 && shape[1] != -1 && shape[1] != x.size[0]*x.size[1]*x.channels {
		return x.failed(n)
	}
	size, isImage := pairOf(&list{items: c.dimensions})
	if len(c.dimensions) > 1 && (!isImage || size != x.size) {
		return x.failed(n)
	}
	return c
}

func (in *interpreter) imagesAttribute(x *images, name string, n *node) (value, bool) {
	switch {
	case name == "shape" && x.shape() != nil:
		return in.listOf(append([]value{x.length()}, x.shape()...)...), true
	case name == "shape":
		return in.listOf(x.length(), unknown{n}, unknown{n}, unknown{n}), true
	case name == "image_shape" && x.shape() != nil:
		return in.listOf(x.shape()...), true
	case among(name, "samples n"):
		return count{factor: 1}, true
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
	case "reshape":
		return x.reshaped(c.positional, c.origin)
	case "flatten", "ravel":
		return x.reshaped([]value{-1, -1}, c.origin)
	case "max":
		if x.source.public != "" && x.share > 0 && x.mode == "" && len(c.positional)+len(c.keywords.keys) == 0 {
			return 255*x.scale + x.offset
		}
	case "resize":
		size, _ := pairOf(c.first())
		if len(c.positional)+len(c.keywords.keys) == 1 {
			return x.resized([2]int{size[1], size[0]}, "bicubic", c.origin)
		}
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
		return x.sliced(span{nil, c.first()}, c.origin)
	case "skip":
		return x.sliced(span{c.first()}, c.origin)
	case "map":
		result := in.call(c.first(), call{[]value{x.copy(), marker("mapped")}, &dict{}, c.origin})
		if items, _ := itemsOf(result); len(items) == 2 && items[1] == marker("mapped") && isPixels(items[0]) {
			return items[0]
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
	return x.copy()
}

func (x *images) resized(size [2]int, interpolation string, n *node) *images {
	if size == x.size && size[0] > 0 {
		return x
	}
	if size[0] <= 0 || size[1] <= 0 || interpolation == "" || x.interpolation != "" || len(x.filters) > 0 {
		return x.failed(n)
	}
	c := x.copy()
	c.size, c.interpolation, c.dimensions = size, interpolation, nil
	return c
}
