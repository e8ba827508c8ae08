package libraries

import (
	"cmp"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// source is where images come from. With neither a path nor a public name, only running would tell.
type source struct {
	Path, Public string
	Test         bool // the public set's test images
	Origin       *python.Node
}

// Images is an image, an array or a stream of them, as the steps that made it.
type Images struct {
	Source  source
	Keys    *python.Dict // further keys of the data section
	Share   float64      // of the source
	total   int          // images in the source, if known
	Classes int
	born    int
	fold
	real     bool         // it was converted to floating point
	single   bool         // one image of the set, as a loop or a preprocessing function sees it
	Reader   *python.Node // the script's own call that reads each file
	patterns []string     // of the files that it reads

	Size          [2]int
	Channels      int
	Dimensions    []python.Value // of one image as an array, where a reshape stated them
	Interpolation string
	ResizeMode    string
	Order         string // of the channels: "" for RGB, BGR or YCrCb
	Filters       []*python.Dict
	Planes        [3]*python.Dict // filters that so far ran on one channel
	Mode          string          // preprocess_input's
	Scale, Offset float64
	Normalizing   *python.Dict
	Augment       *python.Dict
	Layers        []*Object // mapped over a tf.data.Dataset

	Batch    python.Value // nil for an array
	Ordered  bool
	Problems []python.Remark
	Notes    []python.Remark
}

func (in *tracer) newImages(from source) *Images {
	return &Images{Source: from, Share: 1, Scale: 1, born: in.Steps, Keys: &python.Dict{}, Normalizing: &python.Dict{}, Augment: &python.Dict{}}
}

func (x *Images) copy() *Images {
	c := *x
	c.Filters, c.Layers, c.Problems, c.Notes = slices.Clip(c.Filters), slices.Clip(c.Layers), slices.Clip(c.Problems), slices.Clip(c.Notes)
	return &c
}

func (x *Images) noted(n *python.Node, text string) *Images {
	c := x.copy()
	if len(c.Notes) < maxRemarks {
		c.Notes = append(c.Notes, python.Remark{About: n, Text: text})
	}
	return c
}

func (x *Images) part(share float64) *Images {
	c := x.copy()
	c.Share *= share
	return c
}

func (x *Images) IsScaled() bool {
	return x.Scale != 1 || x.Offset != 0 || x.Mode != "" || len(x.Normalizing.Keys) > 0
}

func (x *Images) length() python.Value {
	if x.total > 0 && x.Batch == nil {
		return int(float64(x.total)*x.Share + 0.5)
	}
	return Count{Factor: 1, Batches: x.Batch != nil, Of: x}
}

// Recipe is equal for images that are prepared alike.
func (x *Images) Recipe() string {
	text := FlowText(x.Scale) + FlowText(x.Offset) + x.Mode + x.Order + FlowText(x.Normalizing) + FlowText(x.Size[0]) + FlowText(x.Size[1])
	return text + FlowText(&python.List{Items: python.AsValues(x.Filters)}) + FlowText(len(x.Problems))
}

func (x *Images) arithmetic(operator string, operand python.Value, n *python.Node) *Images {
	y, known := python.Number(operand)
	c := x.copy()
	switch measure, measured := operand.(statistic); {
	case measured:
		return x.standardized(operator, measure, n)
	case !known || len(x.Normalizing.Keys) > 0 || len(x.Layers) > 0:
		return x.failed(n)
	case operator == "*" && y > 0:
		c.Scale, c.Offset = x.Scale*y, x.Offset*y
	case operator == "/" && y > 0:
		c.Scale, c.Offset = x.Scale/y, x.Offset/y
	case operator == "+":
		c.Offset += y
	case operator == "-":
		c.Offset -= y
	default:
		return x.failed(n)
	}
	return c
}

func (in *tracer) imagesAttribute(x *Images, name string, n *python.Node) (python.Value, bool) {
	switch {
	case name == "shape" && x.shape() != nil:
		return in.ListOf(append([]python.Value{x.length()}, x.shape()...)...), true
	case name == "shape":
		return in.ListOf(x.length(), ownHeight, ownWidth, python.Unknown{Origin: n}), true
	case name == "image_shape" && x.shape() != nil:
		return in.ListOf(x.shape()...), true
	case python.Among(name, "samples n"):
		return Count{Factor: 1, Of: x}, true
	case python.Among(name, "class_names num_classes"):
		return in.classesOf(x, name == "num_classes", n), true
	case python.Among(name, "filenames classes labels"):
		return python.Marker(name), true
	case name == "batch_size":
		return x.Batch, true
	}
	return nil, false
}

func (in *tracer) imagesMethod(x *Images, name string, c python.Call) python.Value {
	switch y := x.copy(); name {
	case "astype":
		return x.converted(c.First(), c.Origin)
	case "copy", "cache", "prefetch", "numpy", "squeeze":
		return y
	case "repeat":
		if c.Count() == 0 {
			return y
		}
	case "mean", "std":
		return statisticOf(x, name, c.Named("axis"), c.Origin)
	case "thumbnail", "paste": // in place
		*x = *x.failed(c.Origin)
		return nil
	case "transpose":
		return x.transposed(c.Positional, c.Origin)
	case "reshape":
		return x.reshaped(c.Positional, c.Origin)
	case "flatten", "ravel":
		if x.single {
			return x.reshaped([]python.Value{-1, -1}, c.Origin)
		}
	case "max":
		if x.Source.Public != "" && x.Share > 0 && x.Mode == "" && c.Count() == 0 {
			return 255*x.Scale + x.Offset
		}
	case "resize":
		return x.resizedByPillow(c.Named("size resample"), c.Origin)
	case "convert":
		if channels, ok := map[python.Value]int{"RGB": 3, "L": 1}[c.First()]; ok {
			y.Channels = channels
			return y
		}
	case "shuffle":
		y.Ordered = false
		return y
	case "batch":
		if x.Batch == nil {
			y.Batch = c.First()
			return y
		}
	case "cardinality":
		return x.length()
	case "take":
		return x.stretch(python.Span{nil, c.First()}, c.Origin)
	case "skip":
		return x.stretch(python.Span{c.First()}, c.Origin)
	case "map":
		y.single = x.Batch == nil
		result := in.Call(c.First(), python.CallWith(c.Origin, y, python.Marker("mapped")))
		if items, _ := python.ItemsOf(result); len(items) == 2 && (items[1] == python.Marker("mapped") || x.Reader != nil) && isPixels(items[0]) {
			mapped := in.asImages(items[0], c.Origin).copy()
			mapped.single = false
			return mapped
		}
	}
	return x.failed(c.Origin)
}

// converted changes the type of the pixels, which is harmless unless it cuts scaled ones to whole numbers.
func (x *Images) converted(dtype python.Value, n *python.Node) *Images {
	name, _ := dtype.(string)
	if path, ok := dtype.(python.External); ok {
		name = path.Last()
	}
	if x.IsScaled() && dtype != nil && !python.Among(name, "float float16 float32 float64") {
		return x.failed(n)
	}
	c := x.copy()
	c.real = strings.HasPrefix(name, "float") || x.real && dtype == nil
	return c
}

// stretch is a Dataset's take and skip.
func (x *Images) stretch(bounds python.Span, n *python.Node) *Images {
	if share, known := shareOf(bounds, x.length()); known {
		return x.part(share)
	}
	return x.narrowed(n)
}

// classesOf returns a stream's classes, or their number.
func (in *tracer) classesOf(x *Images, counted bool, n *python.Node) python.Value {
	var classes python.Value = &python.List{Items: []python.Value{entry{text: "*", folder: cmp.Or(in.around.Data, x.Source.Path), share: 1, origin: n}}, Open: n}
	if counted {
		return in.Call(python.External("builtins.len"), python.CallWith(n, x.Keys.Or("classes", classes)))
	}
	return x.Keys.Or("classes", classes)
}

func (x *Images) failed(n *python.Node) *Images {
	return x.withProblem(n, "%s changes the images in a way that has no key; state it under preprocess or data")
}

// withProblem adds a problem whose format quotes the code.
func (x *Images) withProblem(n *python.Node, format string) *Images {
	c := x.copy()
	if len(c.Problems) < maxRemarks {
		c.Problems = append(c.Problems, python.Remarkf(n, format, n.Excerpt()))
	}
	return c
}
