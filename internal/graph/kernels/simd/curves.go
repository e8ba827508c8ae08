package simd

import "math"

// Curve is an activation that is not a mere limit. The zero Curve changes nothing.
type Curve int

// The curves. GELU is the exact one, by the error function.
const (
	GELU Curve = iota + 1
	Swish
	HardSwish
	geluSlope
	swishSlope
	hardSwishSlope
)

// Slope returns the derivative of one of the named curves.
func (c Curve) Slope() Curve { return c + geluSlope - GELU }

// At returns the value of the curve. The assembly is within 3e-7 of it, or that share of a value above 1,
// and within 2e-6 of a slope.
func (c Curve) At(x float64) float64 {
	switch c {
	case GELU:
		return x * math.Erfc(-x/math.Sqrt2) / 2
	case Swish:
		return x / (1 + math.Exp(-x))
	case HardSwish:
		return x * min(max(x/6+0.5, 0), 1)
	case geluSlope:
		return math.Erfc(-x/math.Sqrt2)/2 + x*math.Exp(-x*x/2)/math.Sqrt(2*math.Pi)
	case swishSlope:
		sigmoid := 1 / (1 + math.Exp(-x))
		return sigmoid + x*sigmoid*(1-sigmoid)
	case hardSwishSlope:
		if math.Abs(x) >= 3 {
			return max(0, math.Copysign(1, x))
		}
		return x/3 + 0.5
	}
	return x
}

// Activation describes Values = Curve(Values) for one vector in each of Rows rows, which lie Row apart.
type Activation struct {
	Values    []float32
	Rows, Row int
	Curve     Curve
}

// Activate applies a curve.
func (s Set) Activate(p *Activation) {
	reach((p.Rows-1)*p.Row+s.Lanes, p.Values)
	if s.assembly {
		s.activate(p)
		return
	}
	for i := range p.Rows {
		row := p.Values[i*p.Row:][:s.Lanes]
		for j, x := range row {
			row[j] = float32(p.Curve.At(float64(x)))
		}
	}
}

// Softmax describes a softmax down each column of Rows vectors, which lie Row apart, but for its
// division: Values = exp((Values - the column's maximum) * Factor), and Inverses = 1 / the column's sum.
// Factor is above 0.
type Softmax struct {
	Values, Inverses []float32
	Rows, Row        int
	Factor           float32
}

// Exponentiate computes the terms of a softmax. A NaN in a column is its inverse.
func (s Set) Exponentiate(p *Softmax) {
	reach((p.Rows-1)*p.Row+s.Lanes, p.Values)
	reach(s.Lanes, p.Inverses)
	if s.assembly {
		s.exponentiate(p)
		return
	}
	for j := range s.Lanes {
		largest, sum := p.Values[j], float32(0)
		for i := range p.Rows {
			largest = max(largest, p.Values[i*p.Row+j])
		}
		for i := range p.Rows {
			value := &p.Values[i*p.Row+j]
			*value = float32(math.Exp(float64((*value - largest) * p.Factor)))
			sum += *value
		}
		p.Inverses[j] = 1 / sum
	}
}
