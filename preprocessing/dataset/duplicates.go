package dataset

import (
	"context"
	"slices"

	"github.com/staghorn-ml/staghorn/preprocessing"
)

const (
	// neighbours is how many photos each is compared with in each of the orders by hash.
	neighbours = 6
	// maxVersions is the most files that are taken for versions of one photo. More that resemble
	// each other are frames of a video or shots of a fixed scene, and must remain divisible.
	maxVersions = 16
)

// duplicates are what the search for copies finds, as positions in the list of photos.
type duplicates struct {
	sets   [][]int // each is one photo: exact, re-encoded or resized copies
	scenes [][]int // each is more than maxVersions photos that look alike
}

// findDuplicates joins equal files, then those whose signatures resemble each other and whose
// pixels, decoded again, bear that out. It takes n log n time and decodes no file twice.
func findDuplicates(ctx context.Context, photos []photo, threads int) (duplicates, error) {
	same := newPartition(len(photos))
	firstWith := make(map[Fingerprint]int, len(photos))
	var distinct []int
	for i := range photos {
		if first, seen := firstWith[photos[i].fingerprint]; seen {
			same.join(first, i)
			continue
		}
		firstWith[photos[i].fingerprint] = i
		if photos[i].signature.contrast >= leastUsefulContrast {
			distinct = append(distinct, i)
		}
	}
	var found duplicates
	var suspects [][]int
	for _, set := range resembling(photos, distinct) {
		if len(set) > maxVersions {
			found.scenes = append(found.scenes, set)
		} else {
			suspects = append(suspects, set)
		}
	}
	pairs := make([][][2]int, len(suspects))
	err := parallel(ctx, make([]reader, threads), len(suspects), func(r *reader, i int) (err error) {
		pairs[i], err = r.confirm(photos, suspects[i])
		return err
	})
	for _, pair := range slices.Concat(pairs...) {
		same.join(pair[0], pair[1])
	}
	found.sets = same.sets()
	return found, err
}

// resembling returns the sets among the candidates whose signatures resemble each other. Sorting
// by one word of the hash puts such photos side by side most of the time, and each word gets a turn.
func resembling(photos []photo, candidates []int) [][]int {
	alike := newPartition(len(photos))
	order := make([]uint64, len(candidates))
	for word := range len(signature{}.hash) {
		for at, i := range candidates {
			order[at] = uint64(photos[i].signature.hash[word])<<32 | uint64(i)
		}
		slices.Sort(order)
		for at, key := range order {
			for _, next := range order[at+1 : min(at+1+neighbours, len(order))] {
				if a, b := int(uint32(key)), int(uint32(next)); photos[a].signature.resembles(&photos[b].signature) {
					alike.join(a, b)
				}
			}
		}
	}
	return alike.sets()
}

// confirm returns the pairs among the suspects that are one photo. They are compared in colour, on
// the finest grid at which the smallest of them can be expected to agree with its original.
func (r *reader) confirm(photos []photo, suspects []int) ([][2]int, error) {
	const pixelsPerCell, finestGrid = 6, 64
	side := finestGrid
	for _, i := range suspects {
		side = max(signatureSide, min(side, photos[i].info.Width/pixelsPerCell, photos[i].info.Height/pixelsPerCell))
	}
	var grids [][]float32
	var pairs [][2]int
	for _, i := range suspects {
		var grid []float32
		err := r.decodeAgain(photos[i].path, photos[i].fingerprint, func(pixels *preprocessing.Pixels) error {
			grid = slices.Clone(r.shrinker.shrink(pixels, side))
			return nil
		})
		if err != nil {
			return nil, err
		}
		for at, earlier := range grids {
			if samePhoto(grid, earlier) {
				pairs = append(pairs, [2]int{suspects[at], i})
			}
		}
		grids = append(grids, grid)
	}
	return pairs, nil
}

// samePhoto reports whether two grids of colours differ no more than compression and resampling
// explain. Both spoil colour more than brightness, and neither changes one place much.
func samePhoto(a, b []float32) bool {
	const maxBrightnessError, maxLocalError, maxColorError = 0.12, 24, 8
	luma := func(cell []float32) float32 { return 0.299*cell[0] + 0.587*cell[1] + 0.114*cell[2] }
	lumas, differences := make([]float32, len(a)/3), make([]float32, len(a)/3)
	var colourSquares float32
	for cell := range lumas {
		x, y := a[3*cell:], b[3*cell:]
		difference := luma(x) - luma(y)
		if max(difference, -difference) > maxLocalError {
			return false
		}
		red, blue := x[0]-y[0]-difference, x[2]-y[2]-difference
		lumas[cell], differences[cell], colourSquares = luma(x), difference, colourSquares+(red*red+blue*blue)/2
	}
	_, contrast := meanAndDeviation(lumas)
	_, brightnessError := meanAndDeviation(differences)
	return brightnessError <= maxBrightnessError*contrast && colourSquares <= maxColorError*maxColorError*float32(len(lumas))
}
