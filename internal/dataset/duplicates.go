package dataset

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/staghorn-ml/staghorn/preprocessing"
)

const (
	// neighbours is how many photos each is compared with in each of the orders by hash.
	neighbours = 6
	// maxVersions is the most files that are taken for versions of one photo. More that resemble
	// each other are frames of a scene.
	maxVersions = 16
)

// findDuplicates returns the sets of photos that are one photo: equal files, and those whose signatures
// resemble each other and whose pixels, decoded again, bear that out. It takes n log n time and decodes
// no file twice. With framesToo, it does not tell the frames of a still scene from copies.
func findDuplicates(ctx context.Context, photos []photo, threads int, framesToo bool) ([][]int, error) {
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
	suspects := slices.DeleteFunc(resembling(photos, distinct), func(set []int) bool { return len(set) > maxVersions })
	pairs := make([][][2]int, len(suspects))
	err := parallel(ctx, make([]reader, threads), len(suspects), func(r *reader, i int) (err error) {
		pairs[i], err = r.confirm(photos, suspects[i], framesToo)
		return err
	})
	for _, pair := range slices.Concat(pairs...) {
		same.join(pair[0], pair[1])
	}
	return same.sets(), err
}

// resembling returns the sets among the candidates whose signatures resemble each other. Sorting
// by one word of the hash puts such photos side by side most of the time, and each word is tried.
func resembling(photos []photo, candidates []int) [][]int {
	alike := newPartition(len(photos))
	order, hashes := make([]uint64, len(candidates)), make([]hash, len(candidates))
	for word := range hashWords {
		for at, i := range candidates {
			order[at] = uint64(photos[i].signature.hash.word(word))<<32 | uint64(i)
		}
		slices.Sort(order)
		for at, key := range order {
			hashes[at] = photos[uint32(key)].signature.hash
		}
		for at, key := range order {
			for next := at + 1; next < min(at+1+neighbours, len(order)); next++ {
				a, b := int(uint32(key)), int(uint32(order[next]))
				if hashes[at].distance(&hashes[next]) <= maxHashDistance && photos[a].signature.resembles(&photos[b].signature) {
					alike.join(a, b)
				}
			}
		}
	}
	return alike.sets()
}

// confirm returns the pairs among the suspects that are one photo. They are compared in colour, on
// the finest grid at which the smallest of them can be expected to agree with its original.
func (r *reader) confirm(photos []photo, suspects []int, framesToo bool) ([][2]int, error) {
	const pixelsPerCell, finestGrid = 6, 64
	side := finestGrid
	for _, i := range suspects {
		side = max(signatureSide, min(side, photos[i].info.Width/pixelsPerCell, photos[i].info.Height/pixelsPerCell))
	}
	var grids [][]float32
	var exposures []exposure
	var pairs [][2]int
	for _, i := range suspects {
		var grid []float32
		err := r.decodeAgain(photos[i].path, photos[i].fingerprint, func(pixels *preprocessing.Pixels) error {
			grid = slices.Clone(r.shrinker.shrink(pixels, side))
			exposures = append(exposures, exposureOf(photos[i].info, r.file.Bytes(), pixels))
			return nil
		})
		if err != nil {
			return nil, err
		}
		for at, earlier := range grids {
			if samePhoto(grid, earlier) && (framesToo || !exposures[at].isOtherFrame(&exposures[len(grids)])) {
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

// exposure tells another frame of a still scene from a copy, which differs as little.
type exposure struct {
	info    preprocessing.Info
	tables  string  // a JPEG file's quantization tables
	samples []uint8 // spread evenly over the pixels
}

func exposureOf(info preprocessing.Info, file []byte, pixels *preprocessing.Pixels) exposure {
	const samples = 16 << 10
	e := exposure{info: info, tables: quantizationTables(file)}
	for i := 0; i < len(pixels.Data); i += len(pixels.Data)/samples | 1 {
		e.samples = append(e.samples, pixels.Data[i])
	}
	return e
}

// isOtherFrame reports whether two files have one size and encoding, and yet their pixels differ.
// Saving a photo again in the same way changes them by less than a level.
func (e *exposure) isOtherFrame(other *exposure) bool {
	if e.info != other.info || e.tables != other.tables || len(e.samples) != len(other.samples) {
		return false
	}
	squares := 0
	for i, level := range e.samples {
		difference := int(level) - int(other.samples[i])
		squares += difference * difference
	}
	return squares > len(e.samples)
}

// quantizationTables returns the segments that set a JPEG file's quality, and "" for any other file.
func quantizationTables(file []byte) string {
	const tablesMarker, scanMarker = 0xdb, 0xda
	var tables []byte
	rest, isJPEG := bytes.CutPrefix(file, []byte{0xff, 0xd8})
	for isJPEG && len(rest) >= 4 && rest[0] == 0xff && rest[1] != scanMarker {
		end := min(2+int(binary.BigEndian.Uint16(rest[2:])), len(rest))
		if rest[1] == tablesMarker {
			tables = append(tables, rest[:end]...)
		}
		rest = rest[end:]
	}
	return string(tables)
}
