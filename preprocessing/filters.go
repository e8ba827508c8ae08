package preprocessing

import (
	"sync"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// filter changes resized pixels in place, exactly as its namesake in OpenCV would.
type filter interface{ apply(p *Pixels) }

var filterTypes = schema.Registry[filter]{
	Kind: "filter",
	Types: map[string]func() filter{
		"clahe":              func() filter { return &clahe{ClipLimit: 40, TileGridSize: [2]int{8, 8}} },
		"equalize_histogram": func() filter { return &equalizeHistogram{} },
		"gaussian_blur":      func() filter { return &gaussianBlur{} },
		"median_blur":        func() filter { return &medianBlur{} },
	},
	Aliases: map[string]string{"equalize_hist": "equalize_histogram", "histogram_equalization": "equalize_histogram"},
}

func buildFilters(specs []config.Spec) ([]filter, error) {
	filters := make([]filter, len(specs))
	for i, spec := range specs {
		var err error
		if filters[i], _, err = filterTypes.Build(spec); err != nil {
			return nil, err
		}
	}
	return filters, nil
}

// FilterArguments returns the filters under their own names, with every argument stated.
func (r *Recipe) FilterArguments() ([]config.Spec, error) {
	specs := make([]config.Spec, len(r.Filters))
	for i, stated := range r.Filters {
		f, name, err := filterTypes.Build(stated)
		if err == nil {
			specs[i], err = filterTypes.SpecOf(name, f)
		}
		if err != nil {
			return nil, err
		}
	}
	return specs, nil
}

var scratchPixels = sync.Pool{New: func() any { return new(Pixels) }}

// borrowPixels returns pixels of unspecified values, to be put back in scratchPixels.
func borrowPixels(height, width, channels int) *Pixels {
	p := scratchPixels.Get().(*Pixels)
	p.reshape(height, width, channels)
	return p
}

// border is how many pixels an image is extended by on each side, and which pixel of a side of some
// size stands for one at an index outside it.
type border struct {
	left, top, right, bottom int
	source                   func(index, size int) int
}

// mirrored is OpenCV's BORDER_REFLECT_101: the edge pixel is not repeated.
func mirrored(index, size int) int {
	if size == 1 {
		return 0
	}
	period := 2 * (size - 1)
	index = max(index, -index) % period
	return min(index, period-index)
}

func replicated(index, size int) int { return min(max(index, 0), size-1) }

// around returns a copy of p with the border, from [borrowPixels].
func (b border) around(p *Pixels) *Pixels {
	extended := borrowPixels(b.top+p.Height+b.bottom, b.left+p.Width+b.right, p.Channels)
	offsets := make([]int, 0, b.left+b.right)
	for x := range b.left {
		offsets = append(offsets, b.source(x-b.left, p.Width)*p.Channels)
	}
	for x := range b.right {
		offsets = append(offsets, b.source(p.Width+x, p.Width)*p.Channels)
	}
	for y := range extended.Height {
		from, to := b.source(y-b.top, p.Height), extended.row(y)
		pickPixels(to, p, from*p.stride(), offsets[:b.left])
		copy(to[b.left*p.Channels:], p.row(from))
		pickPixels(to[(b.left+p.Width)*p.Channels:], p, from*p.stride(), offsets[b.left:])
	}
	return extended
}
