package libraries

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// rows are positions in a set: all of them in some order, a share of them, or each in turn.
type rows struct {
	share float64
	total int // if it is known
	one   bool
	fold
}

func (r rows) length() python.Value {
	if r.total > 0 {
		return int(float64(r.total)*r.share + 0.5)
	}
	return Count{Factor: 1}
}

// shareOf returns the part of a set that a slice takes.
func shareOf(s python.Span, length python.Value) (float64, bool) {
	if whole, known := length.(int); known && whole > 0 {
		if from, to, ok := s.Within(whole); ok {
			return float64(to-from) / float64(whole), true
		}
	}
	shares := [2]float64{0, 1}
	for i := range shares {
		if c, ok := s[i].(Count); ok && c.Factor != 0 && math.Abs(c.Factor) <= 1 {
			if shares[i] = c.Factor; c.Factor < 0 {
				shares[i]++
			}
		} else if s[i] != nil && (i == 1 || s[i] != 0) || s[2] != nil {
			return 0, false
		}
	}
	return shares[1] - shares[0], shares[1] > shares[0]
}

// picked returns the rows that an index takes of a set.
func picked(index, length python.Value) (rows, bool) {
	switch index := index.(type) {
	case rows:
		return index, index.total == 0 || index.total == length
	case python.Span:
		share, ok := shareOf(index, length)
		return rows{share: share}, ok
	}
	return rows{}, false
}

// change applies a choice of rows to the images and files in a value, which may be a row of a list. by is the
// code that chose in a way that is not known, or nil.
func (in *tracer) change(v python.Value, r rows, by *python.Node, depth int) python.Value {
	switch v := v.(type) {
	case entry:
		if v.share, v.narrowed = v.share*r.share, cmp.Or(v.narrowed, by); r.Folds > 0 {
			v.narrowed = v.origin
		}
		return v
	case *Images:
		return v.taken(r).narrowed(by)
	case *python.List:
		if in.Steps += 1 + len(v.Items); depth < 2 && in.Steps <= python.MaxSteps {
			return &python.List{Items: python.Each(v.Items, func(item python.Value) python.Value { return in.change(item, r, by, depth+1) }), Open: v.Open, Born: v.Born}
		}
	}
	return v
}

// Selected marks what is added to a list with the conditions that have come into force since the list was made.
func (in *tracer) Selected(v python.Value, born int) python.Value {
	classes := in.Doubt.Members
	x, isImage := v.(*Images)
	switch {
	case in.Doubt.Filter.Since > born:
		return in.Narrowed(v, in.Doubt.Filter.Origin)
	case classes.Since > born && isImage:
		x = x.copy()
		x.Keys, x.Classes = python.DictOf("classes", classes.Names), len(classes.Names.Items)
		return x
	case classes.Since > born:
		return in.Narrowed(v, classes.Origin)
	}
	return v
}

// someOf indexes an open list: one of files, of labels, or of rows that hold images.
func (in *tracer) someOf(l *python.List, index python.Value, n *python.Node) python.Value {
	if pair, _ := python.ItemsOf(index); len(pair) == 2 && pair[0] == (python.Span{}) { // a column
		born := in.Steps
		return &python.List{Items: python.Each(l.Items, func(row python.Value) python.Value { return in.Item(row, pair[1], n) }), Open: l.Open, Born: born}
	}
	r, known := picked(index, Count{Factor: 1})
	_, sliced := index.(python.Span)
	switch {
	case known && r.one && len(l.Items) == 1:
		return l.Items[0]
	case known && !r.one:
		return in.change(l, r, nil, 0)
	case sliced:
		return in.change(l, rows{share: 1}, n, 0)
	case len(l.Items) == 1 && isEntry(l.Items[0]) || isRow(l.Items[0]):
		return in.Narrowed(l.Items[0], n)
	}
	return python.Unknown{Origin: n}
}

func isRow(v python.Value) bool {
	items, _ := python.ItemsOf(v)
	return slices.ContainsFunc(items, isEntry)
}

