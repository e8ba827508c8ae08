package libraries

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// commandLine is what the script is started with, and what it declares.
type commandLine struct {
	words    []string
	taken    bool     // whether the script looked at them
	switches []string // the options that take no value
	flags    *parser  // Abseil's
}

// parser is an ArgumentParser.
type parser struct {
	options  []option
	defaults *python.Dict
}

// option is a call of add_argument.
type option struct {
	spellings []string
	name      python.Value
	args      *python.Dict
	origin    *python.Node
}

func (o option) isPositional() bool { return !strings.HasPrefix(o.spellings[0], "-") }

func (in *tracer) argv(n *python.Node) python.Value {
	if in.taken = true; len(in.words) == 0 {
		return python.Unknown{Origin: n}
	}
	return in.ListOf(append([]python.Value{in.File()}, python.AsValues(in.words)...)...)
}

// callOptions knows argparse and Abseil's flags.
func (in *tracer) callOptions(name python.External, c python.Call) (python.Value, bool) {
	kind, defines := strings.CutPrefix(name.Last(), "DEFINE_")
	switch {
	case name == "argparse.ArgumentParser":
		return &parser{defaults: &python.Dict{}}, true
	case !name.In("absl", "tensorflow"):
	case defines:
		args := c.Named("name default help")
		flag, _ := args.Get("name").(string)
		declared := python.DictOf("default", args.Get("default"), "type", map[string]python.Value{"integer": python.External("builtins.int"), "float": python.External("builtins.float")}[kind])
		if strings.HasPrefix(kind, "bool") {
			declared.Set("action", "store_true")
		}
		in.flags = cmp.Or(in.flags, &parser{defaults: &python.Dict{}})
		return in.parserMethod(in.flags, "add_argument", python.Call{Positional: []python.Value{"--" + flag}, Keywords: declared, Origin: c.Origin}), true
	case strings.HasSuffix(string(name), ".app.run"):
		return in.Call(c.Named("main").Or("main", in.Variable("main")), python.CallWith(c.Origin, python.Unknown{Origin: c.Origin})), true
	}
	return nil, false
}

func (in *tracer) parserMethod(p *parser, name string, c python.Call) python.Value {
	switch name {
	case "add_argument":
		o, longest := option{args: c.Keywords, origin: c.Origin}, ""
		for _, spelling := range c.Positional {
			text, _ := spelling.(string)
			if o.spellings = append(o.spellings, text); !strings.HasPrefix(longest, "--") {
				longest = text
			}
		}
		if o.name = c.Keywords.Or("dest", strings.ReplaceAll(strings.TrimLeft(longest, "-"), "-", "_")); longest == "" {
			break
		}
		if p.options = append(p.options, o); c.Keywords.Get("action") == "store_true" {
			in.switches = append(in.switches, longest)
		}
	case "add_argument_group", "add_mutually_exclusive_group":
		return p
	case "set_defaults":
		in.Spread(p.defaults, c.Keywords, c.Origin)
	case "parse_args", "parse_known_args":
		if given := c.Named("args").Get("args"); given != nil && python.IsOn(given) {
			break
		} else if name == "parse_args" {
			return in.parse(p, true, c.Origin)
		}
		return in.ListOf(in.parse(p, false, c.Origin), python.Unknown{Origin: c.Origin})
	}
	return python.Unknown{Origin: c.Origin}
}

// parse gives each option its value from the command line, or else its default. If strict, every word must be taken.
func (in *tracer) parse(p *parser, strict bool, n *python.Node) *python.Instance {
	in.Spend(n, len(p.options)*(1+len(in.words)))
	if in.taken = true; len(in.words) == 0 {
		in.note(n, "command-line options have their defaults; others can follow `--` after the file's name")
	}
	values := &python.Dict{Born: in.Steps}
	var waiting []option
	for _, o := range p.options {
		initial := o.args.Or("default", map[python.Value]python.Value{"store_true": false, "store_false": true}[o.args.Get("action")])
		if text, ok := initial.(string); ok {
			initial = in.converted(o, text)
		}
		if python.IsOn(o.args.Get("required")) || o.isPositional() && !o.args.Has("default") {
			initial = python.Unknown{Origin: o.origin}
		}
		if o.isPositional() {
			waiting = append(waiting, o)
		}
		if !values.Has(o.name) {
			values.Set(o.name, initial)
		}
	}
	in.Spread(values, p.defaults, n)
	for words := in.words; len(words) > 0; {
		spelling, attached, joined := strings.Cut(words[0], "=")
		at := slices.IndexFunc(p.options, func(o option) bool { return !o.isPositional() && slices.Contains(o.spellings, spelling) })
		switch {
		case at >= 0 && joined:
			in.take(p.options[at], []string{attached}, values)
			words = words[1:]
		case at >= 0:
			words = in.take(p.options[at], words[1:], values)
		case len(waiting) > 0 && !isOptionWord(words[0]):
			words, waiting = in.take(waiting[0], words, values), waiting[1:]
		default:
			if strict {
				in.Err = cmp.Or(in.Err, fmt.Errorf("%v: the script takes no argument %q", n.At, words[0]))
			}
			words = words[1:]
		}
	}
	return &python.Instance{Attributes: values, Origin: n}
}

func isOptionWord(word string) bool {
	_, err := strconv.ParseFloat(word, 64)
	return strings.HasPrefix(word, "-") && err != nil
}

// take sets an option from the words that follow it, and returns the rest.
func (in *tracer) take(o option, words []string, values *python.Dict) []string {
	action, nargs := o.args.Or("action", "store"), o.args.Get("nargs")
	if action != "store" {
		constants := python.DictOf("store_true", true, "store_false", false, "store_const", o.args.Get("const"))
		values.Set(o.name, constants.Or(action, python.Unknown{Origin: o.origin}))
		return words
	}
	most, counted := nargs.(int)
	several := counted || nargs == "+" || nargs == "*"
	taken := in.ListOf()
	for len(words) > 0 && !isOptionWord(words[0]) && (len(taken.Items) < max(most, 1) || several && !counted) {
		taken.Items, words = append(taken.Items, in.converted(o, words[0])), words[1:]
	}
	switch {
	case several:
		values.Set(o.name, taken)
	case len(taken.Items) == 0:
		in.Err = cmp.Or(in.Err, fmt.Errorf("%v: the script's option %s needs a value", o.origin.At, o.spellings[0]))
	default:
		values.Set(o.name, taken.Items[0])
	}
	return words
}

func (in *tracer) converted(o option, word string) python.Value {
	if convert := o.args.Get("type"); convert != nil {
		return in.Call(convert, python.CallWith(o.origin, word))
	}
	return word
}
