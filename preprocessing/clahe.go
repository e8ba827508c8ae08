package preprocessing

import "math"

// clahe is OpenCV's contrast-limited adaptive histogram equalization: each tile of a grid gets a
// tone curve of its own, and each pixel blends the curves of the four nearest tiles.
type clahe struct {
	ClipLimit    float64  `yaml:"clip_limit" min:"0" max:"1e6"`    // 0: no limit
	TileGridSize [2]int   `yaml:"tile_grid_size" min:"1" max:"64"` // across, down
	Tones        toneMode `yaml:",inline"`
}

func (f *clahe) apply(p *Pixels) { f.Tones.onTones(p, f.equalizeTiles) }

// curve gives the new level for each level.
type curve [256]uint8

// tileColumns says, for each value of a row, which curves it blends.
type tileColumns struct {
	cells      []int32   // where its cell starts in corners
	rightShare []float32 // of the curves on the right
	// corners has 256 entries for each channel of each cell, the space between the centres of four
	// tiles. The bytes of an entry are the new level by the tile at top left, top right, bottom left
	// and bottom right.
	corners []uint32
}

func (f *clahe) equalizeTiles(p *Pixels) {
	across, down := f.TileGridSize[0], f.TileGridSize[1]
	tiled := p
	if p.Width%across != 0 || p.Height%down != 0 { // OpenCV then extends both sides, also one that divides
		tiled = border{0, 0, across - p.Width%across, down - p.Height%down, mirrored}.around(p)
		defer scratchPixels.Put(tiled)
	}
	tileWidth, tileHeight := tiled.Width/across, tiled.Height/down
	curves := f.tileCurves(tiled, tileWidth, tileHeight)
	curvesOf := func(tileY int) []curve {
		return curves[replicated(tileY, down)*across*p.Channels:][:across*p.Channels]
	}

	columns := newTileColumns(p, tileWidth, across)
	loaded := -1
	for y := range p.Height {
		cell, bottomShare := tileCell(y, tileHeight)
		if cell != loaded {
			columns.load(curvesOf(cell-1), curvesOf(cell), p.Channels)
			loaded = cell
		}
		blendCurves(p.row(y), &columns, bottomShare)
	}
}

// tileCurves returns a curve for each channel of each tile, in rows.
func (f *clahe) tileCurves(p *Pixels, tileWidth, tileHeight int) []curve {
	area := tileWidth * tileHeight
	limit := int32(area)
	if f.ClipLimit > 0 {
		limit = int32(max(1, min(f.ClipLimit*float64(area)/256, float64(area))))
	}
	curves := make([]curve, f.TileGridSize[0]*f.TileGridSize[1]*p.Channels)
	next := curves
	for top := 0; top < p.Height; top += tileHeight {
		for left := 0; left < p.Width; left += tileWidth {
			var histograms [3]histogram
			count(&histograms, p, left, top, tileWidth, tileHeight)
			for c := range p.Channels {
				counts := &histograms[c]
				excess := clipCounts(counts, limit)
				if rest := excess % 256; rest > 0 {
					for level, step := int32(0), 256/rest; rest > 0; level, rest = level+step, rest-1 {
						counts[uint8(level)]++
					}
				}
				accumulate(&next[c], counts, excess/256, 255/float32(area))
			}
			next = next[p.Channels:]
		}
	}
	return curves
}

// clipCountsPlain cuts each count down to limit, and returns what it cut off in all.
func clipCountsPlain(counts *histogram, limit int32) (excess int32) {
	for level, count := range counts {
		counts[level] = min(count, limit)
		excess += count - counts[level]
	}
	return excess
}

// accumulatePlain sets dst to the scaled running sum of the counts, each raised by extra.
func accumulatePlain(dst *curve, counts *histogram, extra int32, scale float32) {
	sum := int32(0)
	for level, count := range counts {
		sum += count + extra
		dst[level] = roundLevel(float32(sum) * scale)
	}
}

// tileCell returns the tile whose centre is the first past a pixel, and that tile's share in it.
func tileCell(pixel, tileSize int) (cell int, share float32) {
	position := float32(float32(pixel)*(1/float32(tileSize))) - 0.5
	before := float32(math.Floor(float64(position)))
	return int(before) + 1, position - before
}

func newTileColumns(p *Pixels, tileWidth, across int) tileColumns {
	columns := tileColumns{make([]int32, p.stride()), make([]float32, p.stride()), make([]uint32, (across+1)*p.Channels*256)}
	for x := range p.Width {
		cell, share := tileCell(x, tileWidth)
		for c := range p.Channels {
			columns.cells[x*p.Channels+c], columns.rightShare[x*p.Channels+c] = int32((cell*p.Channels+c)*256), share
		}
	}
	return columns
}

// load fills corners from two rows of tiles.
func (t *tileColumns) load(top, bottom []curve, channels int) {
	for i := range len(top) + channels {
		left, right := i-channels, i
		if left < 0 {
			left = right
		} else if right >= len(top) {
			right = left
		}
		interleave((*[256]uint32)(t.corners[i*256:]), &top[left], &top[right], &bottom[left], &bottom[right])
	}
}

func interleavePlain(dst *[256]uint32, a, b, c, d *curve) {
	for level := range dst {
		dst[level] = uint32(a[level]) | uint32(b[level])<<8 | uint32(c[level])<<16 | uint32(d[level])<<24
	}
}

// blendCurvesPlain maps the values of a row from the index first on.
func blendCurvesPlain(row []uint8, first int, columns *tileColumns, bottomShare float32) {
	weigh := func(a, b, shareOfB float32) float32 { return float32(a*(1-shareOfB)) + float32(b*shareOfB) }
	for i := first; i < len(row); i++ {
		corners, rightShare := columns.corners[columns.cells[i]+int32(row[i])], columns.rightShare[i]
		top := weigh(levels[uint8(corners)], levels[uint8(corners>>8)], rightShare)
		bottom := weigh(levels[uint8(corners>>16)], levels[corners>>24], rightShare)
		row[i] = roundLevel(weigh(top, bottom, bottomShare))
	}
}
