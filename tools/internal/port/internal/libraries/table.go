package libraries

import (
	"cmp"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// table is a DataFrame of paths and labels: a CSV file, or columns that the script made.
type table struct {
	source   source
	columns  *python.Dict
	rows     rows
	narrowed *python.Node // the code that picked some of its rows
}

// callTable knows the functions of pandas that make a table.
func (in *tracer) callTable(name python.External, c python.Call) (python.Value, bool) {
	if !name.In("pandas") {
		return nil, false
	}
	t := &table{source: source{Origin: c.Origin}, columns: &python.Dict{}, rows: rows{share: 1}}
	switch first, args := c.First(), c.Named("data index columns"); name.Last() {
	case "read_csv":
		if path, ok := first.(string); ok && len(args.Without("dtype", "encoding").Keys) == 1 {
			t.source = source{Path: path}
		}
	case "Series":
		t.columns.Set(args.Get("name"), first)
	case "concat":
		parts, _ := python.ItemsOf(first)
		for _, part := range parts {
			if other, ok := part.(*table); ok && args.Get("axis") == 1 && other.narrowed == nil && other.rows == t.rows {
				in.Spread(t.columns, other.columns, c.Origin)
			}
		}
	case "DataFrame":
		names, _ := python.ItemsOf(args.Get("columns"))
		if records, ok := first.(*python.List); ok && records.Open != nil {
			for i, column := range names {
				t.columns.Set(column, in.Item(records, in.ListOf(python.Span{}, i), c.Origin))
			}
		} else if columns, ok := first.(*python.Dict); ok {
			in.Spread(t.columns, columns, c.Origin)
		}
	case "get_dummies":
		return first, !isPixels(first)
	default:
		return nil, false
	}
	return t, true
}

func (t *table) narrowedBy(n *python.Node) *table {
	some := *t
	some.narrowed = cmp.Or(t.narrowed, n)
	return &some
}

func (t *table) item(index python.Value, n *python.Node) python.Value {
	if _, isName := index.(string); isName {
		return python.Unknown{Origin: n}
	}
	if names, _ := python.ItemsOf(index); all(names, func(v python.Value) bool { _, ok := v.(string); return ok }) {
		return t
	}
	r, known := picked(index, nil)
	if !known || r.one {
		return t.narrowedBy(n)
	}
	some := *t
	some.rows = rows{share: t.rows.share * r.share, fold: cmp.Or(r.fold, t.rows.fold)}
	return &some
}

func (t *table) setColumn(index, v python.Value, n *python.Node) {
	if _, isName := index.(string); isName {
		t.columns.Set(index, v)
	} else {
		*t = *t.narrowedBy(n)
	}
}

func (t *table) method(name string, c python.Call) python.Value {
	var result *table
	switch {
	case python.Among(name, "reset_index copy astype sort_values"), name == "sample" && FlowText(c.Keywords.Get("frac")) == "1",
		name == "drop" && (c.Keywords.Has("columns") || c.Keywords.Get("axis") == 1):
		result = t
	case python.Among(name, "sample head tail drop dropna drop_duplicates query"):
		result = t.narrowedBy(c.Origin)
	default:
		return python.Unknown{Origin: c.Origin}
	}
	if python.IsOn(c.Keywords.Get("inplace")) {
		*t = *result
	}
	return result
}

// tableImages starts a stream from flow_from_dataframe's arguments.
func (in *tracer) tableImages(args *python.Dict, n *python.Node) *Images {
	t, ok := args.Get("dataframe").(*table)
	if !ok {
		return in.folderImages(source{Origin: python.OriginOf(args.Get("dataframe"), n)}, args, "target_size", n)
	}
	x := in.folderImages(t.source, args, "target_size", n)
	pathColumn, labelColumn := args.Or("x_col", "filename"), args.Or("y_col", "class")
	if files, listed := t.columns.Get(pathColumn).(*python.List); t.source.Path != "" {
		x.Keys.Set("x_col", pathColumn)
		x.Keys.Set("y_col", labelColumn)
		x.Keys.Set("directory", args.Or("directory", "."))
		x = x.noted(n, "the table is read as it is in its file; changes to its values are not followed")
	} else if listed && len(files.Items) > 0 {
		read := python.Each(files.Items, func(file python.Value) python.Value {
			return x.readFrom(in.joinPath("/", n, args.Or("directory", "."), file), t.source.Origin)
		})
		x = in.asImages(&python.List{Items: read, Open: n}, n).withLabels(t.columns.Get(labelColumn), n)
	}
	return x.taken(t.rows).narrowed(t.narrowed)
}
