package dataset

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func withJunk(prefix string) tree {
	files := tree{prefix + "2/notes.txt": []byte("some words"), prefix + "README": []byte("more words")}
	for _, name := range []string{
		"10/a.JPG", "2/deep/er/b.png", "2/no-extension",
		".ipynb_checkpoints/x.jpg", "__MACOSX/2/x.jpg", "2/.DS_Store", "2/._x.jpg", "2/Thumbs.db", "2/.ipynb_checkpoints/x.jpg",
	} {
		files[prefix+name] = photoFile(len(files))
	}
	return files
}

func TestClassFoldersSortAsStringsAndJunkIsLeftOut(t *testing.T) {
	files := withJunk("set/")
	files["flat.zip"], files["Wrapped.ZIP"] = withJunk("").zipped(), withJunk("photos/").zipped()
	root := files.write(t)
	for source, prefix := range map[string]string{
		"set": "set", "flat.zip": "flat.zip", "Wrapped.ZIP": "Wrapped.ZIP/photos", "Wrapped.ZIP/photos": "Wrapped.ZIP/photos",
	} {
		equal(t, source, listed(t, root, "train: "+source),
			[]string{prefix + "/10/a.JPG 10 train", prefix + "/2/no-extension 2 train", prefix + "/2/deep/er/b.png 2 train"})
		content, err := ReadFile(filepath.Join(root, prefix, "10/a.JPG"))
		testkit.Must(t, err)
		equal(t, "content", content, files["set/10/a.JPG"])
	}
}

func TestLinksAreFollowedButNotInCircles(t *testing.T) {
	root := tree{}.with(1, "set/a", "elsewhere/b", "elsewhere/more").write(t)
	for link, target := range map[string]string{
		"set/b": "../elsewhere/b", "set/a/more": "../../elsewhere/more", "set/a/self": ".", "set/a/up": "..", "elsewhere/b/up": "..",
	} {
		testkit.Must(t, os.Symlink(target, filepath.Join(root, link)))
	}
	testkit.Must(t, syscall.Mkfifo(filepath.Join(root, "set/a/pipe.jpg"), 0o600))
	equal(t, "images", listed(t, root, "train: set"), []string{"set/a/00.bmp a train", "set/a/more/00.bmp a train", "set/b/00.bmp b train"})
}

func TestReadFileSeesAReplacedZipAndRefusesHugeFiles(t *testing.T) {
	root := t.TempDir()
	for _, want := range []string{"first", "the second"} {
		tree{"a.zip": tree{`in\x.jpg`: []byte(want)}.zipped()}.writeTo(t, root)
		got, err := ReadFile(root + "/a.zip/in/x.jpg")
		testkit.Must(t, err)
		equal(t, "content", string(got), want)
	}
	tree{"huge.jpg": nil}.writeTo(t, root)
	testkit.Must(t, os.Truncate(root+"/huge.jpg", MaxFileBytes+1))
	_, err := ReadFile(root + "/huge.jpg")
	mentions(t, err, "at most 536870912 bytes")
}

func TestFilesWalksFoldersInOrder(t *testing.T) {
	root := withJunk("set/").write(t)
	got, err := Files("absent.jpg", root+"/set/README", root+"/set/")
	testkit.Must(t, err)
	equal(t, "files", got, []string{"absent.jpg", root + "/set/README", root + "/set/10/a.JPG", root + "/set/2/no-extension", root + "/set/2/deep/er/b.png"})
	_, err = Files(t.TempDir())
	mentions(t, err, "holds no images")
}

func TestLabelsMapByName(t *testing.T) {
	root := tree{}.with(1, "train/a", "train/b", "train/c", "test/B", "test/c").write(t)
	equal(t, "all", listed(t, root, "train: train, test: test")[3:], []string{"test/B/00.bmp b test", "test/c/00.bmp c test"})
	c := load(t, root, "train: train, test: test, classes: [c, a]")
	d := open(t, c, Options{})
	equal(t, "picked", []any{d.Classes, d.Train.Items[0].Label, d.Test.Counts()}, []any{[]string{"c", "a"}, 1, []int{1, 0}})
	equal(t, "a warning of the class that is left out", slices.ContainsFunc(d.Warnings, func(w string) bool { return strings.Contains(w, "images of b, which data.classes") }), true)

	listing, err := ListForModel(t.Context(), root+"/test", config.Data{Classes: []string{"c", "a", "b"}})
	testkit.Must(t, err)
	equal(t, "labels", []int{listing.entries[0].label, listing.entries[1].label}, []int{2, 0})
	listing, err = ListForModel(t.Context(), root+"/test", config.Data{})
	testkit.Must(t, err)
	equal(t, "found", listing.Classes, []string{"B", "c"})
	_, err = ListForModel(t.Context(), root+"/train", config.Data{Classes: []string{"b", "c"}})
	mentions(t, err, `the class "a", which the model lacks`)
}

