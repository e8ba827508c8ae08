package builder

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// resizeGrid scales a square grid of vectors to rows by columns, as PyTorch's bicubic interpolate does.
func resizeGrid(grid []float32, side, rows, columns int, antialias bool) []float32 {
	return resizeAxis(resizeAxis(grid, 1, side, rows, antialias), rows, side, columns, antialias)
}

// resizeAxis scales the middle axis of values of shape (outer, from, any size).
func resizeAxis(values []float32, outer, from, to int, antialias bool) []float32 {
	inner := len(values) / outer / from
	resized := make([]float32, outer*to*inner)
	for position := range to {
		for source, share := range bicubicShares(position, from, to, antialias) {
			for o := 0; o < outer && share != 0; o++ {
				into := resized[(o*to+position)*inner:]
				for i, value := range values[(o*from+source)*inner:][:inner] {
					into[i] += float32(share) * value
				}
			}
		}
	}
	return resized
}

// bicubicShares returns how much each source position adds to one of the result. With antialias, PyTorch
// takes another cubic, widens it when shrinking, and leaves out what lies beyond the edges instead of
// repeating them.
func bicubicShares(position, from, to int, antialias bool) []float64 {
	scale := float64(from) / float64(to)
	centre, shares := (float64(position)+0.5)*scale-0.5, make([]float64, from)
	if antialias {
		for source := range shares {
			shares[source] = cubic((float64(source)-centre)/max(1, scale), -0.5)
		}
		floats.Scale(1/floats.Sum(shares), shares)
		return shares
	}
	for source := int(math.Floor(centre)) - 1; float64(source) < centre+2; source++ {
		shares[min(max(source, 0), from-1)] += cubic(float64(source)-centre, -0.75)
	}
	return shares
}

// cubic is Keys' interpolation kernel, whose slope at a distance of 1 is a.
func cubic(distance, a float64) float64 {
	switch x := math.Abs(distance); {
	case x < 1:
		return ((a+2)*x-(a+3))*x*x + 1
	case x < 2:
		return a * (((x-5)*x+8)*x - 4)
	}
	return 0
}
