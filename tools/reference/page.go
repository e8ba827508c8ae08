package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/builder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training"
)

const introduction = `# Config reference

Every key and argument, with its default and its limits. [Config](config.md) explains how they are written. An argument
that is given without a name is the entry's first, one value stands for a whole list, and a key with no default is off or
not stated. This page is written from the code by ` + "`make reference`" + `.
`

// explainedIn names the page that says what a section's keys, or a catalog's entries, do.
var explainedIn = map[string]string{
	"data": "data.md", "preprocess": "preprocessing.md", "augment": "preprocessing.md", "filter": "preprocessing.md",
	"model": "transfer.md", "base": "transfer.md", "fit.stages": "transfer.md", "tune": "tuning.md",
	"compile": "config.md#compile", "fit": "config.md#fit", "layer": "config.md#layers", "callback": "training.md#callbacks",
	"regularizer": "config.md#layers", "optimizer": "config.md#compile", "schedule": "config.md#compile", "loss": "config.md#compile",
}

// page gathers the text, and all that could not be described.
type page struct {
	strings.Builder
	comments fieldComments
	err      error
}

// render returns the reference. root is the module's folder, whose comments it reads.
func render(root string) (string, error) {
	p := &page{comments: fieldComments{root, map[string]map[string]string{}}}
	p.WriteString(introduction)
	p.section("", config.Default())
	for _, catalog := range slices.Concat(layers.Catalogs(), builder.Catalogs(), training.Catalogs(), preprocessing.Catalogs()) {
		p.catalog(catalog)
	}
	p.heading("Activations", "")
	fmt.Fprintf(p, "%s. `silu` is `swish`, and `none` is `linear`.\n", codeList(layers.Activations()))
	return p.String(), p.err
}

func (p *page) heading(title, topic string) {
	fmt.Fprintf(p, "\n## %s\n\n", title)
	if link, ok := explainedIn[topic]; ok {
		file, _, _ := strings.Cut(link, "#")
		fmt.Fprintf(p, "Explained in [%s](%s).\n\n", file, link)
	}
}

func (p *page) tableHead(columns ...string) {
	p.tableRow(columns...)
	p.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
}

func (p *page) tableRow(cells ...string) { fmt.Fprintf(p, "| %s |\n", strings.Join(cells, " | ")) }

// section writes the table of a struct's keys, and then those of the sections inside it.
func (p *page) section(path string, defaults any) {
	if path == "" {
		p.heading("The top level", "")
	} else {
		p.heading(path, path)
	}
	p.tableHead("Key", "Default", "Takes", "Note")
	keys := schema.Keys(defaults)
	inside := func(key schema.Key) string { return strings.TrimPrefix(path+"."+key.Name, ".") }
	for _, key := range keys {
		p.tableRow(p.cells(key, inside(key))...)
	}
	for _, key := range keys {
		if inner, ok := sectionOf(key); ok {
			p.section(inside(key), inner)
		}
	}
}

// catalog writes one table. Entries with the same arguments share their rows, and so do arguments that all entries have.
func (p *page) catalog(catalog schema.Catalog) {
	kind := strings.ToUpper(catalog.Kind[:1]) + catalog.Kind[1:]
	p.heading(strings.Replace(kind+"s", "sss", "sses", 1), catalog.Kind)
	p.tableHead(kind, "Argument", "Default", "Takes", "Note")

	var groups []group
	for _, entry := range catalog.Entries {
		rows := p.rows(entry.Keys)
		same := slices.IndexFunc(groups, func(g group) bool { return slices.Equal(g.rows, rows) })
		if same < 0 {
			groups, same = append(groups, group{rows: rows}), len(groups)
		}
		groups[same].names = append(groups[same].names, withAliases(entry.Name, entry.Aliases))
	}
	if shared := append(p.rows(catalog.Shared), takeShared(groups)...); len(shared) > 0 {
		groups = append(groups, group{[]string{"every " + catalog.Kind}, shared})
	}
	for _, g := range groups {
		names := strings.Join(g.names, ", ")
		if len(g.rows) == 0 {
			p.tableRow(names, "", "", "", "")
		}
		for _, row := range g.rows {
			p.tableRow(names, row)
			names = ""
		}
	}
}

// group is the entries of a catalog that have the same arguments, and a row for each of those.
type group struct{ names, rows []string }

func (p *page) rows(keys []schema.Key) []string {
	var rows []string
	for _, key := range keys {
		rows = append(rows, strings.Join(p.cells(key, ""), " | "))
	}
	return rows
}

// takeShared moves out the rows that several groups all have, except each group's first argument.
func takeShared(groups []group) []string {
	var shared []string
	for _, row := range slices.Clone(groups[0].rows) {
		if len(groups) == 1 || slices.ContainsFunc(groups, func(g group) bool { return slices.Index(g.rows, row) < 1 }) {
			continue
		}
		shared = append(shared, row)
		for i := range groups {
			groups[i].rows = slices.DeleteFunc(groups[i].rows, func(other string) bool { return other == row })
		}
	}
	return shared
}

// cells returns a key's name, its default, what it takes and a note. path is the heading of its own section, if it is one.
func (p *page) cells(key schema.Key, path string) []string {
	comment, commentErr := p.comments.of(key.Owner, key.Field)
	note, whenUnset := splitComment(comment)
	if whenUnset != "" && !key.Value.IsZero() {
		note = strings.Replace(comment, "nil:", "`null`:", 1)
	}
	initial, defaultErr := defaultOf(key, whenUnset)
	takes, takesErr := valuesOf(key, path)
	p.err = errors.Join(p.err, commentErr, defaultErr, takesErr)
	return []string{withAliases(key.Name, key.Aliases), initial, takes, strings.ReplaceAll(note, "*", `\*`)}
}

func withAliases(name string, aliases []string) string {
	if len(aliases) == 0 {
		return "`" + name + "`"
	}
	return "`" + name + "` (" + codeList(aliases) + ")"
}

func codeList(words []string) string { return "`" + strings.Join(words, "`, `") + "`" }
