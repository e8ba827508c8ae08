// Package interval follows the range of a model's outputs through its last operations.
package interval

import "math"

// Interval is the numbers from Low to High.
type Interval struct{ Low, High float64 }

var (
	// Unit is the range of probabilities.
	Unit = Interval{0, 1}
	// All is the range of a linear layer, and so of logits.
	All = Interval{math.Inf(-1), math.Inf(1)}
	// NotNegative is the range of a rectifier.
	NotNegative = Interval{0, math.Inf(1)}
	// Unknown is a range that could not be worked out. Test for it with [Interval.Known].
	Unknown = Point(math.NaN())
)

// Point returns the range of a constant.
func Point(value float64) Interval { return Interval{value, value} }

// Value returns the only number in the range, or NaN.
func (a Interval) Value() float64 {
	if a.Low != a.High {
		return math.NaN()
	}
	return a.Low
}

// Known reports whether the range was worked out.
func (a Interval) Known() bool { return a.Low <= a.High }

// InUnit reports whether the range lies within 0 and 1, but for the rounding of float32.
func (a Interval) InUnit() bool { return a.Low > -1e-5 && a.High < 1+1e-5 }

// Hull returns the range of a value that comes from either.
func Hull(a, b Interval) Interval { return Interval{min(a.Low, b.Low), max(a.High, b.High)} }

// Max returns the range of the larger of two values.
func Max(a, b Interval) Interval { return Interval{max(a.Low, b.Low), max(a.High, b.High)} }

// Min returns the range of the smaller of two values.
func Min(a, b Interval) Interval { return Interval{min(a.Low, b.Low), min(a.High, b.High)} }

// Add returns the range of a sum. What is added to a linear output, such as a bias, need not be known.
func Add(a, b Interval) Interval {
	if a == All || b == All {
		return All
	}
	return Interval{a.Low + b.Low, a.High + b.High}
}

// Subtract returns the range of a difference.
func Subtract(a, b Interval) Interval { return Add(a, Interval{-b.High, -b.Low}) }

// Multiply returns the range of a product. It is unknown where zero meets infinity, as in x * sigmoid(x).
func Multiply(a, b Interval) Interval {
	p, q, r, s := a.Low*b.Low, a.Low*b.High, a.High*b.Low, a.High*b.High
	return Interval{min(p, q, r, s), max(p, q, r, s)}
}
