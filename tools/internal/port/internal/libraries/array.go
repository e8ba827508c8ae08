package libraries

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// one returns each image of an array in turn.
func (x *Images) one() *Images { return x.taken(rows{share: 1, one: true}) }

func isFilledByHand(v python.Value) bool { x, ok := v.(*Images); return ok && x.Reader != nil }

func isPixels(v python.Value) bool {
	if l, ok := v.(*python.List); ok && len(l.Items) > 0 {
		v = l.Items[0]
	}
	_, ok := v.(*Images)
	return ok
}

// readFrom says which files the script's own code reads the images from.
func (x *Images) readFrom(file python.Value, n *python.Node) *Images {
	c := x.copy()
	c.Source, c.Reader, c.single = source{Origin: n}, n, true
	e, listed := file.(entry)
	if !listed {
		return c
	}
	c.patterns = []string{path.Clean(e.text)}
	return c.part(e.share).narrowed(e.narrowed)
}

// asImages returns an array of images. It reads a list that a loop filled with them as one, and is nil for other values.
func (in *tracer) asImages(v python.Value, n *python.Node) *Images {
	l, isList := v.(*python.List)
	if !isList || !isPixels(l) {
		x, _ := v.(*Images)
		return x
	}
	first := l.Items[0].(*Images)
	x := first.copy()
	x.single, x.patterns = false, nil
	if len(l.Items) > python.MaxItems || !in.Spend(n, 4*len(l.Items)) {
		return x.failed(n)
	}
	for i, item := range l.Items {
		other, ok := item.(*Images)
		if ok && len(other.Problems) > 0 {
			x.Problems = other.Problems
		} else if !ok || other.Recipe() != first.Recipe() || other.Share != first.Share || len(x.patterns) > python.MaxItems ||
			i > 0 && (other.Reader == nil || len(other.patterns) == 0 && other.Source != first.Source) {
			return x.failed(cmp.Or(l.Open, n))
		}
		if len(other.patterns) > 0 && slices.Contains(x.patterns, other.patterns[0]) && !strings.Contains(other.patterns[0], unrooted) && len(x.Problems) == 0 {
			x.Problems = []python.Remark{python.Remarkf(other.Reader, "these images are taken more than once, and here each counts once; fit.class_weight can stand for that")}
		}
		x.patterns = append(x.patterns, other.patterns...)
	}
	if len(x.patterns) == 0 || !in.Spend(n, len(x.patterns)) {
		return x
	}
	x.Source = source{Origin: x.Reader}
	if root, folders := layout(x.patterns); root != "" {
		x.Source = source{Path: root}
		x.setClasses(folders)
	}
	return x
}

func (x *Images) setClasses(folders []string) {
	names := &python.Dict{} // each once
	for _, folder := range folders {
		names.Set(folder, nil)
	}
	if len(folders) > 0 {
		x.Keys, x.Classes = python.DictOf("classes", &python.List{Items: names.Keys}), len(names.Keys)
	}
}

// withLabels checks that the labels of images that the script read itself are their folders, and orders the classes by them.
func (x *Images) withLabels(v python.Value, n *python.Node) *Images {
	_, folders := layout(x.patterns)
	labels, ok := v.(*python.List)
	if !ok || len(labels.Items) != len(folders) || !all(labels.Items, python.IsScalar) {
		return x.noted(x.Reader, "each image's class is its folder; how the script labels the images that it reads here was not followed")
	}
	x = x.copy()
	labelOf, folderOf := map[string]python.Value{}, map[python.Value]string{}
	for i, folder := range folders {
		label := labels.Items[i]
		if other, seen := labelOf[folder]; seen && other != label || cmp.Or(folderOf[label], folder) != folder {
			x.Problems = append(x.Problems, python.Remarkf(cmp.Or(labels.Open, n), "the labels are not one for each folder; regroup the folders, or list the labels in a CSV file"))
			return x
		}
		labelOf[folder], folderOf[label] = label, folder
	}
	slices.SortStableFunc(folders, func(a, b string) int {
		p, _ := python.Number(labelOf[a])
		q, _ := python.Number(labelOf[b])
		return cmp.Or(cmp.Compare(p, q), strings.Compare(a, b))
	})
	x.setClasses(folders)
	return x
}

// taken returns some rows of an array.
func (x *Images) taken(r rows) *Images {
	c := x.part(r.share)
	c.fold, c.single = cmp.Or(r.fold, x.fold), x.single || r.one
	return c
}

// narrowed records that code picks some of the images by a rule of its own, unless by is nil.
func (x *Images) narrowed(by *python.Node) *Images {
	if by == nil {
		return x
	}
	return x.withProblem(by, "%s picks some of the images; narrow data to them (classes, exclude, or a CSV file), or use all")
}

