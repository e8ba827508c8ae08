package dataset

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/staghorn-ml/staghorn/preprocessing"
)

const (
	// searchRounds is the most times that neighbours are sought. A round joins each part of a scene
	// to a few others, so a scene of any size needs only a few.
	searchRounds = 6
	// pairsAtOnce is how many pairs are compared before any is acted on.
	pairsAtOnce = 32
	// keptGrids is how many fine grids stay in memory, at up to 8 kB each.
	keptGrids = 2048
)

// The likeliest pairs are compared first, and each step of a round stops once it has used up an
// allowance, so that a large set of look-alikes takes little time. Work is counted in comparisons of
// two signatures.
const (
	leastAllowance  = 500
	decodingShare   = 64 // the allowance grows by one part in so many of the work of decoding all images
	framesAllowance = 12 // times as much, in a set that turns out to be mostly frames
	successRefund   = 2  // a pair that agrees gives back so many times its work
)

// decodingWork is about what decoding a photo costs.
func decodingWork(p *photo) int { return 3 + p.info.Width*p.info.Height/3000 }

// sceneFinder joins the images that show one scene.
type sceneFinder struct {
	photos    []photo
	listed    int
	unread    map[string]bool
	scenes    partition
	allowance int
	readers   []reader
	grids     map[grid]*fineEdges
}

// grid names a photo's gray grid of some side.
type grid struct{ photo, side int }

// findScenes joins in scenes the frames of each burst, video or fixed camera. Equal files must be
// joined already. The result depends on the files' content alone, and takes n log n time.
// The photos after the listed ones are an earlier run's: they are not compared with each other, and
// the paths of those that were needed and could not be read are returned.
func findScenes(ctx context.Context, photos []photo, listed int, scenes partition, threads int) (unread []string, err error) {
	f := &sceneFinder{photos: photos, listed: listed, unread: map[string]bool{}, scenes: scenes, readers: make([]reader, threads), grids: map[grid]*fineEdges{}}
	err = f.search(ctx)
	return slices.Collect(maps.Keys(f.unread)), err
}

func (f *sceneFinder) search(ctx context.Context) error {
	for i := range f.photos {
		f.allowance += decodingWork(&f.photos[i])
	}
	f.allowance = leastAllowance + f.allowance/decodingShare
	points, err := f.points(ctx)
	if err != nil {
		return err
	}
	// The nearest neighbours of a frame may all be of its own part of a scene, so the parts look again.
	for round := range searchRounds {
		candidates, err := f.compareCoarsely(ctx, points, round)
		if err == nil {
			err = f.compareFinely(ctx, candidates)
		}
		if err != nil {
			return err
		}
		joined, frames := false, make([]int32, len(f.photos))
		for i := range points {
			scene := int32(f.scenes.root(int(points[i].photo)))
			points[i].scene, joined = scene, joined || scene != points[i].scene
			frames[scene]++
		}
		if !joined {
			break
		}
		// Where most images are alone, those have had their chance. Where most are frames, the rest
		// probably are too, and are worth a longer search.
		if framed := slices.DeleteFunc(slices.Clone(points), func(p point) bool { return frames[p.scene] == 1 }); len(framed) < len(points)/2 {
			points, f.allowance = framed, leastAllowance+f.allowance*len(framed)/len(points)
		} else if round == 0 {
			f.allowance *= framesAllowance
		}
	}
	return nil
}

// points returns one for each distinct file that has enough to tell a scene by, in the order of their fingerprints.
func (f *sceneFinder) points(ctx context.Context) ([]point, error) {
	order := make([]int32, 0, len(f.photos))
	for i := range f.photos {
		if p := &f.photos[i]; p.signature.contrast >= leastUsefulContrast && min(p.info.Width, p.info.Height) >= signatureSide {
			order = append(order, int32(i))
		}
	}
	byContent := func(a, b int32) int { return bytes.Compare(f.photos[a].fingerprint[:], f.photos[b].fingerprint[:]) }
	slices.SortFunc(order, byContent)
	order = slices.CompactFunc(order, func(a, b int32) bool { return byContent(a, b) == 0 })
	points := make([]point, len(order))
	for i, photo := range order {
		points[i] = point{photo: photo, scene: int32(f.scenes.root(int(photo))), unlisted: int(photo) >= f.listed}
	}
	return points, parallel(ctx, f.readers, len(points), func(_ *reader, i int) error {
		s := &f.photos[points[i].photo].signature
		points[i].layout, points[i].plain = s.layout(), s.hasPlainGround()
		return nil
	})
}