func TestMistakesNameTheirKeyAndFix(t *testing.T) {
	root := tree{"bad.zip": []byte("words")}.with(2, "set/train/a", "set/train/b", "set/test/a", "other/z", "flat").write(t)
	for data, want := range map[string][2]string{
		"":                                  {"data", "needs train"},
		"train: absent":                     {"data.train", "no such file"},
		"train: bad.zip":                    {"data.train", "not a valid zip"},
		"train: flat":                       {"data.train", "no class folders"},
		"train: flat/00.bmp":                {"data.train", "must be a folder"},
		"train: other":                      {"data.train", "at least 2 classes"},
		"train: set/train, test: other":     {"data.test", `"z", which the model lacks`},
		"train: set/train, test: set/train": {"data.test", "test_split: 0.2"},
		"train: set/train, test: set/test, test_split: 0.1": {"data.test_split", "given already"},
		"train: set/train, classes: [a, bb]":                {"data.classes", `did you mean "b"`},
		"train: set/train, classes: [a, b, a]":              {"data.classes", "twice"},
		"train: set/train, group_by: patient":               {"data.group_by", "must be subfolder"},
		"train: set/train, group_by: subfolder":             {"data.group_by", "CLASS/GROUP/FILE"},
		"train: set/train, exclude: '[x'":                   {"data.exclude", "must be a glob"},
		"train: set/train, exclude: absent.csv":             {"data.exclude", "no such file"},
		"dataset: cifar-11":                                 {"data.dataset", `did you mean "cifar10"`},
		"dataset: mnist, train: set/train":                  {"data.dataset", "brings its own"},
	} {
		_, err := List(t.Context(), load(t, root, data).Data)
		if mistake, ok := errors.AsType[*config.Error](err); !ok || mistake.Key != want[0] {
			t.Errorf("%s: want an error at %s, got %v", data, want[0], err)
		}
		mentions(t, err, want[1])
	}
}

func TestExcludeTakesGlobsAndLists(t *testing.T) {
	root := tree{
		"lists/x.txt": []byte("\ufeff..\\set\\a\\00.bmp\r\n\r\n"), "lists/x.csv": []byte("Filepath;Why\n../set/b/old/00.BMP;blurred\n"),
	}.with(1, "set/a", "set/a/keep", "set/b", "set/b/old").write(t)
	all := listed(t, root, "train: set")
	for exclusion, kept := range map[string][]string{
		"old": all[:3], "'b/*/*.BMP'": all[:3], `'set\b\old\'`: all[:3], "lists/x.csv": all[:3], "lists/x.txt": all[1:],
		"[lists/x.txt, 'ol?']": all[1:3], "'se*'": all,
	} {
		equal(t, exclusion, listed(t, root, "train: set, exclude: "+exclusion), kept)
	}
	mentions(t, open(t, load(t, root, "train: set, exclude: '*.gif'"), Options{}).Warnings, `"*.gif" matches no image`)
}

func TestNamesCompareInOneUnicodeFormAndWithoutSpaces(t *testing.T) {
	root := tree{"labels.csv": []byte("filepath,label\ntest/th\u00e9/00.bmp,the\u0301\ntest/caf\u00e9/00.bmp,caf\u00e9\n")}.
		with(1, "train/caf\u00e9", "train/cafe\u0301", "train/ th\u00e9 ", "test/cafe\u0301", "test/the\u0301").write(t)
	for _, data := range []string{"train: train, test: test", "train: train, test: labels.csv"} {
		d := open(t, load(t, root, data), Options{})
		equal(t, data, []any{d.Classes, d.Train.Counts(), d.Test.Counts()}, []any{[]string{"caf\u00e9", "th\u00e9"}, []int{2, 1}, []int{1, 1}})
	}
	stored := []string{" th\u00e9 ", "cafe\u0301"} // as a model of the first release has them
	listing, err := ListForModel(t.Context(), root+"/labels.csv", config.Data{Classes: stored})
	testkit.Must(t, err)
	equal(t, "labels", []any{listing.Classes, listing.entries[0].label, listing.entries[1].label}, []any{stored, 0, 1})
}
