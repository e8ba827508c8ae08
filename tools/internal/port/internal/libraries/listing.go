package libraries

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// entry is a name or a path that comes from a folder's listing. In its text, * stands for a name, ** for any
// folders, and unrooted for a part that is not known.
type entry struct {
	text     string
	folder   string       // that was listed to get it, if it is known
	share    float64      // of all that the text matches
	narrowed *python.Node // the code that picked some of them
	origin   *python.Node
}

const unrooted = "\x00"

// ending is the extension of an entry.
type ending struct{}

func isEntry(v python.Value) bool { _, ok := v.(entry); return ok }

var (
	imageEnding = regexp.MustCompile(`^\.?(?i:j?pe?g|png|bmp|gif|tiff?|webp|p[pg]m|jfif|g)$`)
	fileEnding  = regexp.MustCompile(`\.\w{1,5}$`)
)

func isHidden(v python.Value) bool {
	name, _ := v.(string)
	return strings.HasPrefix(name, ".") && !imageEnding.MatchString(name) || python.Among(name, "Thumbs.db desktop.ini __MACOSX")
}

func all(items []python.Value, test func(python.Value) bool) bool {
	return len(items) > 0 && !slices.ContainsFunc(items, func(v python.Value) bool { return !test(v) })
}

const ByEnding = "the script picks files by their ending; here every image in the folders counts"

// testsEnding reports whether v names types of image files, and then notes that all types count here.
func (in *tracer) testsEnding(v python.Value, n *python.Node) bool {
	is := all(python.Alternatives(v), func(v python.Value) bool { text, _ := v.(string); return imageEnding.MatchString(text) })
	if is {
		in.note(n, ByEnding)
	}
	return is
}

// compareNames knows the comparisons by which a loader picks its files.
func (in *tracer) compareNames(operator string, a, b python.Value, n *python.Node) (python.FileTest, bool) {
	test := python.FileTest{Origin: n, Negated: python.Among(operator, "!=") || operator == "not in"}
	name, listed := a.(entry)
	switch names, isList := b.(*python.List); {
	case a == ending{}:
		return test, in.testsEnding(b, n)
	case isEntry(b):
		return test, isHidden(a) || in.testsEnding(a, n)
	case listed && all(python.Alternatives(b), isHidden):
		return test, true
	case listed && isList && names.Open == nil && strings.Trim(name.text, "*") == "":
		test.Names = names
		return test, all(names.Items, func(v python.Value) bool { text, ok := v.(string); return ok && !fileEnding.MatchString(text) })
	}
	return test, false
}

// listing returns the open list of what a pattern matches. below is appended to the folder's path.
func (in *tracer) listing(folder python.Value, below string, n *python.Node) *python.List {
	found := entry{share: 1, origin: n}
	found.text, _ = folder.(string)
	if inner, ok := folder.(entry); ok {
		found.text, found.share, found.narrowed = inner.text, inner.share, inner.narrowed
	} else if found.text == "" {
		found.text = unrooted
	}
	found.text = path.Join(strings.ReplaceAll(found.text, `\`, "/"), below)
	dir, name := path.Split(found.text)
	if suffix, starts := strings.CutPrefix(name, "*"); suffix == "" && !strings.ContainsAny(dir, "*"+unrooted) {
		found.folder = path.Clean(dir)
	} else if name != unrooted && (!starts || !python.Among(suffix, "* .*") && suffix != "" && !in.testsEnding(suffix, n)) {
		found.narrowed = n
	}
	return &python.List{Items: []python.Value{found}, Open: n, Born: in.Steps}
}

// names is os.listdir.
func (in *tracer) names(folder python.Value, n *python.Node) *python.List {
	listed := in.listing(folder, "*", n)
	listed.Items[0] = entry{text: "*", folder: listed.Items[0].(entry).folder, share: 1, origin: n}
	return listed
}

// listingLength is the length of an open list, which is known by role if it holds files.
func (in *tracer) listingLength(l *python.List, n *python.Node) python.Value {
	found, ok := l.Items[0].(entry)
	if !ok {
		return Count{Factor: 1}
	}
	length := Count{Factor: 1, Listed: true}
	if found.folder != "" && found.narrowed == nil && in.Spend(n, python.MaxItems) {
		length.folders = in.around.classesIn(found.folder)
	}
	return length
}

func (in *tracer) entryMethod(e entry, name string, c python.Call) python.Value {
	switch first := c.First(); {
	case python.Among(name, "lower strip"):
		return e
	case name == "endswith" && in.testsEnding(first, c.Origin), python.Among(name, "startswith endswith") && all(python.Alternatives(first), isHidden):
		return python.FileTest{Origin: c.Origin}
	case name == "split" && (first == "/" || first == `\`):
		return in.ListOf(python.Each(strings.Split(e.text, "/"), e.part)...)
	case python.Among(name, "split rsplit") && first == ".":
		return in.ListOf(python.Unknown{Origin: c.Origin}, ending{})
	}
	if result, handled := in.pathMethod(e, name, c); handled {
		return result
	}
	return python.Unknown{Origin: c.Origin}
}

// part returns a piece of the entry's text, as plain text if it has no wildcard.
func (e entry) part(text string) python.Value {
	if !strings.ContainsAny(text, "*"+unrooted) {
		return text
	}
	e.text = text
	return e
}

// layout returns the folder of class folders that holds the files of some patterns. If the patterns name each
// class, so does folders, in their order.
func layout(patterns []string) (root string, folders []string) {
	several := slices.ContainsFunc(patterns, func(other string) bool { return path.Dir(other) != path.Dir(patterns[0]) })
	for _, pattern := range patterns {
		dir, depth := path.Dir(pattern), 0
		named := path.Base(dir) != "*"
		for ; python.Among(path.Base(dir), "* **"); dir = path.Dir(dir) {
			depth += 2 - len(path.Base(dir))
		}
		name := path.Base(dir)
		if several && named {
			dir, folders = path.Dir(dir), append(folders, name)
		} else if dir == path.Dir(pattern) {
			return "", nil
		}
		if depth > 1 || root != "" && root != dir || strings.ContainsAny(dir, "*"+unrooted) || folders != nil && python.Among(name, "train test val valid validation") {
			return "", nil
		}
		root = dir
	}
	return root, folders
}
