package dataset

import (
	"context"
	"fmt"
	"slices"
)

// relations say which photos belong together, by their positions in the list of photos.
type relations struct {
	duplicates  [][]int   // each is one photo: exact, re-encoded or resized copies
	inseparable partition // copies and groups, which no split divides
	scenes      partition // those, and the frames of each scene
	lost        []string  // files of [Options.Run] that could not be compared
}

// relate finds the relations, and gives each photo its scene and whether it is known. Of a scene that
// only an unlisted image of [Options.Run] makes known, one photo is.
func relate(ctx context.Context, photos []photo, threads int, options Options) (r relations, err error) {
	if r.duplicates, err = findDuplicates(ctx, photos, threads, options.Format1); err != nil {
		return r, err
	}
	markKnown(photos, r.duplicates, options.TrainedOn)
	r.inseparable = newPartition(len(photos))
	r.inseparable.joinAll(r.duplicates)
	firstOfGroup := map[string]int{}
	for i := range photos {
		if first, seen := firstOfGroup[photos[i].group]; seen {
			r.inseparable.join(first, i)
		} else if photos[i].group != "" {
			firstOfGroup[photos[i].group] = i
		}
	}
	trained, lost, err := trainedPhotos(ctx, photos, threads, options)
	if err != nil {
		return r, err
	}
	scenes := newPartition(len(photos) + len(trained))
	copy(scenes, r.inseparable)
	unread, err := findScenes(ctx, append(slices.Clip(photos), trained...), len(photos), scenes, threads)
	r.scenes, r.lost = scenes[:len(photos)], append(lost, unread...)
	for i := range trained {
		if first := scenes.root(len(photos) + i); first < len(photos) {
			photos[first].known = true
		}
	}
	for i := range photos {
		photos[i].scene = r.scenes.root(i) + 1
	}
	return r, err
}

// whyOptimistic says which images of a held-out split show scenes that the model has met, or returns "".
func whyOptimistic(photos []photo, split splitID, name string, drawnByScene bool) string {
	// Of each scene: whether an earlier run trained on it, and whether it is in each split.
	known, in := make([]bool, len(photos)+1), make([][splitCount]bool, len(photos)+1)
	for i := range photos {
		p := &photos[i]
		known[p.scene] = known[p.scene] || p.known
		in[p.scene][p.split] = in[p.scene][p.split] || p.leftOut == ""
	}
	var all, trained, seen, validated []string
	for i := range photos {
		if p := &photos[i]; p.split == split && p.leftOut == "" {
			switch all = append(all, p.path); {
			case in[p.scene][train]:
				trained = append(trained, p.path)
			case known[p.scene]:
				seen = append(seen, p.path)
			case split == test && in[p.scene][validation]:
				validated = append(validated, p.path)
			}
		}
	}
	switch {
	case len(trained) > 0 && drawnByScene:
		return fmt.Sprintf("the images are too alike to keep every scene in one split, so training has the scenes of %d of the %d %s images, such as %s",
			len(trained), len(all), name, trained[0])
	case len(trained) > 0:
		return fmt.Sprintf("training has the scenes of %d of the %d %s images, such as %s", len(trained), len(all), name, trained[0])
	case len(seen) > 0:
		return fmt.Sprintf("the model was trained on %d of these %d images, or on other frames of their scenes", len(seen), len(all))
	case len(validated) > 0:
		return fmt.Sprintf("validation has the scenes of %d of the %d %s images, such as %s", len(validated), len(all), name, validated[0])
	}
	return ""
}
