package python

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const builtins = "print len range int float str list tuple dict enumerate zip reversed sorted round min max isinstance type exec eval " +
	"getattr hasattr setattr super vars sum abs bool open map filter"

// reflect is getattr, hasattr and setattr.
func (in *Interpreter) reflect(name string, c Call) Value {
	args := c.Named("object name value")
	attribute, named := args.Get("name").(string)
	holder, isOwn := c.First().(*Instance)
	switch {
	case !named && name == "setattr":
		in.Unfollowed(c.Origin)
	case !named:
	case name == "setattr":
		in.setAttribute(c.First(), attribute, args.Get("value"), c.Origin)
	case isOwn && holder.Attributes.Open == nil:
		v, found := in.instanceAttribute(holder, attribute, c.Origin)
		if name == "hasattr" {
			return found
		} else if found {
			return v
		} else if args.Has("value") {
			return args.Get("value")
		}
	case name == "getattr":
		return in.Attribute(c.First(), attribute, c.Origin)
	}
	return Unknown{c.Origin}
}

func (in *Interpreter) builtin(name string, c Call) Value {
	first := c.First()
	x, isNumber := Number(first)
	text, isText := first.(string)
	switch {
	case Among(name, "getattr hasattr setattr"):
		return in.reflect(name, c)
	case Among(name, "exec eval"):
		in.Unfollowed(c.Origin)
	case name == "super":
		return in.lookup(&Node{Text: superName, At: c.Origin.At})
	case name == "vars":
		if holder, ok := first.(*Instance); ok {
			return holder.Attributes
		}
	case name == "sum" && len(c.Positional) == 1:
		if total, known := in.Sum(first, c.Origin); known {
			return total
		}
		return Unknown{c.Origin}
	case name == "abs" && isNumber && x < 0:
		return arithmetic("-", 0, first, c.Origin)
	case name == "abs" && isNumber:
		return first
	case name == "bool":
		if holds, known := Truth(first); known {
			return holds
		}
	case Among(name, "int float") && isText:
		if parsed, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && math.Abs(parsed) < 1<<53 {
			return in.builtin(name, Call{[]Value{parsed}, c.Keywords, c.Origin})
		}
	case Among(name, "map filter") && len(c.Positional) == 2:
		return in.mapped(name == "filter", c)
	case name == "sorted":
		return in.sorted(first, c)
	case name == "dict" && len(c.Positional) == 1:
		entries := &Dict{Born: in.Steps}
		in.dictMethod(entries, "update", c)
		return entries
	case name == "len":
		if size, known := sizeOf(first); known {
			return size
		}
	case name == "int" && isNumber:
		return int(x)
	case name == "round" && isNumber && len(c.Positional) == 1:
		return int(math.RoundToEven(x))
	case name == "float" && isNumber:
		return x
	case name == "str" && IsScalar(first):
		return fmt.Sprint(first)
	case Among(name, "min max") && len(c.Positional) == 2:
		if less, known := Truth(in.Compare("<", first, c.Positional[1], c.Origin)); known && less == (name == "min") {
			return first
		} else if known {
			return c.Positional[1]
		}
	case name == "range":
		return in.numbers(c)
	case name == "dict" && len(c.Positional) == 0:
		c.Keywords.Born = in.Steps
		return c.Keywords
	case name == "isinstance" && len(c.Positional) == 2:
		if class, ok := c.Positional[1].(External); ok && IsScalar(first) && Among(string(class), "builtins.int builtins.float builtins.str") {
			return strings.HasPrefix(fmt.Sprintf("%T", first), class.Last())
		}
	case Among(name, "list tuple reversed enumerate zip"):
		return in.sequence(name, c)
	}
	return Unknown{OriginOf(first, c.Origin)}
}