func (x *Images) item(index python.Value, n *python.Node) python.Value {
	if plane, ok := planeOf(index); ok {
		return &channel{of: x.copy(), index: plane}
	}
	indices := python.Alternatives(index)
	whole := func(v python.Value) bool { return v == python.Span{} || v == nil || isNewAxis(v) }
	if all(indices, whole) {
		return x
	} else if len(indices) > 2 && indices[len(indices)-1] == (python.Span{nil, nil, -1}) && all(indices[:len(indices)-1], whole) {
		return x.recoloured(python.External("COLOR_BGR2RGB"), n)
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

func isNewAxis(v python.Value) bool { name, _ := v.(python.External); return name.Last() == "newaxis" }

func (x *Images) shape() []python.Value {
	switch {
	case x.Dimensions != nil:
		return x.Dimensions
	case x.Size[0] > 0 && x.Channels > 0:
		return []python.Value{x.Size[0], x.Size[1], x.Channels}
	}
	return nil
}

// reshaped allows the shapes that keep each image's pixels in order: flat, or with one channel more or less.
func (x *Images) reshaped(shape []python.Value, n *python.Node) *Images {
	shape = unpacked(shape)
	c := x.copy()
	if first, _ := PairOf(&python.List{Items: shape}); x.single && (first == x.Size || len(shape) == 1) || x.single && len(shape) == 3 && shape[0] == 1 {
		shape = append([]python.Value{1}, shape...) // one image, without an axis for the batch
	}
	if len(shape) < 2 {
		return x.failed(n)
	}
	c.Dimensions = shape[1:]
	if len(shape) == 4 && (shape[1] == ownHeight && shape[2] == ownWidth || shape[1] == 1 && x.Channels == 1 && shape[2] == x.Size[0] && shape[3] == x.Size[1]) {
		return c
	}
	if x.Size[0] == 0 && x.Reader != nil { // files that all have the stated size
		c.Size, _ = PairOf(&python.List{Items: c.Dimensions})
		x = c
	}
	if len(shape) == 2 && x.Source.Public != "" && x.Share > 0 && shape[1] != -1 && shape[1] != x.Size[0]*x.Size[1]*x.Channels {
		return x.failed(n)
	}
	size, isImage := PairOf(&python.List{Items: c.Dimensions})
	if len(c.Dimensions) > 1 && (!isImage || size != x.Size) {
		return x.failed(n)
	}
	return c
}

// transposed allows moving the channels in front of the rows.
func (x *Images) transposed(axes []python.Value, n *python.Node) *Images {
	if order := FlowText(&python.List{Items: unpacked(axes)}); order != "[0, 3, 1, 2]" && order != "[2, 0, 1]" || x.Channels == 0 {
		return x.failed(n)
	}
	c := x.copy()
	c.Dimensions = []python.Value{x.Channels, x.Size[0], x.Size[1]}
	return c
}

// unpacked returns numbers that are given one by one, or as one tuple.
func unpacked(arguments []python.Value) []python.Value {
	if len(arguments) == 1 {
		arguments, _ = python.ItemsOf(arguments[0])
	}
	return arguments
}

// statistic is the mean or the standard deviation of some images.
type statistic struct {
	deviation bool
	of        *Images
	axes      string
}

func statisticOf(x *Images, name string, args *python.Dict, n *python.Node) python.Value {
	if len(args.Without("a", "axis", "keepdims", "dtype").Keys) > 0 {
		return python.Unknown{Origin: n}
	}
	return statistic{name == "std", x.copy(), FlowText(args.Get("axis"))}
}

// standardized subtracts a mean, or divides centred images by a standard deviation.
func (x *Images) standardized(operator string, s statistic, n *python.Node) *Images {
	kind := map[bool]string{true: "samplewise", false: "featurewise"}[s.of.single]
	centres := !s.deviation && operator == "-" && len(x.Normalizing.Keys) == 0 && s.of.Offset == x.Offset
	scales := s.deviation && operator == "/" && slices.Equal(x.Normalizing.Keys, []python.Value{kind + "_center"})
	if !centres && !scales || s.of.Scale != x.Scale || s.of.Mode != x.Mode || s.of.Share == 0 || s.of.single && s.axes != "null" {
		return x.failed(n)
	}
	c := x.copy()
	c.Normalizing, c.Offset = x.Normalizing.Without(), 0
	c.Normalizing.Set(kind+map[bool]string{true: "_center", false: "_std_normalization"}[centres], true)
	overAll := slices.Contains([]string{"null", "[0, 1, 2, 3]"}, s.axes)
	if !s.of.single && s.axes != "[0, 1, 2]" && (!overAll || x.Channels != 1) && centres {
		return c.withProblem(n, "the mean in %s is not one for each channel, as featurewise_center's is; accept that, or state preprocess.mean and std")
	}
	return c
}
