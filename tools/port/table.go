package port

import "cmp"

// table is a DataFrame of paths and labels: a CSV file, or columns that the script made.
type table struct {
	source   source
	columns  *dict
	rows     rows
	narrowed *node // the code that picked some of its rows
}

// callTable knows the functions of pandas that make a table.
func (in *interpreter) callTable(name external, c call) (value, bool) {
	if !name.in("pandas") {
		return nil, false
	}
	t := &table{source: source{origin: c.origin}, columns: &dict{}, rows: rows{share: 1}}
	switch first, args := c.first(), c.named("data index columns"); name.last() {
	case "read_csv":
		if path, ok := first.(string); ok && len(args.without("dtype", "encoding").keys) == 1 {
			t.source = source{path: path}
		}
	case "Series":
		t.columns.set(args.get("name"), first)
	case "concat":
		parts, _ := itemsOf(first)
		for _, part := range parts {
			if other, ok := part.(*table); ok && args.get("axis") == 1 && other.narrowed == nil && other.rows == t.rows {
				in.spread(t.columns, other.columns, c.origin)
			}
		}
	case "DataFrame":
		names, _ := itemsOf(args.get("columns"))
		if records, ok := first.(*list); ok && records.open != nil {
			for i, column := range names {
				t.columns.set(column, in.item(records, in.listOf(span{}, i), c.origin))
			}
		} else if columns, ok := first.(*dict); ok {
			in.spread(t.columns, columns, c.origin)
		}
	case "get_dummies":
		return first, !isPixels(first)
	default:
		return nil, false
	}
	return t, true
}

func (t *table) narrowedBy(n *node) *table {
	some := *t
	some.narrowed = cmp.Or(t.narrowed, n)
	return &some
}

func (t *table) item(index value, n *node) value {
	if _, isName := index.(string); isName {
		return unknown{n}
	}
	if names, _ := itemsOf(index); all(names, func(v value) bool { _, ok := v.(string); return ok }) {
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

func (t *table) setColumn(index, v value, n *node) {
	if _, isName := index.(string); isName {
		t.columns.set(index, v)
	} else {
		*t = *t.narrowedBy(n)
	}
}

func (t *table) method(name string, c call) value {
	var result *table
	switch {
	case among(name, "reset_index copy astype sort_values"), name == "sample" && flowText(c.keywords.get("frac")) == "1",
		name == "drop" && (c.keywords.has("columns") || c.keywords.get("axis") == 1):
		result = t
	case among(name, "sample head tail drop dropna drop_duplicates query"):
		result = t.narrowedBy(c.origin)
	default:
		return unknown{c.origin}
	}
	if isOn(c.keywords.get("inplace")) {
		*t = *result
	}
	return result
}

// tableImages starts a stream from flow_from_dataframe's arguments.
func (in *interpreter) tableImages(args *dict, n *node) *images {
	t, ok := args.get("dataframe").(*table)
	if !ok {
		return in.folderImages(source{origin: originOf(args.get("dataframe"), n)}, args, "target_size", n)
	}
	x := in.folderImages(t.source, args, "target_size", n)
	pathColumn, labelColumn := args.or("x_col", "filename"), args.or("y_col", "class")
	if files, listed := t.columns.get(pathColumn).(*list); t.source.path != "" {
		x.keys.set("x_col", pathColumn)
		x.keys.set("y_col", labelColumn)
		x.keys.set("directory", args.or("directory", "."))
		x = x.noted(n, "the table is read as it is in its file; changes to its values are not followed")
	} else if listed && len(files.items) > 0 {
		each := &list{open: n}
		for _, file := range files.items {
			each.items = append(each.items, x.readFrom(in.joinPath("/", n, args.or("directory", "."), file), t.source.origin))
		}
		x = in.asImages(each, n).withLabels(t.columns.get(labelColumn), n)
	}
	return x.taken(t.rows).narrowed(t.narrowed)
}
