package port

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
	defaults *dict
}

// option is a call of add_argument.
type option struct {
	spellings []string
	name      value
	args      *dict
	origin    *node
}

func (o option) isPositional() bool { return !strings.HasPrefix(o.spellings[0], "-") }

func (in *interpreter) argv(n *node) value {
	if in.taken = true; len(in.words) == 0 {
		return unknown{n}
	}
	words := in.listOf(in.scope.module().vars["__file__"])
	for _, word := range in.words {
		in.extend(words, word)
	}
	return words
}

// callOptions knows argparse and Abseil's flags.
func (in *interpreter) callOptions(name external, c call) (value, bool) {
	kind, defines := strings.CutPrefix(name.last(), "DEFINE_")
	switch {
	case name == "argparse.ArgumentParser":
		return &parser{defaults: &dict{}}, true
	case !name.in("absl", "tensorflow"):
	case defines:
		args := c.named("name default help")
		flag, _ := args.get("name").(string)
		declared := dictOf("default", args.get("default"), "type", map[string]value{"integer": external("builtins.int"), "float": external("builtins.float")}[kind])
		if strings.HasPrefix(kind, "bool") {
			declared.set("action", "store_true")
		}
		in.flags = cmp.Or(in.flags, &parser{defaults: &dict{}})
		return in.parserMethod(in.flags, "add_argument", call{[]value{"--" + flag}, declared, c.origin}), true
	case strings.HasSuffix(string(name), ".app.run"):
		return in.call(c.named("main").or("main", in.scope.vars["main"]), call{[]value{unknown{c.origin}}, &dict{}, c.origin}), true
	}
	return nil, false
}

func (in *interpreter) parserMethod(p *parser, name string, c call) value {
	switch name {
	case "add_argument":
		o, longest := option{args: c.keywords, origin: c.origin}, ""
		for _, spelling := range c.positional {
			text, _ := spelling.(string)
			if o.spellings = append(o.spellings, text); !strings.HasPrefix(longest, "--") {
				longest = text
			}
		}
		if o.name = c.keywords.or("dest", strings.ReplaceAll(strings.TrimLeft(longest, "-"), "-", "_")); longest == "" {
			break
		}
		if p.options = append(p.options, o); c.keywords.get("action") == "store_true" {
			in.switches = append(in.switches, longest)
		}
	case "add_argument_group", "add_mutually_exclusive_group":
		return p
	case "set_defaults":
		in.spread(p.defaults, c.keywords, c.origin)
	case "parse_args", "parse_known_args":
		if given := c.named("args").get("args"); given != nil && isOn(given) {
			break
		} else if name == "parse_args" {
			return in.parse(p, true, c.origin)
		}
		return in.listOf(in.parse(p, false, c.origin), unknown{c.origin})
	}
	return unknown{c.origin}
}

// parse gives each option its value from the command line, or else its default. If strict, every word must be taken.
func (in *interpreter) parse(p *parser, strict bool, n *node) *instance {
	in.spend(n, len(p.options)*(1+len(in.words)))
	if in.taken = true; len(in.words) == 0 {
		in.note(n, "command-line options have their defaults; others can follow `--` after the file's name")
	}
	values := &dict{born: in.steps}
	var waiting []option
	for _, o := range p.options {
		initial := o.args.or("default", map[value]value{"store_true": false, "store_false": true}[o.args.get("action")])
		if text, ok := initial.(string); ok {
			initial = in.converted(o, text)
		}
		if isOn(o.args.get("required")) || o.isPositional() && !o.args.has("default") {
			initial = unknown{o.origin}
		}
		if o.isPositional() {
			waiting = append(waiting, o)
		}
		if !values.has(o.name) {
			values.set(o.name, initial)
		}
	}
	in.spread(values, p.defaults, n)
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
				in.err = cmp.Or(in.err, fmt.Errorf("%v: the script takes no argument %q", n.at, words[0]))
			}
			words = words[1:]
		}
	}
	return &instance{attributes: values, origin: n}
}

func isOptionWord(word string) bool {
	_, err := strconv.ParseFloat(word, 64)
	return strings.HasPrefix(word, "-") && err != nil
}

// take sets an option from the words that follow it, and returns the rest.
func (in *interpreter) take(o option, words []string, values *dict) []string {
	action, nargs := o.args.or("action", "store"), o.args.get("nargs")
	if action != "store" {
		constants := dictOf("store_true", true, "store_false", false, "store_const", o.args.get("const"))
		values.set(o.name, constants.or(action, unknown{o.origin}))
		return words
	}
	most, counted := nargs.(int)
	several := counted || nargs == "+" || nargs == "*"
	taken := in.listOf()
	for len(words) > 0 && !isOptionWord(words[0]) && (len(taken.items) < max(most, 1) || several && !counted) {
		taken.items, words = append(taken.items, in.converted(o, words[0])), words[1:]
	}
	switch {
	case several:
		values.set(o.name, taken)
	case len(taken.items) == 0:
		in.err = cmp.Or(in.err, fmt.Errorf("%v: the script's option %s needs a value", o.origin.at, o.spellings[0]))
	default:
		values.set(o.name, taken.items[0])
	}
	return words
}

func (in *interpreter) converted(o option, word string) value {
	if convert := o.args.get("type"); convert != nil {
		return in.call(convert, call{[]value{word}, &dict{}, o.origin})
	}
	return word
}
