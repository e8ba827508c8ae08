package python

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

func (in *Interpreter) operation(n *Node) Value {
	switch n.Kind {
	case "binary_operator":
		return in.Binary(n.field("operator").Text, in.eval(n.field("left")), in.eval(n.field("right")), n)
	case "unary_operator":
		return in.Binary(n.field("operator").Text, 0, in.eval(n.field("argument")), n)
	case "not_operator":
		argument := in.eval(n.field("argument"))
		if holds, known := Truth(argument); known {
			return !holds
		} else if test, ok := argument.(FileTest); ok {
			test.Negated = !test.Negated
			return test
		}
	case "boolean_operator":
		return in.logical(n)
	case "conditional_expression":
		if holds, known := Truth(in.eval(n.Children[1])); holds && known {
			return in.eval(n.Children[0])
		} else if known {
			return in.eval(n.Children[2])
		}
	case "comparison_operator":
		for i := 1; i+1 < len(n.Children); i += 2 {
			operator := strings.Join(strings.Fields(n.Children[i].Text), " ")
			a, b := in.eval(n.Children[i-1]), in.eval(n.Children[i+1])
			size, _ := sizeOf(b)
			in.Spend(n, size)
			result := in.Compare(operator, a, b, n)
			if result == false || len(n.Children) == 3 {
				return result
			} else if result != true {
				return Unknown{n}
			}
		}
		return true
	}
	return Unknown{n}
}

// Compare returns a bool, or else a condition or an unknown value.
func (in *Interpreter) Compare(operator string, a, b Value, n *Node) Value {
	if result, handled := in.library.OnCompare(operator, a, b, n); handled {
		return result
	} else if holds, known := comparePlain(operator, a, b); known {
		return holds
	}
	return Unknown{n}
}

func comparePlain(operator string, a, b Value) (holds, known bool) {
	x, isNumber := Number(a)
	y, bothNumbers := Number(b)
	switch operator {
	case "in", "not in":
		items, known := ItemsOf(b)
		if d, ok := b.(*Dict); ok {
			items, known = d.Keys, d.Open == nil
		}
		holds, known = slices.Contains(items, a), known && IsScalar(a) && !slices.ContainsFunc(items, func(v Value) bool { return !IsScalar(v) })
		if whole, ok := b.(string); ok {
			var part string
			part, known = a.(string)
			holds = strings.Contains(whole, part)
		}
		return holds == (operator == "in"), known
	case "==", "is", "!=", "is not":
		_, defined := Truth(a)
		known = IsScalar(a) && IsScalar(b) || b == nil && defined
		return (a == b || isNumber && bothNumbers && x == y) == (operator == "==" || operator == "is"), known
	}
	return map[string]bool{"<": x < y, "<=": x <= y, ">": x > y, ">=": x >= y}[operator], isNumber && bothNumbers
}

func (in *Interpreter) Binary(operator string, a, b Value, n *Node) Value {
	if _, leads := Number(a); leads && (operator == "*" || operator == "+") {
		a, b = b, a
	}
	if result, handled := in.library.OnBinary(operator, a, b, n); handled {
		return result
	}
	switch a := a.(type) {
	case int, float64:
		if _, byNumber := Number(b); byNumber {
			return arithmetic(operator, a, b, n)
		}
	case string:
		if other, ok := b.(string); ok && operator == "+" && len(a)+len(other) < MaxText {
			in.Spend(n, (len(a)+len(other))/64)
			return a + other
		} else if operator == "%" {
			return in.percentFormat(a, b, n)
		}
	case *List:
		if other, ok := b.(*List); ok && operator == "+" {
			joined := in.ListOf(slices.Concat(a.Items, other.Items)...)
			joined.Open = cmp.Or(a.Open, other.Open)
			return joined
		} else if times, ok := b.(int); ok && operator == "*" && a.Open == nil && times >= 0 && times <= MaxItems/max(len(a.Items), 1) {
			return in.ListOf(slices.Repeat(a.Items, times)...)
		}
	}
	return Unknown{OriginOf(a, OriginOf(b, n))}
}

func arithmetic(operator string, a, b Value, n *Node) Value {
	x, _ := Number(a)
	y, _ := Number(b)
	result, known := map[string]float64{
		"+": x + y, "-": x - y, "*": x * y, "/": x / y, "//": math.Floor(x / y), "%": x - y*math.Floor(x/y), "**": math.Pow(x, y),
	}[operator]
	if !known || math.IsNaN(result) || math.Abs(result) > 1<<53 {
		return Unknown{n}
	}
	_, whole := a.(int)
	if _, both := b.(int); whole && both && operator != "/" && result == math.Trunc(result) {
		return int(result)
	}
	return result
}

// logical is "and" and "or".
func (in *Interpreter) logical(n *Node) Value {
	decides := n.field("operator").Text == "or"
	left := in.eval(n.field("left"))
	holds, known := Truth(left)
	if known && holds == decides {
		return left
	}
	right := in.eval(n.field("right"))
	if known {
		return right
	}
	if holds, known = Truth(right); known && holds == decides {
		if _, isFlag := right.(bool); isFlag {
			return right
		}
		return Unknown{n}
	}
	one, tests := left.(FileTest)
	other, bothTest := right.(FileTest)
	switch {
	case tests && (known || bothTest && other.Names == nil && !other.Exists):
		return one
	case tests && bothTest && one.Names == nil && (other.Names == nil || !decides && !other.Negated):
		return other
	}
	return Unknown{n}
}
