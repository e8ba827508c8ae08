package starter

import (
	"math"

	"github.com/staghorn-ml/staghorn/internal/dataset"
)

// longInput returns the height and width of DINOv2's input for a set whose typical photo is at least twice as long
// as it is broad, and nil for any other. It has about the photos' shape, and at most the square's number of patches.
func longInput(listing *dataset.Listing) []int {
	const (
		surveyed                = 31
		patch, squareSide       = 14, 16 // in pixels, and in patches
		leastAspect, mostAspect = 2, 4
	)
	var photos choices
	if photos.survey(listing.Sample(surveyed)) != nil { // the run says what is wrong with the images
		return nil
	}
	height, width := photos.TypicalHeight, photos.TypicalWidth
	aspect := float64(max(height, width)) / float64(min(height, width))
	if aspect < leastAspect {
		return nil
	}
	short := int(math.Round(squareSide / math.Sqrt(min(aspect, mostAspect))))
	long := squareSide * squareSide / short
	if height > width {
		return []int{long * patch, short * patch}
	}
	return []int{short * patch, long * patch}
}
