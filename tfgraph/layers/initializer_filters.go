package layers

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
)

// The initializers here are for a Conv2D's kernel, and Keras has neither.

// maxPatch is the most values in a patch that Whitening takes: an 11x11 kernel on RGB has 363.
const maxPatch = 512

// dirac makes each of the first filters copy one input channel, and draws the others as HeUniform does.
type dirac struct {
	seeded `yaml:",inline"`
}

func (*dirac) check(shape Shape) error {
	if len(shape) != 4 {
		return fmt.Errorf("the Dirac initializer is for a convolution's kernel, got a weight of shape %v", []int(shape))
	}
	return nil
}

func (*dirac) source(shape Shape, random *rand.Rand) func() float64 {
	channels, filters := shape[2], shape[3]
	centre := (shape[0]-1)/2*shape[1] + (shape[1]-1)/2
	drawn, at := initializerNamed("HeUniform").rule.source(shape, random), -1
	return func() float64 {
		at++
		switch filter := at % filters; {
		case filter >= channels:
			return drawn()
		case at/filters == centre*channels+filter:
			return 1
		}
		return 0
	}
}

// whitening gets its values from [Weight.Whiten]. Until then they are those of GlorotUniform.
type whitening struct {
	Epsilon float64 `yaml:"epsilon" above:"0"` // added to each variance
}

func (*whitening) check(shape Shape) error {
	if len(shape) != 4 {
		return fmt.Errorf("the Whitening initializer is for a convolution's kernel, got a weight of shape %v", []int(shape))
	}
	if patch := shape.Size() / shape[3]; patch > maxPatch || shape[3] > 2*patch {
		return fmt.Errorf("the Whitening initializer takes patches of up to %d values and at most two filters for each, "+
			"got %d values and %d filters", maxPatch, patch, shape[3])
	}
	return nil
}

func (*whitening) source(shape Shape, random *rand.Rand) func() float64 {
	return glorotUniform.rule.source(shape, random)
}

// KerasKnowsInitializer reports whether Keras can load a model that names an initializer's class.
func KerasKnowsInitializer(class string) bool { return class != "Dirac" && class != "Whitening" }

// Whitens reports whether the weight's initializer is Whitening.
func (w *Weight) Whitens() bool {
	_, is := w.Initializer.rule.(*whitening)
	return is
}

// Whiten sets a kernel that [Weight.Whitens] from patches of its input, one in each row. The filters are
// the patches' principal directions, largest first, scaled to a mean square of 1. Each is followed by
// its negative, so that a ReLU loses nothing.
func (w *Weight) Whiten(patches mat.Matrix) error {
	count, size := patches.Dims()
	var moments mat.SymDense
	moments.SymOuterK(1/float64(count), patches.T())
	var eigen mat.EigenSym
	if !eigen.Factorize(&moments, true) {
		return errors.New("the Whitening initializer found no principal directions in the images")
	}
	var directions mat.Dense
	eigen.VectorsTo(&directions)
	variances, filters, epsilon := eigen.Values(nil), w.Shape[3], w.Initializer.rule.(*whitening).Epsilon
	w.Values = make([]float32, size*filters)
	for filter := range filters {
		rank := size - 1 - filter/2
		scale := float64(1-2*(filter%2)) / math.Sqrt(max(variances[rank], 0)+epsilon)
		for at := range size {
			w.Values[at*filters+filter] = float32(scale * directions.At(at, rank))
		}
	}
	return nil
}
