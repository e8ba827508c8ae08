package libraries

import (
	"math"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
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

// callBuiltin knows what Python's own functions do with the libraries' values.
func (in *tracer) callBuiltin(name string, c python.Call) (python.Value, bool) {
	first := c.First()
	whole, counts := first.(Count)
	switch {
	case python.Among(name, "dict list tuple enumerate zip float") && slices.Contains(c.Positional, python.Value(BalancedWeights)):
		return BalancedWeights, true
	case name == "open":
		return opened{first}, true
	case name == "str" && isEntry(first), python.Among(name, "int float round") && counts:
		return first, true
	case name == "len":
		return in.length(first, c.Origin)
	case name == "range":
		if len(c.Positional) > 1 {
			whole, _ = c.Positional[1].(Count)
		}
		isEvery := len(c.Positional) < 2 || first == 0 && (len(c.Positional) == 2 || c.Positional[2] == 1)
		return &python.List{Items: []python.Value{rows{share: 1, one: true}}, Open: c.Origin, Born: in.Steps}, isEvery && whole.Factor == 1
	case name == "sum" && len(c.Positional) == 1:
		if l, ok := first.(*python.List); ok && len(l.Items) > 0 && isListed(l.Items[0]) {
			total, _ := in.Sum(l, c.Origin)
			return total, isListed(total)
		}
	case name == "isinstance" && len(c.Positional) == 2:
		class, _ := c.Positional[1].(python.External)
		layer, isLayer := first.(*Object)
		return isLayer && layer.Class == currentName(class.Last()), isLayer && slices.Contains(LayerNames, class.Last())
	}
	return nil, false
}

func isListed(v python.Value) bool { files, _ := v.(Count); return files.Listed }

func (in *tracer) length(v python.Value, origin *python.Node) (python.Value, bool) {
	switch v := v.(type) {
	case interface{ length() python.Value }:
		return v.length(), true
	case *table, python.Marker:
		return Count{Factor: 1}, true
	case *python.List:
		if v.Open == nil || len(v.Items) == 0 {
			break
		} else if x := in.asImages(v, origin); x != nil {
			return x.length(), true
		}
		return in.listingLength(v, origin), true
	}
	return nil, false
}

// callMath knows the functions for arithmetic, and tqdm's wrappers of loops.
func (in *tracer) callMath(name python.External, c python.Call) (python.Value, bool) {
	first, last := c.First(), name.Last()
	switch {
	case name.In("tqdm") && last == "trange":
		return in.Call(python.External("builtins.range"), c), true
	case name.In("tqdm") && strings.HasPrefix(last, "tqdm"):
		return first, true
	case name.In("math", "numpy", "tensorflow") && python.Among(last, "ceil floor exp sqrt cos"):
		if x, ok := python.Number(first); ok {
			result := map[string]func(float64) float64{"ceil": math.Ceil, "floor": math.Floor, "exp": math.Exp, "sqrt": math.Sqrt, "cos": math.Cos}[last](x)
			return in.Binary("+", result, 0, c.Origin), true
		}
		_, counts := first.(Count)
		return first, counts && python.Among(last, "ceil floor")
	case name.In("math", "numpy", "tensorflow") && len(c.Positional) == 2 && len(c.Keywords.Keys) == 0 && !strings.Contains(string(name), "layers"):
		if operator, ok := map[string]string{"pow": "**", "power": "**", "multiply": "*", "divide": "/", "true_divide": "/", "add": "+", "subtract": "-"}[last]; ok {
			return in.Binary(operator, first, c.Positional[1], c.Origin), true
		}
	case name == "numpy.prod":
		factors, known := python.ItemsOf(first)
		var product python.Value = 1
		for _, factor := range factors {
			product = in.Binary("*", product, factor, c.Origin)
		}
		return product, known && in.Spend(c.Origin, len(factors))
	case name == "numpy.concatenate" && c.Keywords.Has("axis") && c.Keywords.Get("axis") == nil: // joins shapes
		parts, known := python.ItemsOf(first)
		joined := in.ListOf(slices.Concat(python.Each(parts, python.Alternatives)...)...)
		return joined, known && !isPixels(joined)
	}
	return nil, false
}
