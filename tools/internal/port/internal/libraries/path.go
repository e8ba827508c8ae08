package libraries

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// joinPath joins pieces of a path with a separator. If one comes from a folder's listing, so does the result.
func (in *tracer) joinPath(separator string, n *python.Node, pieces ...python.Value) python.Value {
	joined := entry{share: 1}
	var texts []string
	var missing python.Value
	for _, piece := range pieces {
		text := unrooted
		if e, ok := piece.(entry); ok {
			text, joined.share = e.text, joined.share*e.share
			joined.narrowed, joined.origin = cmp.Or(joined.narrowed, e.narrowed), e.origin
		} else if python.IsScalar(piece) && piece != nil {
			text = fmt.Sprint(piece)
		} else {
			missing = python.Unknown{Origin: python.OriginOf(piece, n)}
		}
		if separator == "/" && path.IsAbs(text) {
			texts = nil
		}
		texts = append(texts, text)
		in.Spend(n, len(text)/16)
	}
	if joined.text = strings.Join(texts, separator); separator == "/" {
		joined.text = path.Clean(joined.text)
	}
	switch {
	case len(joined.text) > python.MaxText:
		return python.Unknown{Origin: n}
	case joined.origin != nil:
		joined.text = strings.ReplaceAll(joined.text, `\`, "/")
		return joined
	case missing != nil:
		return missing
	}
	return joined.text
}

// pathAttribute knows the attributes of a pathlib.Path, for which its text stands.
func pathAttribute(owner python.Value, name string) (python.Value, bool) {
	e, listed := owner.(entry)
	if !listed {
		e.text, _ = owner.(string)
	}
	var text string
	switch {
	case name == "parent" && python.Among(path.Base(e.text), ". .."):
		text = path.Join(e.text, "..")
	case name == "parent":
		text = path.Dir(e.text)
	case name == "name":
		text = path.Base(e.text)
	case name == "suffix" && listed:
		return ending{}, true
	case name == "path" && listed:
		return e, true
	default:
		return nil, false
	}
	if !listed {
		return text, true
	}
	return e.part(text), true
}

func (in *tracer) pathMethod(owner python.Value, name string, c python.Call) (python.Value, bool) {
	pattern, _ := c.First().(string)
	switch name {
	case "resolve", "absolute", "as_posix":
		return owner, true
	case "joinpath":
		return in.joinPath("/", c.Origin, append([]python.Value{owner}, c.Positional...)...), true
	case "iterdir":
		return in.listing(owner, "*", c.Origin), true
	case "glob":
		return in.listing(owner, pattern, c.Origin), pattern != ""
	case "rglob":
		return in.listing(owner, "**/"+pattern, c.Origin), pattern != ""
	case "exists", "is_file", "is_dir":
		where, _ := owner.(string)
		return python.FileTest{Origin: c.Origin, Exists: !isEntry(owner), Path: where}, true
	}
	return nil, false
}

// callFiles knows the functions for paths and folders.
func (in *tracer) callFiles(name python.External, c python.Call) (python.Value, bool) {
	first, n := c.First(), c.Origin
	switch name {
	case "os.path.join", "pathlib.Path":
		return in.joinPath("/", n, c.Positional...), true
	case "os.getcwd", "pathlib.Path.cwd":
		return ".", true
	case "os.path.abspath", "os.path.realpath", "os.path.normpath":
		return first, true
	case "os.path.dirname", "os.path.basename":
		if _, isText := first.(string); isText || isEntry(first) {
			return pathAttribute(first, map[string]string{"dirname": "parent", "basename": "name"}[name.Last()])
		}
	case "os.path.splitext":
		if text, ok := first.(string); ok {
			return in.ListOf(strings.TrimSuffix(text, path.Ext(text)), path.Ext(text)), true
		}
		return in.ListOf(python.Unknown{Origin: n}, ending{}), isEntry(first)
	case "os.path.expanduser":
		text, ok := first.(string)
		home, err := os.UserHomeDir()
		if rest, fromHome := strings.CutPrefix(text, "~"); fromHome {
			return home + rest, err == nil
		}
		return first, ok
	case "os.path.exists", "os.path.isfile", "os.path.isdir", "tensorflow.io.gfile.exists":
		return in.pathMethod(first, "exists", c)
	case "os.listdir":
		return in.names(first, n), true
	case "os.scandir":
		return in.listing(first, "*", n), true
	case "glob.glob", "glob.iglob", "tensorflow.io.gfile.glob":
		return in.listing(first, "", n), true
	case "imutils.paths.list_images":
		return in.listing(first, "**/*", n), len(c.Keywords.Keys) == 0
	case "os.walk":
		folders := in.listing(first, "**", n)
		folders.Items[0] = in.ListOf(folders.Items[0], in.names(nil, n), in.names(nil, n))
		return folders, true
	case "splitfolders.ratio", "split_folders.ratio":
		in.splitFolders(c.Named("input output seed ratio"), n)
		return nil, true
	case "sys.path.append", "sys.path.insert":
		if folder, ok := c.Named("first second").Or("second", first).(string); ok {
			in.Searched = append(in.Searched, path.Join(in.Home, folder))
		}
		return nil, true
	case "os.chdir":
		in.note(n, "the script changes its working folder; the paths below are as it writes them")
		return nil, true
	case "shutil.copy", "shutil.copy2", "shutil.copyfile", "shutil.copytree", "shutil.move", "os.rename", "os.remove", "os.symlink",
		"splitfolders.fixed", "cv2.imwrite":
		in.note(n, "the script copies, moves or deletes files; the folders below must be as it leaves them")
		return nil, true
	}
	return nil, false
}
