package libraries

import (
	"math"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/port/internal/python"
)

func (in *tracer) OnBinary(operator string, a, b python.Value, n *python.Node) (python.Value, bool) {
	if python.Among(operator, "+ /") && (isEntry(a) || isEntry(b)) {
		return in.joinPath(strings.TrimPrefix(operator, "+"), n, a, b), true
	}
	y, byNumber := python.Number(b)
	switch a := a.(type) {
	case Count:
		return a.arithmetic(operator, b)
	case statistic:
		return a, byNumber && operator == "+" && a.deviation && math.Abs(y) <= 1e-5
	case *Images:
		return a.arithmetic(operator, b, n), true
	case *Tensor:
		return in.tensorArithmetic(operator, a, b, n), true
	case string:
		if other, ok := b.(string); ok && operator == "/" { // a pathlib.Path
			return in.Binary("+", a+"/", other, n), true
		}
	}
	return nil, false
}

func (c Count) arithmetic(operator string, operand python.Value) (Count, bool) {
	y, byNumber := python.Number(operand)
	switch other, byCount := operand.(Count); {
	case byCount && operator == "-" && other.Batches == c.Batches:
		c.Factor -= other.Factor
	case byCount && operator == "+" && c.Listed && other.Listed && c.Factor == other.Factor: // class by class
		c.Of = nil
	case byNumber && operator == "*":
		c.Factor *= y
	case byNumber && y != 0 && python.Among(operator, "/ //"):
		c.Factor /= y
	default:
		return c, false
	}
	return c, true
}

// OnInPlace changes an array of images for all who hold it.
func (in *tracer) OnInPlace(old, result python.Value, n *python.Node) python.Value {
	before, isArray := old.(*Images)
	if after, ok := result.(*Images); isArray && ok && !in.Doubts(before.born) {
		*before = *after
		return before
	} else if isArray {
		before.Problems = before.failed(n).Problems
	}
	return result
}

func (in *tracer) OnCompare(operator string, a, b python.Value, n *python.Node) (python.Value, bool) {
	if classes, _ := a.(Count); classes.folders > 0 && classes.Factor == 1 {
		return in.Compare(operator, classes.folders, b, n), true
	} else if b == nil && (isEntry(a) || isPixels(a)) { // which are never None, as text is not
		return in.Compare(operator, "", nil, n), true
	}
	return in.compareNames(operator, a, b, n)
}

// OnJoin makes text that holds a name from a folder's listing such a name too.
func (in *tracer) OnJoin(pieces []python.Value, n *python.Node) (python.Value, bool) {
	if !slices.ContainsFunc(pieces, isEntry) {
		return nil, false
	}
	return in.joinPath("", n, pieces...), true
}
