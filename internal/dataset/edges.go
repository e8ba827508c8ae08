package dataset

import (
	"math"
	"slices"
)

// edges holds the direction of an image's gradient in each inner cell of a gray grid. Strong gradients
// all have about the same length, so exposure changes little, and an object counts only for its area.
type edges struct {
	side    int
	vectors []int8 // x and y of each cell
}

// edgeLength is the length of the vector of a very strong gradient.
const edgeLength = 127

// edgesOf applies Sobel's operator to a square grid of gray levels.
func edgesOf[T uint8 | float32](gray []T, gridSide int) edges {
	side := gridSide - 2
	gradients, total := make([]float32, 0, 2*side*side), float32(0)
	for y := range side {
		above, row, below := gray[y*gridSide:][:gridSide], gray[(y+1)*gridSide:][:gridSide], gray[(y+2)*gridSide:][:gridSide]
		var sums, rises [3]float32 // down each of the last three columns
		for x := range row {
			sums[0], sums[1], sums[2] = sums[1], sums[2], float32(above[x])+2*float32(row[x])+float32(below[x])
			rises[0], rises[1], rises[2] = rises[1], rises[2], float32(below[x])-float32(above[x])
			if x >= 2 {
				dx, dy := (sums[2]-sums[0])/8, (rises[0]+2*rises[1]+rises[2])/8
				gradients, total = append(gradients, dx, dy), total+sqrt(dx*dx+dy*dy)
			}
		}
	}
	// Gradients below this many levels a cell are mostly noise, and get short vectors.
	faint := max(0.5, 0.4*total/float32(side*side))
	e := edges{side: side, vectors: make([]int8, len(gradients))}
	for i := 0; i < len(gradients); i += 2 {
		dx, dy := gradients[i], gradients[i+1]
		scale := edgeLength / sqrt(dx*dx+dy*dy+faint*faint)
		e.vectors[i], e.vectors[i+1] = int8(dx*scale), int8(dy*scale)
	}
	return e
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// smoothness is how well the edges agree with themselves two cells further on, where noise does not.
func (e edges) smoothness() float32 {
	return (e.correlate(e, shift{2, 0}).correlation + e.correlate(e, shift{0, 2}).correlation) / 2
}

// shift is how far one grid's content lies from another's, in cells.
type shift struct{ x, y int }

// match is how well two images' edges agree at the shift that suits them best.
type match struct {
	shift       shift
	correlation float32
	detail      float32 // the vectors' variance: near 0 for a plain image or an even slope, at most 1
}

// match tries each shift within radius of start, and goes on from the best while a step improves it.
func (e edges) match(other edges, start shift, radius int) match {
	best, bestProduct := start, float32(math.Inf(-1))
	for centre, tried := start, (shift{e.side, e.side}); ; centre, radius = best, 1 {
		for y := centre.y - radius; y <= centre.y+radius; y++ {
			for x := centre.x - radius; x <= centre.x+radius; x++ {
				if max(abs(x), abs(y)) > e.side/4 || max(abs(x-tried.x), abs(y-tried.y)) <= 1 {
					continue
				}
				if product := e.meanProduct(other, shift{x, y}); product > bestProduct {
					best, bestProduct = shift{x, y}, product
				}
			}
		}
		if tried = centre; max(abs(best.x-centre.x), abs(best.y-centre.y)) < radius {
			return e.correlate(other, best)
		}
	}
}

// overlap returns the parts of row y of the overlap that each has.
func (e edges) overlap(other edges, s shift, y int) (own, others []int8) {
	width := 2 * (e.side - abs(s.x))
	return e.vectors[2*((y+max(0, -s.y))*e.side+max(0, -s.x)):][:width], other.vectors[2*((y+max(0, s.y))*e.side+max(0, s.x)):][:width]
}

func (e edges) meanProduct(other edges, s shift) float32 {
	sum := 0
	for y := range e.side - abs(s.y) {
		sum += dot(e.overlap(other, s, y))
	}
	return float32(sum) / float32((e.side-abs(s.x))*(e.side-abs(s.y)))
}

func dot(a, b []int8) (sum int) {
	for i := 1; i < len(a) && i < len(b); i += 2 {
		sum += int(a[i-1])*int(b[i-1]) + int(a[i])*int(b[i])
	}
	return sum
}

func (e edges) correlate(other edges, s shift) match {
	var sumA, sumB [2]int // of x and y
	var aa, bb int
	width, height := e.side-abs(s.x), e.side-abs(s.y)
	for y := range height {
		a, b := e.overlap(other, s, y)
		for i := 1; i < len(a) && i < len(b); i += 2 {
			ax, ay, bx, by := int(a[i-1]), int(a[i]), int(b[i-1]), int(b[i])
			sumA[0], sumA[1], aa = sumA[0]+ax, sumA[1]+ay, aa+ax*ax+ay*ay
			sumB[0], sumB[1], bb = sumB[0]+bx, sumB[1]+by, bb+bx*bx+by*by
		}
	}
	cells := float32(width * height)
	covariance := func(meanProduct float32, u, v [2]int) float32 {
		return (meanProduct - float32(u[0]*v[0]+u[1]*v[1])/cells/cells) / (edgeLength * edgeLength)
	}
	detail := sqrt(max(0, covariance(float32(aa)/cells, sumA, sumA)*covariance(float32(bb)/cells, sumB, sumB)))
	return match{shift: s, correlation: covariance(e.meanProduct(other, s), sumA, sumB) / max(detail, 1e-3), detail: detail}
}

// medianAgreement returns the median, over tiles of the overlap, of the cosine between the two sets of
// vectors. An object that moves spoils a few tiles only, and a shared outline improves a few only.
func (e edges) medianAgreement(other edges, s shift) float32 {
	const tiles = 6 // on a side
	var ab, aa, bb [tiles * tiles]int
	width, height := e.side-abs(s.x), e.side-abs(s.y)
	for y := range height {
		a, b := e.overlap(other, s, y)
		for column := range tiles {
			from, to, tile := 2*(column*width/tiles), 2*((column+1)*width/tiles), y*tiles/height*tiles+column
			a, b := a[from:to], b[from:to]
			ab[tile], aa[tile], bb[tile] = ab[tile]+dot(a, b), aa[tile]+dot(a, a), bb[tile]+dot(b, b)
		}
	}
	var cosines [tiles * tiles]float32
	for tile := range cosines {
		cosines[tile] = float32(ab[tile]) / max(1, sqrt(float32(aa[tile])*float32(bb[tile])))
	}
	slices.Sort(cosines[:])
	return cosines[len(cosines)/2]
}

// halfWithoutLines takes away the level and upright lines that cross the whole image: each column's median
// from the vectors' x, and each row's from their y. The results are halved, so that they fit.
func (e edges) halfWithoutLines() edges {
	rest, line := edges{side: e.side, vectors: make([]int8, len(e.vectors))}, make([]int8, e.side)
	subtractMedian := func(start, step int) {
		for i := range line {
			line[i] = e.vectors[start+i*step]
		}
		slices.Sort(line)
		for i := range line {
			rest.vectors[start+i*step] = int8((int(e.vectors[start+i*step]) - int(line[e.side/2])) / 2)
		}
	}
	for i := range e.side {
		subtractMedian(2*i, 2*e.side)
		subtractMedian(2*i*e.side+1, 2)
	}
	return rest
}
