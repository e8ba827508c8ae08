package libraries

import (
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// channel is one plane of an image, perhaps after one filter.
type channel struct {
	of     *Images
	index  int
	filter *python.Dict
}

// planeOf reads the index [:, :, i].
func planeOf(index python.Value) (int, bool) {
	items, _ := python.ItemsOf(index)
	if len(items) < 2 || slices.ContainsFunc(items[:len(items)-1], func(v python.Value) bool { return v != python.Span{} }) {
		return 0, false
	}
	return python.Position(items[len(items)-1], 3)
}

func (x *Images) setItem(index, v python.Value, n *python.Node) {
	plane, isPlane := planeOf(index)
	if c, ok := v.(*channel); ok && isPlane && c.index == plane && c.of.Recipe() == x.Recipe() && x.Planes[plane] == nil {
		*x = *x.withPlane(c, n)
	} else {
		*x = *x.failed(n)
	}
}

// withPlane puts a channel back, and records its filter once that has run on the luma or on all three.
func (x *Images) withPlane(c *channel, n *python.Node) *Images {
	y := x.copy()
	y.Planes[c.index] = c.filter
	mode := ""
	if first := FlowText(y.Planes[0]); y.Planes[0] == nil {
		return y
	} else if y.Order == "YCrCb" && c.index == 0 {
		mode = "luma"
	} else if y.Order != "YCrCb" && first == FlowText(y.Planes[1]) && first == FlowText(y.Planes[2]) {
		mode = "per_channel"
	} else {
		return y
	}
	name := y.Planes[0].Keys[0]
	args := y.Planes[0].Get(name).(*python.Dict).Without()
	args.Set("mode", mode)
	if y.Planes[0] = nil; mode == "per_channel" {
		y.Planes = [3]*python.Dict{}
	}
	return y.filtered(python.DictOf(name, args), n)
}

func (x *Images) filtered(filter *python.Dict, n *python.Node) *Images {
	if x.IsScaled() || len(x.Filters) >= maxRemarks || x.Planes != [3]*python.Dict{} {
		return x.failed(n)
	}
	y := x.copy()
	y.Filters = append(y.Filters, filter)
	return y
}

// equalized runs a filter that OpenCV offers for one channel only.
func equalized(v python.Value, filter *python.Dict, n *python.Node) python.Value {
	if c, ok := v.(*channel); ok && c.filter == nil {
		return &channel{c.of, c.index, filter}
	} else if x, ok := v.(*Images); ok && x.Channels == 1 {
		return x.filtered(filter, n)
	}
	return python.Unknown{Origin: n}
}

func (x *Images) recoloured(code python.Value, n *python.Node) *Images {
	name, _ := code.(python.External)
	from, to, _ := strings.Cut(strings.NewReplacer("COLOR_", "", "YCR_CB", "YCrCb", "RGB", "").Replace(name.Last()), "2")
	y := x.copy()
	switch {
	case name == "":
		return x.failed(n)
	case from+to == "BGR" && x.Order != "YCrCb": // either way, a swap
		y.Order = map[string]string{"": "BGR"}[x.Order]
	case from == x.Order && to == "GRAY" && len(x.Filters) == 0:
		y.Order, y.Channels = "", 1
	case from == x.Order && (to == "" || python.Among(to, "BGR YCrCb")):
		y.Order = to
	default:
		return x.failed(n)
	}
	return y
}

func (in *tracer) callOpenCV(name string, c python.Call) python.Value {
	n := c.Origin
	switch name {
	case "imread":
		x := in.newImages(source{}).readFrom(c.First(), n)
		switch c.Named("filename flags").Get("flags") {
		case nil, 1, python.External("cv2.IMREAD_COLOR"):
			x.Channels, x.Order = 3, "BGR"
		case 0, python.External("cv2.IMREAD_GRAYSCALE"):
			x.Channels = 1
		default:
			return x.failed(n)
		}
		return x
	case "createCLAHE":
		args := c.Named("clipLimit tileGridSize")
		return &Object{Class: "CLAHE", Origin: n, Args: python.DictOf("clip_limit", args.Or("clipLimit", 40), "tile_grid_size", args.Or("tileGridSize", in.ListOf(8, 8)))}
	case "equalizeHist":
		return equalized(c.First(), python.DictOf("equalize_histogram", &python.Dict{}), n)
	case "merge":
		return merged(c.First(), n)
	}
	x, ok := c.First().(*Images)
	if !ok {
		return python.Unknown{Origin: python.OriginOf(c.First(), n)}
	}
	switch name {
	case "split":
		return in.ListOf(&channel{of: x.copy()}, &channel{of: x.copy(), index: 1}, &channel{of: x.copy(), index: 2})
	case "cvtColor":
		return x.recoloured(c.Named("src code").Get("code"), n)
	case "resize":
		args := c.Named("src dsize dst")
		size, _ := PairOf(args.Get("dsize"))
		filter, _ := args.Or("interpolation", python.External("INTER_LINEAR")).(python.External)
		return x.resizedNear([2]int{size[1], size[0]}, filter.Last(), n)
	case "GaussianBlur":
		if args := c.Named("src ksize sigmaX"); len(args.Keys) == 3 && x.Order != "YCrCb" {
			return x.filtered(python.DictOf("gaussian_blur", python.DictOf("kernel_size", args.Get("ksize"), "sigma", args.Get("sigmaX"))), n)
		}
	case "medianBlur":
		if x.Order != "YCrCb" {
			return x.filtered(python.DictOf("median_blur", python.DictOf("kernel_size", c.Named("src ksize").Get("ksize"))), n)
		}
	}
	return x.failed(n)
}

func merged(planes python.Value, n *python.Node) python.Value {
	items, _ := python.ItemsOf(planes)
	var x, before *Images
	for i, item := range items {
		c, ok := item.(*channel)
		if ok && i == 0 {
			x, before = c.of, c.of
		}
		if !ok || len(items) != 3 || c.index != i || c.of.Recipe() != before.Recipe() {
			return python.Unknown{Origin: n}
		}
		x = x.withPlane(c, n)
	}
	if x == nil {
		return python.Unknown{Origin: n}
	}
	return x
}
