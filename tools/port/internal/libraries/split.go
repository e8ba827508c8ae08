package libraries

import (
	"cmp"
	"path"

	"github.com/staghorn-ml/staghorn/tools/port/internal/python"
)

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
