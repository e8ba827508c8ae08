package simd

import "math"

// Descent describes a step of Adam or, without Means, of RMSprop, on Vectors vectors of weights:
//
//	Means   += (Gradients - Means) * MeanRate
//	Squares += (Gradients² - Squares) * SquareRate
//	Weights -= Rate * (Means, or else Gradients) / (√(Squares + Inner) + Outer)
type Descent struct {
	Weights, Gradients, Means, Squares       []float32
	Vectors                                  int
	Rate, MeanRate, SquareRate, Inner, Outer float32
}

// Descend takes the step.
func (s Set) Descend(p *Descent) {
	count := p.Vectors * s.Lanes
	reach(count, p.Weights, p.Gradients, p.Squares)
	if p.Means != nil {
		reach(count, p.Means)
	}
	if s.assembly {
		s.descend(p)
		return
	}
	for i, g := range p.Gradients[:count] {
		p.Squares[i] += (g*g - p.Squares[i]) * p.SquareRate
		if p.Means != nil {
			p.Means[i] += (g - p.Means[i]) * p.MeanRate
			g = p.Means[i]
		}
		p.Weights[i] -= p.Rate * g / (float32(math.Sqrt(float64(p.Squares[i]+p.Inner))) + p.Outer)
	}
}