// callSelection knows the functions that shuffle, sample and split sets.
func (in *tracer) callSelection(name python.External, c python.Call) (python.Value, bool) {
	first, last := c.First(), name.Last()
	switch {
	case python.Among(string(name), "numpy.arange numpy.random.permutation") && len(c.Positional) == 1:
		total, isNumber := first.(int)
		whole, _ := first.(Count)
		return rows{share: 1, total: total}, isNumber && total > 0 || whole.Factor == 1
	case python.Among(string(name), "random.sample random.choices numpy.random.choice"):
		l, ok := first.(*python.List)
		return in.change(first, rows{share: 1}, c.Origin, 0), ok && l.Open != nil
	case !name.In("sklearn"):
	case last == "train_test_split":
		return in.trainTestSplit(c), true
	case last == "compute_class_weight":
		return BalancedWeights, c.Named("class_weight").Get("class_weight") == "balanced"
	case last == "shuffle" && !c.Keywords.Has("n_samples") && len(c.Positional) == 1:
		return first, true
	case last == "shuffle" && !c.Keywords.Has("n_samples"):
		return in.ListOf(c.Positional...), true
	case last == "label_binarize":
		return first, true
	case python.Among(last, "LabelBinarizer LabelEncoder OneHotEncoder"):
		return selector{}, true
	case python.Among(last, "KFold StratifiedKFold"):
		iterable := strings.Contains(string(name), "cross_validation") // before scikit-learn 0.18
		parameters := map[bool]string{true: "n n_splits", false: "n_splits"}[iterable]
		folds, _ := c.Named(parameters).Or("n_splits", c.Keywords.Or("n_folds", map[bool]int{true: 3, false: 5}[iterable])).(int)
		if in.seedFrom(c.Keywords.Get("random_state")); iterable {
			return in.selectorMethod(selector{folds}, "split", c)
		}
		return selector{folds}, folds > 1
	}
	return nil, false
}

// seedFrom takes the first seed that the script states.
func (in *tracer) seedFrom(v python.Value) {
	if seed, ok := v.(int); ok && in.seed == nil {
		in.seed = seed
	}
}

func (in *tracer) Narrowed(item python.Value, by *python.Node) python.Value {
	return in.change(item, rows{share: 1}, by, 1)
}

// fold says that images are those of one round of a cross-validation.
type fold struct {
	Folds   int
	HeldOut bool
	since   int
}

// selector is one of scikit-learn's splitters, or an encoder of labels if it has no folds.
type selector struct{ folds int }

// round returns the training rows of the innermost loop over folds, or nil.
func (in *tracer) round() (training *rows) {
	for _, item := range in.Doubt.Items {
		training = cmp.Or(foldIn(item), training)
	}
	return training
}

// foldIn returns the training rows in what a loop over folds assigns, perhaps beside a counter.
func foldIn(item python.Value) *rows {
	items, _ := python.ItemsOf(item)
	if len(items) == 2 {
		if r, ok := items[0].(rows); ok && r.Folds > 0 {
			return &r
		} else if inner, _ := python.ItemsOf(items[1]); len(inner) == 2 {
			return foldIn(&python.List{Items: []python.Value{inner[0], nil}})
		}
	}
	return nil
}

func (in *tracer) selectorMethod(s selector, name string, c python.Call) (python.Value, bool) {
	switch {
	case name == "split" && s.folds > 1: // one round stands for all
		in.Steps++
		return in.ListOf(in.ListOf(rows{share: 1, fold: fold{s.folds, false, in.Steps}}, rows{share: 1, fold: fold{s.folds, true, in.Steps}})), true
	case name == "fit":
		return s, true
	}
	return c.First(), python.Among(name, "transform fit_transform") && !isPixels(c.First())
}

func (in *tracer) trainTestSplit(c python.Call) python.Value {
	result := in.ListOf()
	for _, whole := range c.Positional {
		x := in.asImages(whole, c.Origin)
		share := func(size python.Value) (float64, bool) {
			if images, ok := size.(int); ok && x != nil && x.total > 0 {
				return float64(images) / (float64(x.total) * x.Share), true
			}
			fraction, ok := size.(float64)
			return fraction, ok
		}
		held, heldKnown := share(c.Keywords.Or("test_size", 0.25))
		kept, keptKnown := share(c.Keywords.Or("train_size", 1-held))
		if c.Keywords.Get("test_size") == nil {
			held = 1 - kept
		}
		for _, share := range []float64{kept, held} {
			if _, isMarker := whole.(python.Marker); isMarker || heldKnown && keptKnown {
				in.Extend(result, in.Item(whole, rows{share: share}, c.Origin))
			} else {
				in.Extend(result, python.Unknown{Origin: c.Origin})
			}
		}
	}
	in.seedFrom(c.Keywords.Get("random_state"))
	return result
}

// split is a folder that holds a share of each class of another.
type split struct {
	from  source
	share float64
}

// splitFolders is splitfolders.ratio.
func (in *tracer) splitFolders(args *python.Dict, n *python.Node) {
	output, named := args.Or("output", "output").(string)
	shares, _ := python.ItemsOf(args.Or("ratio", in.ListOf(0.8, 0.1, 0.1)))
	for i, name := range []string{"train", "val", "test"}[:min(len(shares), 3)] {
		if share, known := python.Number(shares[i]); known && named {
			in.splits[path.Join(output, name)] = split{sourceOf(args.Get("input"), n), share}
		}
	}
	in.seedFrom(args.Get("seed"))
}
