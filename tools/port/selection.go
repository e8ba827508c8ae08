package port

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// rows are positions in a set: all of them in some order, a share of them, or each in turn.
type rows struct {
	share float64
	total int // if it is known
	one   bool
	fold
}

func (r rows) length() value {
	if r.total > 0 {
		return int(float64(r.total)*r.share + 0.5)
	}
	return count{factor: 1}
}

// share returns the part of a set that a slice takes.
func (s span) share(length value) (float64, bool) {
	if whole, known := length.(int); known && whole > 0 {
		if from, to, ok := s.within(whole); ok {
			return float64(to-from) / float64(whole), true
		}
	}
	shares := [2]float64{0, 1}
	for i := range shares {
		if c, ok := s[i].(count); ok && c.factor != 0 && math.Abs(c.factor) <= 1 {
			if shares[i] = c.factor; c.factor < 0 {
				shares[i]++
			}
		} else if s[i] != nil && (i == 1 || s[i] != 0) || s[2] != nil {
			return 0, false
		}
	}
	return shares[1] - shares[0], shares[1] > shares[0]
}

// picked returns the rows that an index takes of a set.
func picked(index, length value) (rows, bool) {
	switch index := index.(type) {
	case rows:
		return index, index.total == 0 || index.total == length
	case span:
		share, ok := index.share(length)
		return rows{share: share}, ok
	}
	return rows{}, false
}

// change applies a choice of rows to the images and files in a value, which may be a row of a list. by is the
// code that chose in a way that is not known, or nil.
func (in *interpreter) change(v value, r rows, by *node, depth int) value {
	switch v := v.(type) {
	case entry:
		if v.share, v.narrowed = v.share*r.share, cmp.Or(v.narrowed, by); r.folds > 0 {
			v.narrowed = v.origin
		}
		return v
	case *images:
		return v.taken(r).narrowed(by)
	case *list:
		if in.steps += 1 + len(v.items); depth < 2 && in.steps <= maxSteps {
			changed := &list{open: v.open, born: v.born}
			for _, item := range v.items {
				changed.items = append(changed.items, in.change(item, r, by, depth+1))
			}
			return changed
		}
	}
	return v
}

func (in *interpreter) narrow(l *list, by *node) {
	if narrowed, ok := in.change(l, rows{share: 1}, by, 0).(*list); ok {
		l.items = narrowed.items
	}
}

// selected marks what is added to a list with the conditions that have come into force since the list was made.
func (in *interpreter) selected(v value, born int) value {
	classes := in.doubt.classes
	x, isImage := v.(*images)
	switch {
	case in.doubt.filter.since > born:
		return in.change(v, rows{share: 1}, in.doubt.filter.origin, 1)
	case classes.since > born && isImage:
		x = x.copy()
		x.keys, x.classes = dictOf("classes", classes.names), len(classes.names.items)
		return x
	case classes.since > born:
		return in.change(v, rows{share: 1}, classes.origin, 1)
	}
	return v
}

// someOf indexes an open list: one of files, of labels, or of rows that hold images.
func (in *interpreter) someOf(l *list, index value, n *node) value {
	if pair, _ := itemsOf(index); len(pair) == 2 && pair[0] == (span{}) { // a column
		column := &list{open: l.open, born: in.steps}
		for _, row := range l.items {
			column.items = append(column.items, in.item(row, pair[1], n))
		}
		return column
	}
	r, known := picked(index, count{factor: 1})
	_, sliced := index.(span)
	switch {
	case known && r.one && len(l.items) == 1:
		return l.items[0]
	case known && !r.one:
		return in.change(l, r, nil, 0)
	case sliced:
		return in.change(l, rows{share: 1}, n, 0)
	case len(l.items) == 1 && isEntry(l.items[0]) || isRow(l.items[0]):
		return in.change(l.items[0], rows{share: 1}, n, 1)
	}
	return unknown{n}
}

func isRow(v value) bool { items, _ := itemsOf(v); return slices.ContainsFunc(items, isEntry) }

// callSelection knows the functions that shuffle, sample and split sets.
func (in *interpreter) callSelection(name external, c call) (value, bool) {
	first, last := c.first(), name.last()
	switch {
	case among(string(name), "numpy.arange numpy.random.permutation") && len(c.positional) == 1:
		total, isNumber := first.(int)
		whole, _ := first.(count)
		return rows{share: 1, total: total}, isNumber && total > 0 || whole.factor == 1
	case among(string(name), "random.sample random.choices numpy.random.choice"):
		l, ok := first.(*list)
		return in.change(first, rows{share: 1}, c.origin, 0), ok && l.open != nil
	case !name.in("sklearn"):
	case last == "train_test_split":
		return in.trainTestSplit(c), true
	case last == "compute_class_weight":
		return balancedWeights, c.named("class_weight").get("class_weight") == "balanced"
	case last == "shuffle" && !c.keywords.has("n_samples") && len(c.positional) == 1:
		return first, true
	case last == "shuffle" && !c.keywords.has("n_samples"):
		return in.listOf(c.positional...), true
	case last == "label_binarize":
		return first, true
	case among(last, "LabelBinarizer LabelEncoder OneHotEncoder"):
		return selector{}, true
	case among(last, "KFold StratifiedKFold"):
		iterable := strings.Contains(string(name), "cross_validation") // before scikit-learn 0.18
		parameters := map[bool]string{true: "n n_splits", false: "n_splits"}[iterable]
		folds, _ := c.named(parameters).or("n_splits", c.keywords.or("n_folds", map[bool]int{true: 3, false: 5}[iterable])).(int)
		if in.seedFrom(c.keywords.get("random_state")); iterable {
			return in.selectorMethod(selector{folds}, "split", c)
		}
		return selector{folds}, folds > 1
	}
	return nil, false
}

// seedFrom takes the first seed that the script states.
func (in *interpreter) seedFrom(v value) {
	if seed, ok := v.(int); ok && in.seed == nil {
		in.seed = seed
	}
}
