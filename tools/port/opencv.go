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
	if x.isScaled() || len(x.filters) >= maxRemarks || x.planes != [3]*dict{} {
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

func (in *interpreter) callOpenCV(name string, c call) value {
	n := c.origin
	switch name {
	case "imread":
		x := in.newImages(source{}).readFrom(c.first(), n)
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
		filter, _ := args.or("interpolation", external("INTER_LINEAR")).(external)
		return x.resizedNear([2]int{size[1], size[0]}, filter.last(), n)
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
