package libraries

import (
	"math"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

const (
	publicLabels    python.Marker = "labels"
	BalancedWeights python.Marker = "balanced"
	ownHeight       python.Marker = "height" // of images that are not resized
	ownWidth        python.Marker = "width"
)

// Count is a multiple of the number of images, or of batches, in a set.
type Count struct {
	Factor  float64
	Batches bool
	Of      *Images // the set, if it is known
	Listed  bool    // of the files in a folder, which may hold only a part of the set
	folders int     // if it is the length of a list of class folders that were found
}

// PairOf reads a height and a width.
func PairOf(v python.Value) (pair [2]int, ok bool) {
	items, _ := python.ItemsOf(v)
	if len(items) < 2 {
		return pair, false
	}
	first, _ := items[0].(int)
	second, _ := items[1].(int)
	return [2]int{first, second}, first > 0 && second > 0
}

func (e entry) MadeBy() *python.Node { return e.origin }

func (*Object) AlwaysTrue()    {}
func (*Model) AlwaysTrue()     {}
func (*generator) AlwaysTrue() {}

func (in *tracer) OnItem(owner, index python.Value, n *python.Node) (python.Value, bool) {
	bounds, sliced := index.(python.Span)
	switch owner := owner.(type) {
	case *python.List:
		if pixels := in.asImages(owner, n); pixels != nil {
			return pixels.item(index, n), true
		} else if owner.Open != nil && len(owner.Items) > 0 {
			return in.someOf(owner, index, n), true
		}
	case rows:
		share, ok := shareOf(bounds, owner.length())
		owner.share *= share
		return owner, sliced && ok && owner.Folds == 0
	case *table:
		return owner.item(index, n), true
	case *Images:
		return owner.item(index, n), true
	case entry:
		return ending{}, sliced && bounds[0] != nil && bounds[1] == nil // the end of a name
	}
	return nil, false
}

func (in *tracer) OnSetItem(owner, index, v python.Value, n *python.Node) python.Value {
	switch owner := owner.(type) {
	case *Images:
		if image, ok := v.(*Images); ok && image.single && isFilledByHand(owner) {
			*owner = *in.asImages(in.ListOf(owner.copy(), in.Selected(image, in.Doubt.Loop)), n)
		} else {
			owner.setItem(index, v, n)
		}
	case *table:
		owner.setColumn(index, v, n)
	case python.Unknown:
		if isPixels(v) { // an empty array that is filled image by image
			return in.asImages(in.ListOf(in.Selected(v, in.Doubt.Loop)), n)
		}
	}
	return nil
}

func (in *tracer) OnAttribute(owner python.Value, name string, n *python.Node) (python.Value, bool) {
	switch owner := owner.(type) {
	case python.External:
		return in.moduleAttribute(owner, name, n)
	case string, entry:
		return pathAttribute(owner, name)
	case *python.Instance:
		if m := in.subclassedModel(owner, name, n); m != nil {
			return in.Attribute(m, name, n), true
		}
	case *Model, *Object:
		return in.layerAttribute(owner, name, n)
	case *Images:
		return in.imagesAttribute(owner, name, n)
	case *table:
		if name == "shape" {
			return in.ListOf(Count{Factor: 1}, python.Unknown{Origin: n}), true
		}
		return owner, python.Among(name, "iloc loc")
	}
	return nil, false
}

func (in *tracer) moduleAttribute(module python.External, name string, n *python.Node) (python.Value, bool) {
	switch full := string(module) + "." + name; {
	case python.Among(full, "os.sep os.path.sep"):
		return "/", true
	case python.Among(full, "math.pi numpy.pi"):
		return math.Pi, true
	case full == "sys.argv":
		return in.argv(n), true
	case module.Last() == "FLAGS" && in.flags != nil:
		return in.Attribute(in.parse(in.flags, false, n), name, n), true
	}
	return nil, false
}

func (in *tracer) OnSetAttribute(owner python.Value, name string, v python.Value, n *python.Node) bool {
	switch owner := owner.(type) {
	case *python.Instance:
		m := in.subclassedModel(owner, name, n)
		return m != nil && in.OnSetAttribute(m, name, v, n)
	case *Model, *Object:
		in.setLayerAttribute(owner, name, v, n)
	case *generator:
		owner.args.Set(name, python.Unknown{Origin: n})
	case *Images:
		owner.Problems = owner.failed(n).Problems
	case python.Unknown, python.Method:
		if python.Among(name, "trainable lr learning_rate") {
			in.Unfollowed(n)
		}
	}
	return true
}

func (in *tracer) OnBind(name string, v python.Value, global bool) {
	if m, ok := v.(*Model); ok && (m.Name == "" || global) {
		m.Name = name
	}
}

func (in *tracer) Example(of python.Value) (python.Value, bool) {
	if x, ok := of.(*Images); ok && x.Batch == nil {
		return x.one(), true
	}
	return nil, false
}

func (in *tracer) Accumulates(before, after python.Value) bool {
	_, filled := after.(*Images)
	return filled && (!isPixels(before) || isFilledByHand(before))
}

// Only returns the item of a list of one, or else the value itself.
func Only(v python.Value) python.Value {
	if items := python.Alternatives(v); len(items) == 1 {
		return items[0]
	}
	return v
}
