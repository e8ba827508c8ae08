package port

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// placeholder stands where a value could not be ported.
const placeholder = "FILL_IN"

// draft is a config being written.
type draft struct {
	sections *dict
	problems []remark // what the user must settle
	notes    []remark // what the user should know
	budget   int
}

func (d *draft) problem(about *node, format string, args ...any) {
	d.problems = append(d.problems, remarkf(about, format, args...))
}

func (d *draft) note(about *node, format string, args ...any) {
	d.notes = append(d.notes, remarkf(about, format, args...))
}

func (d *draft) section(name string) *dict {
	if !d.sections.has(name) {
		d.sections.set(name, &dict{})
	}
	return d.sections.get(name).(*dict)
}

// plain returns a value as a config holds it. One that is not known becomes the placeholder and a problem.
func (d *draft) plain(v value, key value, n *node) value {
	if d.budget++; d.budget > maxSteps/10 {
		v = unknown{n}
	}
	switch v := v.(type) {
	case nil, bool, int, float64, string:
		return v
	case external:
		if v.isKeras() {
			return v.last()
		}
	case *object:
		d.problems = append(d.problems, v.problems...)
		return d.spec(v.class, v.args, v.origin)
	case *list:
		if v.open == nil {
			items := &list{}
			for _, item := range v.items {
				items.items = append(items.items, d.plain(item, key, n))
			}
			return items
		}
	case *dict:
		if v.open == nil {
			return d.arguments(v, n)
		}
	}
	origin := originOf(v, n)
	d.problem(origin, "%v depends on %s; write its value in place of %s", key, origin.excerpt(), placeholder)
	return placeholder
}

func (d *draft) arguments(args *dict, n *node) *dict {
	if args.open != nil {
		d.problem(args.open, "the arguments in %s are not known; add them", args.open.excerpt())
	}
	known := &dict{}
	for _, key := range args.keys {
		if v := args.get(key); v != nil && isScalar(key) {
			known.set(key, d.plain(v, key, n))
		}
	}
	return known
}

func (d *draft) spec(class string, args *dict, n *node) value {
	if known := d.arguments(args, n); len(known.keys) > 0 {
		return dictOf(class, known)
	}
	return class
}

func plainName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

var (
	plainText   = regexp.MustCompile(`^[A-Za-z_/][\w./-]*$`)
	specialText = regexp.MustCompile(`^(?i:true|false|null|yes|no|on|off|y|n)$`)
)

// flowText writes a value as YAML on one line.
func flowText(v value) string {
	budget := maxItems * 10
	var write func(v value) string
	write = func(v value) string {
		var parts []string
		if budget--; budget < 0 {
			return placeholder
		}
		switch v := v.(type) {
		case nil:
			return "null"
		case bool, int:
			return fmt.Sprint(v)
		case float64:
			if inverse := 1 / v; math.Abs(inverse-255) < 1e-9 || math.Abs(inverse-127.5) < 1e-9 {
				return fmt.Sprintf("1/%.4g", inverse)
			}
			return strconv.FormatFloat(v, 'g', 12, 64)
		case string:
			if plainText.MatchString(v) && !specialText.MatchString(v) {
				return v
			}
			return strconv.Quote(strings.ToValidUTF8(v, "?"))
		case *list:
			for _, item := range v.items {
				parts = append(parts, write(item))
			}
			return "[" + strings.Join(parts, ", ") + "]"
		case *dict:
			if v == nil {
				return "null"
			}
			for _, key := range v.keys {
				parts = append(parts, write(key)+": "+write(v.get(key)))
			}
			return "{" + strings.Join(parts, ", ") + "}"
		}
		return placeholder
	}
	return write(v)
}

// body writes the sections, with one line for each layer, filter, callback and stage.
func (d *draft) body() string {
	var text strings.Builder
	for _, name := range strings.Fields("seed data preprocess augment model compile fit") {
		section, nested := d.sections.get(name).(*dict)
		if !nested && d.sections.get(name) != nil {
			fmt.Fprintf(&text, "%s: %s\n", name, flowText(d.sections.get(name)))
		}
		if !nested || len(section.keys) == 0 {
			continue
		}
		fmt.Fprintf(&text, "%s:\n", name)
		for _, key := range section.keys {
			items, _ := itemsOf(section.get(key))
			if len(items) == 0 || !among(fmt.Sprint(key), "layers filters callbacks stages") {
				fmt.Fprintf(&text, "  %s: %s\n", key, flowText(section.get(key)))
				continue
			}
			fmt.Fprintf(&text, "  %s:\n", key)
			for _, item := range items {
				line := flowText(item)
				if entry, ok := item.(*dict); ok && len(entry.keys) == 1 {
					line = line[1 : len(line)-1]
				}
				fmt.Fprintf(&text, "    - %s\n", line)
			}
		}
	}
	return text.String()
}

// sentences returns remarks as printable lines, each once.
func sentences(remarks []remark) (lines []string) {
	for _, r := range remarks {
		line := strings.Map(func(letter rune) rune {
			if unicode.IsPrint(letter) {
				return letter
			}
			return ' '
		}, fmt.Sprintf("%.400s", r))
		if !slices.Contains(lines, line) && len(lines) < maxItems/10 {
			lines = append(lines, line)
		}
	}
	return lines
}

// result writes the config. Each problem becomes a key that no config has, so that whatever reads
// the file refuses it and quotes the problem.
func (d *draft) result(title string) *Result {
	r := &Result{Problems: sentences(d.problems)}
	var text strings.Builder
	for _, line := range sentences(append([]remark{{text: title}}, d.notes...)) {
		fmt.Fprintf(&text, "# %s\n", line)
	}
	for _, line := range r.Problems {
		key := "TO DO " + strings.ReplaceAll(line, ":", " ") + ", then delete this line"
		fmt.Fprintf(&text, "'%s':\n", strings.ReplaceAll(key, "'", "''"))
	}
	r.Config = []byte(text.String() + d.body())
	return r
}
