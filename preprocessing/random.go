package preprocessing

import (
	"math"
	"math/rand/v2"

	"github.com/staghorn-ml/staghorn/config"
)

// draws is the random numbers of one purpose for one image. Unlike a rand.Rand, it stays on the stack.
type draws struct{ rand.PCG }

// The purposes have separate streams, so that adding a colour change to a config leaves the
// geometry of each image as it was.
const (
	forGeometry = iota
	forColor
	forMasks
	forMixUp
	forFirstFlip
)

func newDraws(seed int64, epoch, index, purpose int) (d draws) {
	for _, part := range [...]uint64{uint64(seed), uint64(epoch), uint64(index), uint64(purpose)} {
		d.Seed(d.Uint64()^part, d.Uint64()+part)
	}
	return d
}

// unit is uniform from 0 up to, but not including, 1.
func (d *draws) unit() float64 { return float64(d.Uint64()>>11) / (1 << 53) }

func (d *draws) between(low, high float64) float64 { return low + (high-low)*d.unit() }

func (d *draws) within(limit float64) float64 { return d.between(-limit, limit) }

func (d *draws) below(count int) int { return int(d.unit() * float64(count)) }

func (d *draws) sign() float64 { return float64(2*d.below(2) - 1) }

func (d *draws) factor(bounds config.Factors) float64 {
	if bounds.IsZero() {
		return 1
	}
	return d.between(bounds[0], bounds[1])
}

// shift returns a distance in pixels, by ImageDataGenerator's rules.
func (d *draws) shift(s config.Shift, side int) float64 {
	distance, largest := d.within(s.Range), s.Range
	if len(s.Choices) > 0 {
		distance = d.sign() * s.Choices[d.below(len(s.Choices))]
		for _, choice := range s.Choices {
			largest = max(largest, math.Abs(choice))
		}
	} else if s.Range == math.Trunc(s.Range) {
		distance = math.Trunc(distance)
	}
	if largest < 1 {
		return distance * float64(side)
	}
	return distance
}
