package libheif

import (
	"image"
	"slices"
)

// placement follows the crops, turns and mirrorings that make the image from the coded picture. They are
// applied here, as libheif 1.19 shifts the chroma of odd sizes and refuses some crops.
type placement struct {
	size               image.Point // so far
	first, right, down image.Point // in the coded picture: the top left pixel, and a step in each direction
	// Whether the latest libheif would interpolate 4:2:0 and 4:2:2 chroma, because a step splits its pairs.
	splits420, splits422 bool
}

func placementOf(size image.Point) placement {
	return placement{size: size, right: image.Pt(1, 0), down: image.Pt(0, 1)}
}

func (p *placement) at(x, y int) image.Point { return p.first.Add(p.right.Mul(x)).Add(p.down.Mul(y)) }

func (p *placement) crop(part image.Rectangle) {
	part = part.Intersect(image.Rectangle{Max: p.size})
	p.splits422 = p.splits422 || part.Min.X%2 == 1
	p.splits420 = p.splits420 || part.Min.X%2 == 1 || part.Min.Y%2 == 1
	p.first, p.size = p.at(part.Min.X, part.Min.Y), part.Size()
}

// turn goes counter-clockwise, by a multiple of 90 degrees.
func (p *placement) turn(degrees int) {
	oddWidth, oddHeight := p.size.X%2 == 1, p.size.Y%2 == 1
	p.splits422 = p.splits422 || degrees%180 == 90 || degrees == 180 && oddHeight
	p.splits420 = p.splits420 || (degrees == 90 || degrees == 180) && oddWidth || degrees >= 180 && oddHeight
	for range degrees / 90 {
		p.first, p.right, p.down, p.size = p.at(p.size.X-1, 0), p.down, p.right.Mul(-1), image.Pt(p.size.Y, p.size.X)
	}
}

func (p *placement) mirror(leftAndRight bool) {
	p.splits422 = p.splits422 || leftAndRight && p.size.X%2 == 1
	p.splits420 = p.splits420 || p.size.X%2 == 1 || p.size.Y%2 == 1
	if leftAndRight {
		p.first, p.right = p.at(p.size.X-1, 0), p.right.Mul(-1)
	} else {
		p.first, p.down = p.at(0, p.size.Y-1), p.down.Mul(-1)
	}
}

// part returns the pixels of the coded picture that the image shows.
func (p *placement) part() image.Rectangle {
	if p.size.X < 1 || p.size.Y < 1 {
		return image.Rectangle{}
	}
	part := image.Rectangle{p.first, p.at(p.size.X-1, p.size.Y-1)}.Canon()
	part.Max = part.Max.Add(image.Pt(1, 1))
	return part
}

// orientation returns the EXIF tag that turns those pixels upright.
func (p *placement) orientation() int {
	return 1 + slices.Index([][4]int{
		{1, 0, 0, 1}, {-1, 0, 0, 1}, {-1, 0, 0, -1}, {1, 0, 0, -1}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, -1, 0}, {0, 1, -1, 0},
	}, [4]int{p.right.X, p.right.Y, p.down.X, p.down.Y})
}
