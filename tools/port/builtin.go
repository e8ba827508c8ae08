package port

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const builtins = "print len range int float str list tuple dict enumerate zip reversed sorted round min max isinstance type exec eval " +
	"getattr hasattr setattr super vars sum abs bool open map filter"

// callPython knows Python's own functions, and those for arithmetic.
func (in *interpreter) callPython(name external, c call) (value, bool) {
	first, last := c.first(), name.last()
	switch {
	case name.in("builtins"):
		return in.builtin(last, c), true
	case name.in("tqdm") && last == "trange":
		return in.numbers(c), true
	case name.in("tqdm") && strings.HasPrefix(last, "tqdm"):
		return first, true
	case name.in("math", "numpy", "tensorflow") && among(last, "ceil floor exp sqrt cos"):
		if x, ok := number(first); ok {
			result := map[string]func(float64) float64{"ceil": math.Ceil, "floor": math.Floor, "exp": math.Exp, "sqrt": math.Sqrt, "cos": math.Cos}[last](x)
			return arithmetic("+", result, 0, c.origin), true
		}
		_, counts := first.(count)
		return first, counts && among(last, "ceil floor")
	case name.in("math", "numpy", "tensorflow") && len(c.positional) == 2 && len(c.keywords.keys) == 0 && !strings.Contains(string(name), "layers"):
		if operator, ok := map[string]string{"pow": "**", "power": "**", "multiply": "*", "divide": "/", "true_divide": "/", "add": "+", "subtract": "-"}[last]; ok {
			return in.binary(operator, first, c.positional[1], c.origin), true
		}
	case name == "numpy.prod":
		factors, known := itemsOf(first)
		var product value = 1
		for _, factor := range factors {
			product = in.binary("*", product, factor, c.origin)
		}
		return product, known && in.spend(c.origin, len(factors))
	case name == "numpy.concatenate" && c.keywords.has("axis") && c.keywords.get("axis") == nil: // joins shapes
		parts, known := itemsOf(first)
		joined := in.listOf()
		for _, part := range parts {
			if items, isList := itemsOf(part); isList {
				in.extend(joined, items...)
			} else {
				in.extend(joined, part)
			}
		}
		return joined, known && !isPixels(joined)
	}
	return nil, false
}

// reflect is getattr, hasattr and setattr.
func (in *interpreter) reflect(name string, c call) value {
	args := c.named("object name value")
	attribute, named := args.get("name").(string)
	holder, isOwn := c.first().(*instance)
	switch {
	case !named && name == "setattr":
		in.unfollowed(c.origin)
	case !named:
	case name == "setattr":
		in.setAttribute(c.first(), attribute, args.get("value"), c.origin)
	case isOwn && holder.attributes.open == nil:
		v, found := in.instanceAttribute(holder, attribute, c.origin)
		if name == "hasattr" {
			return found
		} else if found {
			return v
		} else if args.has("value") {
			return args.get("value")
		}
	case name == "getattr":
		return in.attribute(c.first(), attribute, c.origin)
	}
	return unknown{c.origin}
}

func (in *interpreter) builtin(name string, c call) value {
	first := c.first()
	if among(name, "dict list tuple enumerate zip float") && slices.Contains(c.positional, value(balancedWeights)) {
		return balancedWeights
	}
	x, isNumber := number(first)
	_, counts := first.(count)
	text, isText := first.(string)
	switch {
	case among(name, "getattr hasattr setattr"):
		return in.reflect(name, c)
	case among(name, "exec eval"):
		in.unfollowed(c.origin)
	case name == "super":
		return in.lookup(&node{text: superName, at: c.origin.at})
	case name == "vars":
		if holder, ok := first.(*instance); ok {
			return holder.attributes
		}
	case name == "open":
		return opened{first}
	case name == "sum" && len(c.positional) == 1:
		return in.sum(first, c.origin)
	case name == "abs" && isNumber && x < 0:
		return arithmetic("-", 0, first, c.origin)
	case name == "abs" && isNumber, name == "str" && isEntry(first):
		return first
	case name == "bool":
		if holds, known := truth(first); known {
			return holds
		}
	case among(name, "int float") && isText:
		if parsed, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && math.Abs(parsed) < 1<<53 {
			return in.builtin(name, call{[]value{parsed}, c.keywords, c.origin})
		}
	case among(name, "map filter") && len(c.positional) == 2:
		return in.mapped(name == "filter", c)
	case name == "sorted":
		return in.sorted(first, c)
	case name == "dict" && len(c.positional) == 1:
		entries := &dict{born: in.steps}
		in.dictMethod(entries, "update", c)
		return entries
	case name == "len":
		return in.length(first, c.origin)
	case among(name, "int float round") && counts:
		return first
	case name == "int" && isNumber:
		return int(x)
	case name == "round" && isNumber && len(c.positional) == 1:
		return int(math.RoundToEven(x))
	case name == "float" && isNumber:
		return x
	case name == "str" && isScalar(first):
		return fmt.Sprint(first)
	case among(name, "min max") && len(c.positional) == 2:
		if less, known := compare("<", first, c.positional[1]); known && less == (name == "min") {
			return first
		} else if known {
			return c.positional[1]
		}
	case name == "range":
		return in.numbers(c)
	case name == "dict" && len(c.positional) == 0:
		c.keywords.born = in.steps
		return c.keywords
	case name == "isinstance" && len(c.positional) == 2:
		layer, isLayer := first.(*object)
		if class, ok := c.positional[1].(external); ok && isScalar(first) && among(string(class), "builtins.int builtins.float builtins.str") {
			return strings.HasPrefix(fmt.Sprintf("%T", first), class.last())
		}
		if class, ok := c.positional[1].(external); ok && isLayer && slices.Contains(layerNames, class.last()) {
			return layer.class == currentName(class.last())
		}
	case among(name, "list tuple reversed enumerate zip"):
		return in.sequence(name, c)
	}
	return unknown{originOf(first, c.origin)}
}
