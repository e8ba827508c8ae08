package port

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
func (x *images) resizedNear(size [2]int, filter string, n *node) *images {
	near, known := resizeFilters[filter]
	if known && !near.same {
		x = x.noted(n, "the images are resized with "+near.name+", the nearest here to "+filter)
	}
	return x.resized(size, near.name, n)
}

func (x *images) resizedByPillow(args *dict, n *node) *images {
	size, _ := pairOf(args.get("size"))
	filter, _ := args.or("resample", external("BICUBIC")).(external)
	if len(args.without("size", "resample").keys) > 0 {
		return x.failed(n)
	}
	return x.resizedNear([2]int{size[1], size[0]}, filter.last(), n)
}

// resizedBySkimage also scales whole levels to the range from 0 to 1.
func (x *images) resizedBySkimage(shape value, n *node) *images {
	size, _ := pairOf(shape)
	y := x.resizedNear(size, "scikit-image", n).copy()
	if dimensions, _ := itemsOf(shape); len(dimensions) == 3 {
		y.channels, _ = dimensions[2].(int)
	}
	if x.isScaled() || x.real {
		return y
	}
	return y.arithmetic("/", 255, n).noted(n, "scikit-image's resize divides by 255, which is part of rescale")
}
