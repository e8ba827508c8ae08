package preprocessing

import (
	"image"
	"math"
)

// mask applies the padded crop and then the cutout. Both leave pixels of the level cval.
func (a *Augmenter) mask(c canvas, d *draws) {
	level := float32(a.settings.Cval)
	if padding := a.settings.PaddedCrop; padding > 0 {
		c.slide(image.Pt(d.below(2*padding+1)-padding, d.below(2*padding+1)-padding), level)
	}
	if side := a.settings.Cutout; side > 0 {
		if side < 1 {
			side *= float64(min(c.height, c.width))
		}
		size := int(math.Round(side))
		corner := image.Pt(d.below(c.width)-size/2, d.below(c.height)-size/2)
		c.paint(image.Rect(0, 0, size, size).Add(corner), level)
	}
}

func (c canvas) bounds() image.Rectangle { return image.Rect(0, 0, c.width, c.height) }

func (c canvas) offset(x, y int) int { return (y*c.width + x) * c.channels }

// slide moves the image by whole pixels, and paints what that uncovers.
func (c canvas) slide(by image.Point, level float32) {
	kept := c.bounds().Add(by).Intersect(c.bounds())
	if distance := c.offset(by.X, by.Y); !kept.Empty() {
		copy(c.values[max(0, distance):], c.values[max(0, -distance):])
	}
	c.paint(image.Rect(0, 0, c.width, kept.Min.Y), level)
	c.paint(image.Rect(0, kept.Max.Y, c.width, c.height), level)
	c.paint(image.Rect(0, 0, kept.Min.X, c.height), level)
	c.paint(image.Rect(kept.Max.X, 0, c.width, c.height), level)
}

func (c canvas) paint(area image.Rectangle, level float32) {
	area = area.Intersect(c.bounds())
	for y := area.Min.Y; y < area.Max.Y; y++ {
		fill(c.values[c.offset(area.Min.X, y):c.offset(area.Max.X, y)], []float32{level})
	}
}
