package port

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func (in *interpreter) text(n *node) value {
	var pieces []value
	for _, part := range n.children {
		var piece value = ""
		switch part.kind {
		case "string":
			piece = in.text(part)
		case "interpolation":
			if piece = in.eval(part.children[0]); len(part.children) > 1 {
				piece = unknown{n}
			}
		case "string_content":
			if piece = part.text; !strings.ContainsAny(n.children[0].text, "rR") {
				piece = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, `\t`, "\t", "\\\n", "").Replace(part.text)
			}
		}
		pieces = append(pieces, piece)
	}
	return in.joinText(n, pieces...)
}

// joinText writes pieces one after the other. If one comes from a folder's listing, so does the result.
func (in *interpreter) joinText(n *node, pieces ...value) value {
	if slices.ContainsFunc(pieces, isEntry) {
		return in.joinPath("", n, pieces...)
	}
	var text strings.Builder
	for _, piece := range pieces {
		if !isScalar(piece) || text.Len() > maxText {
			return unknown{originOf(piece, n)}
		}
		fmt.Fprint(&text, piece)
	}
	in.spend(n, text.Len()/64)
	return text.String()
}

var (
	percentField = regexp.MustCompile(`%[sdi]`)
	bracedField  = regexp.MustCompile(`\{[^{}]*\}`)
)

func (in *interpreter) percentFormat(template string, filling value, n *node) value {
	items, isList := itemsOf(filling)
	if !isList {
		items = []value{filling}
	}
	if len(percentField.FindAllString(template, -1)) != len(items) {
		return unknown{n}
	}
	return in.fill(template, percentField, n, func(i int, _ string) value { return items[i] })
}

// fill replaces each field of a template.
func (in *interpreter) fill(template string, field *regexp.Regexp, n *node, filling func(i int, field string) value) value {
	in.spend(n, len(template)/16)
	between := field.Split(template, -1)
	pieces := []value{between[0]}
	for i, text := range field.FindAllString(template, -1) {
		pieces = append(pieces, filling(i, text), between[i+1])
	}
	return in.joinText(n, pieces...)
}

func (in *interpreter) textMethod(text, name string, c call) value {
	part, isText := c.first().(string)
	in.spend(c.origin, len(text)/16)
	switch bare := len(c.positional) == 0; {
	case name == "format" && text != "":
		return in.fill(text, bracedField, c.origin, func(i int, field string) value {
			key := strings.Trim(field, "{}")
			if at, err := strconv.Atoi(key); err == nil {
				i = at
			} else if key != "" {
				return c.keywords.or(key, unknown{c.origin})
			}
			return in.item(in.listOf(c.positional...), i, c.origin)
		})
	case name == "join":
		items, known := itemsOf(c.first())
		var pieces []value
		for _, item := range items {
			pieces = append(pieces, text, item)
		}
		if known && len(items) > 0 {
			return in.joinText(c.origin, pieces[1:]...)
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
	case name == "split" && isText && len(c.positional) == 1:
		parts := in.listOf()
		for piece := range strings.SplitSeq(text, part) {
			in.extend(parts, piece)
		}
		return parts
	default:
		if result, handled := in.pathMethod(text, name, c); handled {
			return result
		}
	}
	return unknown{c.origin}
}
