package port

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

func (in *interpreter) operation(n *node) value {
	switch n.kind {
	case "binary_operator":
		return in.binary(n.field("operator").text, in.eval(n.field("left")), in.eval(n.field("right")), n)
	case "unary_operator":
		return in.binary(n.field("operator").text, 0, in.eval(n.field("argument")), n)
	case "not_operator":
		argument := in.eval(n.field("argument"))
		if holds, known := truth(argument); known {
			return !holds
		} else if test, ok := argument.(fileTest); ok {
			test.negated = !test.negated
			return test
		}
	case "boolean_operator":
		return in.logical(n)
	case "conditional_expression":
		if holds, known := truth(in.eval(n.children[1])); holds && known {
			return in.eval(n.children[0])
		} else if known {
			return in.eval(n.children[2])
		}
	case "comparison_operator":
		for i := 1; i+1 < len(n.children); i += 2 {
			operator := strings.Join(strings.Fields(n.children[i].text), " ")
			a, b := in.eval(n.children[i-1]), in.eval(n.children[i+1])
			in.spend(n, sizeOf(b))
			holds, known := compare(operator, a, b)
			if test, ok := in.compareNames(operator, a, b, n); ok && len(n.children) == 3 {
				return test
			} else if !known {
				return unknown{n}
			} else if !holds {
				return false
			}
		}
		return true
	}
	return unknown{n}
}

func compare(operator string, a, b value) (holds, known bool) {
	if classes, _ := a.(count); classes.folders > 0 && classes.factor == 1 {
		a = classes.folders
	}
	x, isNumber := number(a)
	y, bothNumbers := number(b)
	switch operator {
	case "in", "not in":
		items, known := itemsOf(b)
		if d, ok := b.(*dict); ok {
			items, known = d.keys, d.open == nil
		}
		holds, known = slices.Contains(items, a), known && isScalar(a) && !slices.ContainsFunc(items, func(v value) bool { return !isScalar(v) })
		if whole, ok := b.(string); ok {
			var part string
			part, known = a.(string)
			holds = strings.Contains(whole, part)
		}
		return holds == (operator == "in"), known
	case "==", "is", "!=", "is not":
		_, defined := truth(a)
		_, isPath := a.(entry)
		known = isScalar(a) && isScalar(b) || b == nil && (defined || isPath || isPixels(a))
		return (a == b || isNumber && bothNumbers && x == y) == (operator == "==" || operator == "is"), known
	}
	return map[string]bool{"<": x < y, "<=": x <= y, ">": x > y, ">=": x >= y}[operator], isNumber && bothNumbers
}

func (in *interpreter) binary(operator string, a, b value, n *node) value {
	if _, leads := number(a); leads && (operator == "*" || operator == "+") {
		a, b = b, a
	}
	if among(operator, "+ /") && (isEntry(a) || isEntry(b)) {
		return in.joinPath(strings.TrimPrefix(operator, "+"), n, a, b)
	}
	y, byNumber := number(b)
	switch a := a.(type) {
	case int, float64:
		if byNumber {
			return arithmetic(operator, a, b, n)
		}
	case count:
		if other, ok := b.(count); ok && operator == "-" && other.batches == a.batches {
			a.factor -= other.factor
			return a
		} else if ok && operator == "+" && a.listed && other.listed && a.factor == other.factor { // class by class
			a.of = nil
			return a
		} else if byNumber && operator == "*" {
			a.factor *= y
			return a
		} else if byNumber && y != 0 && among(operator, "/ //") {
			a.factor /= y
			return a
		}
	case statistic:
		if byNumber && operator == "+" && a.deviation && math.Abs(y) <= 1e-5 {
			return a
		}
	case *images:
		return a.arithmetic(operator, b, n)
	case *tensor:
		return in.tensorArithmetic(operator, a, b, n)
	case string:
		if other, ok := b.(string); ok && among(operator, "+ /") && len(a)+len(other) < maxText {
			in.spend(n, (len(a)+len(other))/64)
			return a + strings.TrimPrefix(operator, "+") + other
		} else if operator == "%" {
			return in.percentFormat(a, b, n)
		}
	case *list:
		if other, ok := b.(*list); ok && operator == "+" {
			joined := in.listOf(slices.Concat(a.items, other.items)...)
			joined.open = cmp.Or(a.open, other.open)
			return joined
		} else if times, ok := b.(int); ok && operator == "*" && a.open == nil && times >= 0 && times <= maxItems/max(len(a.items), 1) {
			return in.listOf(slices.Repeat(a.items, times)...)
		}
	}
	return unknown{originOf(a, originOf(b, n))}
}

func arithmetic(operator string, a, b value, n *node) value {
	x, _ := number(a)
	y, _ := number(b)
	result, known := map[string]float64{
		"+": x + y, "-": x - y, "*": x * y, "/": x / y, "//": math.Floor(x / y), "%": x - y*math.Floor(x/y), "**": math.Pow(x, y),
	}[operator]
	if !known || math.IsNaN(result) || math.Abs(result) > 1<<53 {
		return unknown{n}
	}
	_, whole := a.(int)
	if _, both := b.(int); whole && both && operator != "/" && result == math.Trunc(result) {
		return int(result)
	}
	return result
}

// logical is "and" and "or".
func (in *interpreter) logical(n *node) value {
	decides := n.field("operator").text == "or"
	left := in.eval(n.field("left"))
	holds, known := truth(left)
	if known && holds == decides {
		return left
	}
	right := in.eval(n.field("right"))
	if known {
		return right
	}
	if holds, known = truth(right); known && holds == decides {
		if _, isFlag := right.(bool); isFlag {
			return right
		}
		return unknown{n}
	}
	one, tests := left.(fileTest)
	other, bothTest := right.(fileTest)
	switch {
	case tests && (known || bothTest && other.among == nil && !other.exists):
		return one
	case tests && bothTest && one.among == nil && (other.among == nil || !decides && !other.negated):
		return other
	}
	return unknown{n}
}
