package port

import "path"

// fold says that images are those of one round of a cross-validation.
type fold struct {
	folds   int
	heldOut bool
	since   int
}

// selector is one of scikit-learn's splitters, or an encoder of labels if it has no folds.
type selector struct{ folds int }

// foldIn returns the training rows in what a loop over folds assigns, perhaps beside a counter.
func foldIn(item value) *rows {
	items, _ := itemsOf(item)
	if len(items) == 2 {
		if r, ok := items[0].(rows); ok && r.folds > 0 {
			return &r
		} else if inner, _ := itemsOf(items[1]); len(inner) == 2 {
			return foldIn(&list{items: []value{inner[0], nil}})
		}
	}
	return nil
}

func (in *interpreter) selectorMethod(s selector, name string, c call) (value, bool) {
	switch {
	case name == "split" && s.folds > 1: // one round stands for all
		in.steps++
		return in.listOf(in.listOf(rows{share: 1, fold: fold{s.folds, false, in.steps}}, rows{share: 1, fold: fold{s.folds, true, in.steps}})), true
	case name == "fit":
		return s, true
	}
	return c.first(), among(name, "transform fit_transform") && !isPixels(c.first())
}

func (in *interpreter) trainTestSplit(c call) value {
	result := in.listOf()
	for _, whole := range c.positional {
		x := in.asImages(whole, c.origin)
		share := func(size value) (float64, bool) {
			if images, ok := size.(int); ok && x != nil && x.total > 0 {
				return float64(images) / (float64(x.total) * x.share), true
			}
			fraction, ok := size.(float64)
			return fraction, ok
		}
		held, heldKnown := share(c.keywords.or("test_size", 0.25))
		kept, keptKnown := share(c.keywords.or("train_size", 1-held))
		if c.keywords.get("test_size") == nil {
			held = 1 - kept
		}
		for _, share := range []float64{kept, held} {
			if _, isMarker := whole.(marker); isMarker || heldKnown && keptKnown {
				in.extend(result, in.item(whole, rows{share: share}, c.origin))
			} else {
				in.extend(result, unknown{c.origin})
			}
		}
	}
	in.seedFrom(c.keywords.get("random_state"))
	return result
}

// split is a folder that holds a share of each class of another.
type split struct {
	from  source
	share float64
}

// splitFolders is splitfolders.ratio.
func (in *interpreter) splitFolders(args *dict, n *node) {
	output, named := args.or("output", "output").(string)
	shares, _ := itemsOf(args.or("ratio", in.listOf(0.8, 0.1, 0.1)))
	for i, name := range []string{"train", "val", "test"}[:min(len(shares), 3)] {
		if share, known := number(shares[i]); known && named {
			in.splits[path.Join(output, name)] = split{sourceOf(args.get("input"), n), share}
		}
	}
	in.seedFrom(args.get("seed"))
}
