package port

import (
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
)

const builtins = "print len range int float str list tuple dict enumerate zip reversed sorted round min max isinstance type exec eval setattr"

// callBuiltin knows Python's own functions, and those for paths, arithmetic and arguments.
func (in *interpreter) callBuiltin(name external, c call) (value, bool) {
	first, last := c.first(), name.last()
	switch {
	case name.in("builtins"):
		return in.builtin(last, c), true
	case name == "os.path.join" || name == "pathlib.Path":
		var parts []string
		for _, part := range c.positional {
			text, ok := part.(string)
			if !ok || !in.spend(c.origin, len(text)/16) {
				return unknown{originOf(part, c.origin)}, true
			}
			if path.IsAbs(text) {
				parts = nil
			}
			parts = append(parts, text)
		}
		return path.Join(parts...), true
	case name == "os.getcwd":
		return ".", true
	case name == "os.chdir":
		in.notes = append(in.notes, remarkf(c.origin, "the script changes its working folder; the paths below are as it writes them"))
		return nil, true
	case among(string(name), "argparse.ArgumentParser"):
		return &object{class: last, args: &dict{}, origin: c.origin}, true
	case name.in("math", "numpy", "tensorflow") && among(last, "ceil floor exp sqrt cos"):
		if x, ok := number(first); ok {
			result := map[string]func(float64) float64{"ceil": math.Ceil, "floor": math.Floor, "exp": math.Exp, "sqrt": math.Sqrt, "cos": math.Cos}[last](x)
			return arithmetic("+", result, 0, c.origin), true
		}
		_, counts := first.(count)
		return first, counts && among(last, "ceil floor")
	case name.in("math", "numpy") && among(last, "pow power") && len(c.positional) == 2:
		return in.binary("**", first, c.positional[1], c.origin), true
	}
	return nil, false
}

func (in *interpreter) builtin(name string, c call) value {
	first := c.first()
	if among(name, "dict list tuple enumerate zip float") && slices.Contains(c.positional, value(balancedWeights)) {
		return balancedWeights
	}
	x, isNumber := number(first)
	_, counts := first.(count)
	switch {
	case among(name, "exec eval setattr"):
		in.unfollowed(c.origin)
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
		if class, ok := c.positional[1].(external); ok && isLayer && slices.Contains(layerNames, class.last()) {
			return layer.class == currentName(class.last())
		}
	case among(name, "list tuple reversed enumerate zip"):
		return in.sequence(name, c)
	}
	return unknown{originOf(first, c.origin)}
}

func (in *interpreter) length(v value, origin *node) value {
	switch v := v.(type) {
	case *images:
		return v.length()
	case *table, marker:
		return count{factor: 1}
	case *dict:
		if v.open == nil {
			return len(v.keys)
		}
	case *list:
		if v.open == nil {
			return len(v.items)
		} else if isPixels(v) {
			return count{factor: 1}
		}
	}
	return unknown{originOf(v, origin)}
}

// numbers is range. A long one is left unknown, so its loop is followed once.
func (in *interpreter) numbers(c call) value {
	bounds := []value{0, c.first(), 1}
	if len(c.positional) > 1 {
		copy(bounds, c.positional)
	}
	from, a := bounds[0].(int)
	to, b := bounds[1].(int)
	step, d := bounds[2].(int)
	if !a || !b || !d || step == 0 || (to-from)/step > maxItems {
		return unknown{c.origin}
	}
	numbers := in.listOf()
	for i := from; step > 0 && i < to || step < 0 && i > to; i += step {
		in.extend(numbers, i)
	}
	return numbers
}

func (in *interpreter) sequence(name string, c call) value {
	result := in.listOf()
	var columns [][]value
	for _, argument := range c.positional {
		items, known := in.iterate(argument, c.origin)
		if columns = append(columns, items); !known {
			result.open = c.origin
		}
		if name != "zip" {
			break
		}
	}
	if len(columns) == 0 {
		return result
	}
	for i := range len(slices.MinFunc(columns, func(a, b []value) int { return len(a) - len(b) })) {
		row := in.listOf()
		if name == "enumerate" && result.open == nil {
			in.extend(row, in.binary("+", i, c.named("iterable start").or("start", 0), c.origin))
		} else if name == "enumerate" {
			in.extend(row, unknown{c.origin})
		}
		for _, column := range columns {
			in.extend(row, column[i])
		}
		if among(name, "enumerate zip") {
			in.extend(result, row)
		} else {
			in.extend(result, row.items[0])
		}
	}
	if name == "reversed" {
		slices.Reverse(result.items)
	}
	return result
}

func (in *interpreter) collectionMethod(receiver value, name string, c call) (value, bool) {
	switch receiver := receiver.(type) {
	case *list:
		switch items, known := itemsOf(c.first()); {
		case name == "append":
			in.extend(receiver, c.first())
		case name == "extend" && known:
			in.extend(receiver, items...)
		case name == "extend":
			receiver.items, receiver.open = append(receiver.items, c.first()), c.origin
		case among(name, "insert pop remove sort reverse clear"):
			receiver.open = c.origin
		}
	case *dict:
		switch {
		case among(name, "update pop clear setdefault"):
			*receiver = dict{open: c.origin}
		case receiver.open != nil:
		case name == "get" && isScalar(c.first()):
			return receiver.or(c.first(), c.named("key default").get("default")), true
		case among(name, "keys values items"):
			view := in.listOf()
			for _, key := range receiver.keys {
				in.extend(view, map[string]value{"keys": key, "values": receiver.get(key), "items": in.listOf(key, receiver.get(key))}[name])
			}
			return view, true
		}
	case string:
		part, isText := c.first().(string)
		switch {
		case name == "format":
			return in.format(receiver, `\{\}`, in.listOf(c.positional...), c.origin), true
		case name == "lower":
			return strings.ToLower(receiver), true
		case name == "startswith" && isText:
			return strings.HasPrefix(receiver, part), true
		case name == "endswith" && isText:
			return strings.HasSuffix(receiver, part), true
		}
	}
	return unknown{c.origin}, true
}

// format fills a template whose fields all match a pattern.
func (in *interpreter) format(template, pattern string, filling value, origin *node) value {
	items, isList := itemsOf(filling)
	if !isList {
		items = []value{filling}
	}
	pieces := regexp.MustCompile(pattern).Split(template, -1)
	if len(pieces) != len(items)+1 {
		return unknown{origin}
	}
	text := pieces[0]
	for i, item := range items {
		if !isScalar(item) || len(text) > maxText || !in.spend(origin, len(text)/64) {
			return unknown{originOf(item, origin)}
		}
		text += fmt.Sprint(item) + pieces[i+1]
	}
	return text
}

// parserMethod gives each command-line option its default.
func (in *interpreter) parserMethod(parser *object, name string, c call) value {
	switch name {
	case "add_argument":
		option := ""
		for _, flag := range c.positional {
			if text, _ := flag.(string); !strings.HasPrefix(option, "--") {
				option = text
			}
		}
		initial := c.keywords.or("default", map[value]value{"store_true": false, "store_false": true}[c.keywords.get("action")])
		if initial == nil {
			initial = unknown{c.origin}
		}
		parser.args.set(c.keywords.or("dest", strings.ReplaceAll(strings.TrimLeft(option, "-"), "-", "_")), initial)
	case "parse_args":
		in.notes = append(in.notes, remarkf(c.origin, "command-line options have their defaults"))
		return &instance{attributes: parser.args, origin: c.origin}
	}
	return unknown{c.origin}
}
