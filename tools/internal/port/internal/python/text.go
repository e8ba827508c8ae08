package python

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

func (in *Interpreter) text(n *Node) Value {
	var pieces []Value
	for _, part := range n.Children {
		var piece Value = ""
		switch part.Kind {
		case "string":
			piece = in.text(part)
		case "interpolation":
			if piece = in.eval(part.Children[0]); len(part.Children) > 1 {
				piece = Unknown{n}
			}
		case "string_content":
			if piece = part.Text; !strings.ContainsAny(n.Children[0].Text, "rR") {
				piece = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, `\t`, "\t", "\\\n", "").Replace(part.Text)
			}
		}
		pieces = append(pieces, piece)
	}
	return in.joinText(n, pieces...)
}

// joinText writes pieces one after the other.
func (in *Interpreter) joinText(n *Node, pieces ...Value) Value {
	if joined, handled := in.library.OnJoin(pieces, n); handled {
		return joined
	}
	var text strings.Builder
	for _, piece := range pieces {
		if !IsScalar(piece) || text.Len() > MaxText {
			return Unknown{OriginOf(piece, n)}
		}
		fmt.Fprint(&text, piece)
	}
	in.Spend(n, text.Len()/64)
	return text.String()
}

var (
	percentField = regexp.MustCompile(`%[sdi]`)
	bracedField  = regexp.MustCompile(`\{[^{}]*\}`)
)

func (in *Interpreter) percentFormat(template string, filling Value, n *Node) Value {
	items := Alternatives(filling)
	if len(percentField.FindAllString(template, -1)) != len(items) {
		return Unknown{n}
	}
	return in.fill(template, percentField, n, func(i int, _ string) Value { return items[i] })
}

// fill replaces each field of a template.
func (in *Interpreter) fill(template string, field *regexp.Regexp, n *Node, filling func(i int, field string) Value) Value {
	in.Spend(n, len(template)/16)
	between := field.Split(template, -1)
	pieces := []Value{between[0]}
	for i, text := range field.FindAllString(template, -1) {
		pieces = append(pieces, filling(i, text), between[i+1])
	}
	return in.joinText(n, pieces...)
}

func (in *Interpreter) textMethod(text, name string, c Call) Value {
	part, isText := c.First().(string)
	in.Spend(c.Origin, len(text)/16)
	switch bare := len(c.Positional) == 0; {
	case name == "format" && text != "":
		return in.fill(text, bracedField, c.Origin, func(i int, field string) Value {
			key := strings.Trim(field, "{}")
			if at, err := strconv.Atoi(key); err == nil {
				i = at
			} else if key != "" {
				return c.Keywords.Or(key, Unknown{c.Origin})
			}
			return in.Item(in.ListOf(c.Positional...), i, c.Origin)
		})
	case name == "join":
		items, known := ItemsOf(c.First())
		var pieces []Value
		for _, item := range items {
			pieces = append(pieces, text, item)
		}
		if known && len(items) > 0 {
			return in.joinText(c.Origin, pieces[1:]...)
		}
	case name == "lower":
		return strings.ToLower(text)
	case name == "upper":
		return strings.ToUpper(text)
	case name == "strip" && bare:
		return strings.TrimSpace(text)
	case name == "startswith" && isText:
		return strings.HasPrefix(text, part)
	case name == "endswith" && isText:
		return strings.HasSuffix(text, part)
	case name == "split" && isText && len(c.Positional) == 1:
		return in.ListOf(AsValues(strings.Split(text, part))...)
	}
	return Unknown{c.Origin}
}