// candidate is two photos that may show one scene, and how their signatures match.
type candidate struct {
	a, b   int
	coarse coarseMatch
}

// compareCoarsely compares the signatures of near neighbours. It joins those that leave no doubt,
// and returns those that need a closer look, the likeliest first.
func (f *sceneFinder) compareCoarsely(ctx context.Context, points []point, round int) (doubtful []candidate, err error) {
	pairs, err := nearPairs(ctx, points, round, len(f.readers))
	var batch []candidate
	for allowance := f.allowance; len(pairs) > 0 && allowance > 0 && err == nil; {
		for batch = batch[:0]; len(pairs) > 0 && len(batch) < 8*pairsAtOnce; pairs = pairs[1:] {
			batch = f.appendIfApart(batch, candidate{a: int(points[pairs[0].a].photo), b: int(points[pairs[0].b].photo)})
		}
		err = parallel(ctx, f.readers, len(batch), func(_ *reader, i int) error {
			c := &batch[i]
			c.coarse = matchSignatures(&f.photos[c.a].signature, &f.photos[c.b].signature)
			return nil
		})
		for _, c := range batch {
			if allowance--; c.coarse.isLikely() {
				allowance += successRefund
			}
			if c.coarse.isCertain() {
				f.scenes.join(c.a, c.b)
			} else if c.coarse.isPossible() {
				doubtful = append(doubtful, c)
			}
		}
	}
	slices.SortStableFunc(doubtful, func(c, d candidate) int { return cmp.Compare(d.coarse.correlation, c.coarse.correlation) })
	return doubtful, err
}

func (f *sceneFinder) appendIfApart(batch []candidate, c candidate) []candidate {
	if f.scenes.root(c.a) == f.scenes.root(c.b) {
		return batch
	}
	return append(batch, c)
}

// compareFinely decodes the candidates' photos again, and joins those whose finer edges agree.
func (f *sceneFinder) compareFinely(ctx context.Context, candidates []candidate) (err error) {
	var batch []candidate
	var agree [pairsAtOnce]bool
	for allowance := f.allowance; len(candidates) > 0 && allowance > 0 && err == nil; {
		for batch = batch[:0]; len(candidates) > 0 && len(batch) < pairsAtOnce; candidates = candidates[1:] {
			batch = f.appendIfApart(batch, candidates[0])
		}
		if err := f.loadGrids(ctx, batch); err != nil {
			return err
		}
		err = parallel(ctx, f.readers, len(batch), func(_ *reader, i int) error {
			grids := f.gridsOf(batch[i])
			a, b := f.grids[grids[0]], f.grids[grids[1]]
			agree[i] = a.side > 0 && b.side > 0 && sameScene(a, b, batch[i].coarse)
			return nil
		})
		for i, c := range batch {
			work := decodingWork(&f.photos[c.a]) + decodingWork(&f.photos[c.b])
			if allowance -= work; agree[i] {
				f.scenes.join(c.a, c.b)
				allowance += successRefund * work
			}
		}
	}
	return err
}

// gridsOf returns the fine grids on which a candidate's photos are compared.
func (f *sceneFinder) gridsOf(c candidate) [2]grid {
	a, b, side := f.photos[c.a].info, f.photos[c.b].info, fineSide
	if min(a.Width, a.Height, b.Width, b.Height) < fineSide*7/8 {
		side /= 2
	}
	return [2]grid{{c.a, side}, {c.b, side}}
}

// loadGrids leaves empty the grid of an unlisted photo that cannot be read.
func (f *sceneFinder) loadGrids(ctx context.Context, batch []candidate) error {
	if len(f.grids) > keptGrids {
		clear(f.grids)
	}
	var missing []grid
	for _, c := range batch {
		for _, g := range f.gridsOf(c) {
			if f.grids[g] == nil {
				f.grids[g], missing = new(fineEdges), append(missing, g)
			}
		}
	}
	err := parallel(ctx, f.readers, len(missing), func(r *reader, i int) error {
		g := missing[i]
		err := r.decodeAgain(f.photos[g.photo].path, f.photos[g.photo].fingerprint, func(pixels *preprocessing.Pixels) error {
			*f.grids[g] = fineEdgesOf(r.shrinker.gray(pixels, g.side), g.side)
			return nil
		})
		if g.photo >= f.listed {
			return nil
		}
		return err
	})
	for _, g := range missing {
		if f.grids[g].side == 0 {
			f.unread[f.photos[g.photo].path] = true
		}
	}
	return err
}
