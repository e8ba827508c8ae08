package libraries

import "github.com/staghorn-ml/staghorn/tools/port/internal/python"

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
