package port

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// one returns each image of an array in turn.
func (x *images) one() *images {
	c := x.copy()
	c.single = true
	return c
}

func isFilledByHand(v value) bool { x, ok := v.(*images); return ok && x.reader != nil }

func isPixels(v value) bool {
	if l, ok := v.(*list); ok && len(l.items) > 0 {
		v = l.items[0]
	}
	_, ok := v.(*images)
	return ok
}

// readFrom says which files the script's own code reads the images from.
func (x *images) readFrom(file value, n *node) *images {
	c := x.copy()
	c.source, c.reader, c.single = source{origin: n}, n, true
	e, listed := file.(entry)
	if !listed {
		return c
	}
	c.patterns = []string{path.Clean(e.text)}
	return c.part(e.share).narrowed(e.narrowed)
}

// asImages returns an array of images. It reads a list that a loop filled with them as one, and is nil for other values.
func (in *interpreter) asImages(v value, n *node) *images {
	l, isList := v.(*list)
	if !isList || !isPixels(l) {
		x, _ := v.(*images)
		return x
	}
	first := l.items[0].(*images)
	x := first.copy()
	x.single, x.patterns = false, nil
	if len(l.items) > maxItems || !in.spend(n, 4*len(l.items)) {
		return x.failed(n)
	}
	for i, item := range l.items {
		other, ok := item.(*images)
		if ok && len(other.problems) > 0 {
			x.problems = other.problems
		} else if !ok || other.recipe() != first.recipe() || other.share != first.share || len(x.patterns) > maxItems ||
			i > 0 && (other.reader == nil || len(other.patterns) == 0 && other.source != first.source) {
			return x.failed(cmp.Or(l.open, n))
		}
		if len(other.patterns) > 0 && slices.Contains(x.patterns, other.patterns[0]) && !strings.Contains(other.patterns[0], unrooted) && len(x.problems) == 0 {
			x.problems = []remark{remarkf(other.reader, "these images are taken more than once, and here each counts once; fit.class_weight can stand for that")}
		}
		x.patterns = append(x.patterns, other.patterns...)
	}
	if len(x.patterns) == 0 || !in.spend(n, len(x.patterns)) {
		return x
	}
	x.source = source{origin: x.reader}
	if root, folders := layout(x.patterns); root != "" {
		x.source = source{path: root}
		x.setClasses(folders)
	}
	return x
}

func (x *images) setClasses(folders []string) {
	names := &list{}
	for _, folder := range folders {
		if !slices.Contains(names.items, value(folder)) {
			names.items = append(names.items, folder)
		}
	}
	if len(folders) > 0 {
		x.keys, x.classes = dictOf("classes", names), len(names.items)
	}
}

// withLabels checks that the labels of images that the script read itself are their folders, and orders the classes by them.
func (x *images) withLabels(v value, n *node) *images {
	_, folders := layout(x.patterns)
	labels, ok := v.(*list)
	if !ok || len(labels.items) != len(folders) || !all(labels.items, isScalar) {
		return x.noted(x.reader, "each image's class is its folder; how the script labels the images that it reads here was not followed")
	}
	x = x.copy()
	labelOf, folderOf := map[string]value{}, map[value]string{}
	for i, folder := range folders {
		label := labels.items[i]
		if other, seen := labelOf[folder]; seen && other != label || cmp.Or(folderOf[label], folder) != folder {
			x.problems = append(x.problems, remarkf(cmp.Or(labels.open, n), "the labels are not one for each folder; regroup the folders, or list the labels in a CSV file"))
			return x
		}
		labelOf[folder], folderOf[label] = label, folder
	}
	slices.SortStableFunc(folders, func(a, b string) int {
		p, _ := number(labelOf[a])
		q, _ := number(labelOf[b])
		return cmp.Or(cmp.Compare(p, q), strings.Compare(a, b))
	})
	x.setClasses(folders)
	return x
}

// taken returns some rows of an array.
func (x *images) taken(r rows) *images {
	c := x.part(r.share)
	c.fold, c.single = cmp.Or(r.fold, x.fold), x.single || r.one
	return c
}

// narrowed records that code picks some of the images by a rule of its own, unless by is nil.
func (x *images) narrowed(by *node) *images {
	if by == nil || len(x.problems) >= maxRemarks {
		return x
	}
	c := x.copy()
	c.problems = append(c.problems, remarkf(by, "%s picks some of the images; narrow data to them (classes, exclude, or a CSV file), or use all", by.excerpt()))
	return c
}

func (x *images) item(index value, n *node) value {
	if plane, ok := planeOf(index); ok {
		return &channel{of: x.copy(), index: plane}
	}
	indices, several := itemsOf(index)
	if !several {
		indices = []value{index}
	}
	whole := func(v value) bool { return v == span{} || v == nil || isNewAxis(v) }
	if all(indices, whole) {
		return x
	} else if len(indices) > 2 && indices[len(indices)-1] == (span{nil, nil, -1}) && all(indices[:len(indices)-1], whole) {
		return x.recoloured(external("COLOR_BGR2RGB"), n)
	} else if len(indices) == 0 || x.single || len(indices) > 1 && !all(indices[1:], whole) {
		return x.failed(n)
	}
	if _, isPosition := indices[0].(int); isPosition {
		return x.part(0).one()
	} else if r, known := picked(indices[0], x.length()); known {
		return x.taken(r)
	}
	return x.narrowed(n)
}

func isNewAxis(v value) bool { name, _ := v.(external); return name.last() == "newaxis" }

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
	if first, _ := pairOf(&list{items: shape}); x.single && (first == x.size || len(shape) == 1) || x.single && len(shape) == 3 && shape[0] == 1 {
		shape = append([]value{1}, shape...) // one image, without an axis for the batch
	}
	if len(shape) < 2 {
		return x.failed(n)
	}
	c.dimensions = shape[1:]
	if len(shape) == 4 && (shape[1] == ownHeight && shape[2] == ownWidth || shape[1] == 1 && x.channels == 1 && shape[2] == x.size[0] && shape[3] == x.size[1]) {
		return c
	}
	if x.size[0] == 0 && x.reader != nil { // files that all have the stated size
		c.size, _ = pairOf(&list{items: c.dimensions})
		x = c
	}
	if len(shape) == 2 && x.source.public != "" && x.share > 0 && shape[1] != -1 && shape[1] != x.size[0]*x.size[1]*x.channels {
		return x.failed(n)
	}
	size, isImage := pairOf(&list{items: c.dimensions})
	if len(c.dimensions) > 1 && (!isImage || size != x.size) {
		return x.failed(n)
	}
	return c
}

// transposed allows moving the channels in front of the rows.
func (x *images) transposed(axes []value, n *node) *images {
	if len(axes) == 1 {
		axes, _ = itemsOf(axes[0])
	}
	if order := flowText(&list{items: axes}); order != "[0, 3, 1, 2]" && order != "[2, 0, 1]" || x.channels == 0 {
		return x.failed(n)
	}
	c := x.copy()
	c.dimensions = []value{x.channels, x.size[0], x.size[1]}
	return c
}
