package port

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// entry is a name or a path that comes from a folder's listing. In its text, * stands for a name, ** for any
// folders, and unrooted for a part that is not known.
type entry struct {
	text     string
	folder   string  // that was listed to get it, if it is known
	share    float64 // of all that the text matches
	narrowed *node   // the code that picked some of them
	origin   *node
}

const unrooted = "\x00"

// ending is the extension of an entry.
type ending struct{}

// fileTest is a condition on a file that every loader makes, or that names its classes.
type fileTest struct {
	origin  *node
	negated bool
	exists  bool // it asks whether path exists
	path    string
	among   *list // it asks whether a folder is one of these
}

func isEntry(v value) bool { _, ok := v.(entry); return ok }

var (
	imageEnding = regexp.MustCompile(`^\.?(?i:j?pe?g|png|bmp|gif|tiff?|webp|p[pg]m|jfif|g)$`)
	fileEnding  = regexp.MustCompile(`\.\w{1,5}$`)
)

func isHidden(v value) bool {
	name, _ := v.(string)
	return strings.HasPrefix(name, ".") && !imageEnding.MatchString(name) || among(name, "Thumbs.db desktop.ini __MACOSX")
}

// alternatives returns the items of a list, or else the value alone.
func alternatives(v value) []value {
	if items, ok := itemsOf(v); ok {
		return items
	}
	return []value{v}
}

func all(items []value, test func(value) bool) bool {
	return len(items) > 0 && !slices.ContainsFunc(items, func(v value) bool { return !test(v) })
}

const byEnding = "the script picks files by their ending; here every image in the folders counts"

// testsEnding reports whether v names types of image files, and then notes that all types count here.
func (in *interpreter) testsEnding(v value, n *node) bool {
	is := all(alternatives(v), func(v value) bool { text, _ := v.(string); return imageEnding.MatchString(text) })
	if is {
		in.note(n, byEnding)
	}
	return is
}

// compareNames knows the comparisons by which a loader picks its files.
func (in *interpreter) compareNames(operator string, a, b value, n *node) (fileTest, bool) {
	test := fileTest{origin: n, negated: among(operator, "!=") || operator == "not in"}
	name, listed := a.(entry)
	switch names, isList := b.(*list); {
	case a == ending{}:
		return test, in.testsEnding(b, n)
	case isEntry(b):
		return test, isHidden(a) || in.testsEnding(a, n)
	case listed && all(alternatives(b), isHidden):
		return test, true
	case listed && isList && names.open == nil && strings.Trim(name.text, "*") == "":
		test.among = names
		return test, all(names.items, func(v value) bool { text, ok := v.(string); return ok && !fileEnding.MatchString(text) })
	}
	return test, false
}

// listing returns the open list of what a pattern matches. below is appended to the folder's path.
func (in *interpreter) listing(folder value, below string, n *node) *list {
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
	} else if name != unrooted && (!starts || !among(suffix, "* .*") && suffix != "" && !in.testsEnding(suffix, n)) {
		found.narrowed = n
	}
	return &list{items: []value{found}, open: n, born: in.steps}
}

// names is os.listdir.
func (in *interpreter) names(folder value, n *node) *list {
	listed := in.listing(folder, "*", n)
	listed.items[0] = entry{text: "*", folder: listed.items[0].(entry).folder, share: 1, origin: n}
	return listed
}

// listingLength is the length of an open list, which is known by role if it holds files.
func (in *interpreter) listingLength(l *list, n *node) value {
	found, ok := l.items[0].(entry)
	if !ok {
		return count{factor: 1}
	}
	length := count{factor: 1, listed: true}
	if found.folder != "" && found.narrowed == nil && in.spend(n, maxItems) {
		length.folders = in.classesIn(found.folder)
	}
	return length
}

func (in *interpreter) entryMethod(e entry, name string, c call) value {
	switch first := c.first(); {
	case among(name, "lower strip"):
		return e
	case name == "endswith" && in.testsEnding(first, c.origin), among(name, "startswith endswith") && all(alternatives(first), isHidden):
		return fileTest{origin: c.origin}
	case name == "split" && (first == "/" || first == `\`):
		parts := in.listOf()
		for part := range strings.SplitSeq(e.text, "/") {
			in.extend(parts, e.part(part))
		}
		return parts
	case among(name, "split rsplit") && first == ".":
		return in.listOf(unknown{c.origin}, ending{})
	}
	if result, handled := in.pathMethod(e, name, c); handled {
		return result
	}
	return unknown{c.origin}
}

// part returns a piece of the entry's text, as plain text if it has no wildcard.
func (e entry) part(text string) value {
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
		for ; among(path.Base(dir), "* **"); dir = path.Dir(dir) {
			depth += 2 - len(path.Base(dir))
		}
		name := path.Base(dir)
		if several && named {
			dir, folders = path.Dir(dir), append(folders, name)
		} else if dir == path.Dir(pattern) {
			return "", nil
		}
		if depth > 1 || root != "" && root != dir || strings.ContainsAny(dir, "*"+unrooted) || folders != nil && among(name, "train test val valid validation") {
			return "", nil
		}
		root = dir
	}
	return root, folders
}
