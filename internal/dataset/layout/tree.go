package layout

import (
	"cmp"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/dataset/files"
	"github.com/staghorn-ml/staghorn/internal/dataset/table"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// tree is all that lies under a folder.
type tree struct {
	root     *folder
	images   []string // with the masks and the excluded ones
	excluded []string // by data.exclude
	tables   []string
	others   []string // files that are neither
	unfit    error    // why the first table that may be meant to label the images does not
	// annotated says that most images have a text file of their name, as in a set for detection.
	annotated bool
	index     imageIndex // made when a table first needs it
}

// folder is one with images in or under it. Masks and excluded images do not count.
type folder struct {
	path, name string
	images     []string
	folders    []*folder
	count      int      // of the images in and under it
	hasCode    bool     // so it is part of a project
	masks      []string // entries of data.exclude for the masks in and under it
}

func nameOf(f *folder) string { return f.name }

// eachImage visits the images in and under a folder.
func (f *folder) eachImage(visit func(path string)) {
	for _, path := range f.images {
		visit(path)
	}
	for _, inner := range f.folders {
		inner.eachImage(visit)
	}
}

// isDeep reports whether most of a folder's images are in its subfolders.
func (f *folder) isDeep() bool { return 2*len(f.images) < f.count }

// unwrapped goes down while a folder holds little but one other.
func (f *folder) unwrapped() *folder {
	for len(f.folders) == 1 && f.isDeep() {
		f = f.folders[0]
	}
	return f
}

// isDivided reports whether a folder's images are divided among several subfolders.
func (f *folder) isDivided() bool { return f.unwrapped().isDeep() }

// depth returns how many levels of folders lie between a folder and its first images.
func (f *folder) depth() (levels int) {
	for ; f.isDeep(); f = f.folders[0] {
		levels++
	}
	return levels
}

// unreadFile returns a file that may hold data in a format that is not read, or "".
func (t *tree) unreadFile() string {
	for _, path := range t.others {
		if unreadFormats[strings.ToLower(filepath.Ext(path))] != "" {
			return path
		}
	}
	return ""
}

func countOf(folders []*folder) (count int) {
	for _, f := range folders {
		count += f.count
	}
	return count
}

var (
	codeExtensions = words(".py .ipynb .js .ts .html .java .cpp .m .r .go .sh .toml")
	// textExtensions are not opened to see if they are images, as a set may have one for each image.
	textExtensions = words(".txt .xml .json .csv .md .yaml .yml .npy .mat")
	libraryFolders = words("node_modules site-packages")
)

const (
	// mostVisits is how often links may lead into one folder.
	mostVisits = 8
	// From so many images on, a folder is the data set, and an archive in it is not opened.
	manyLooseImages = 200
)

// scanner walks a folder once.
type scanner struct {
	*reader
	tree         *tree
	top          string
	visits       map[string]int
	archives     int
	openArchives bool
}

// scan returns the tree of a folder. Archives in it count as folders if they hold most of its images.
func (r *reader) scan(path string) (*tree, error) {
	path = filepath.Clean(path)
	if t := r.trees[path]; t != nil {
		return t, nil
	}
	var best *tree
	for _, openArchives := range []bool{false, true} {
		s := &scanner{reader: r, tree: &tree{}, top: path, visits: map[string]int{}, openArchives: openArchives}
		var err error
		if s.tree.root, err = s.walk(path, ""); err != nil {
			return nil, err
		}
		if best == nil || len(s.tree.images) > 2*len(best.images) {
			best = s.tree
		}
		if s.archives == 0 || len(best.images) >= manyLooseImages {
			break
		}
	}
	best.setSidecarsAside()
	r.trees[path] = best
	return best, nil
}

func (s *scanner) walk(path, parent string) (*folder, error) {
	name, _ := files.CutArchiveExtension(filepath.Base(path))
	f, place := &folder{path: path, name: name}, files.RealPath(path)
	if s.visits[place]++; parent != "" && (files.IsWithin(parent, place) || s.visits[place] > mostVisits || libraryFolders[name]) {
		return f, nil
	}
	found, err := files.List(path)
	if err != nil && parent == "" || s.ctx.Err() != nil { // reading a source reports its own folders
		return nil, cmp.Or(s.ctx.Err(), err)
	}
	inner := slices.Clone(found.Folders)
	for _, name := range found.Files {
		file, extension := filepath.Join(path, name), strings.ToLower(filepath.Ext(name))
		stem, isArchive := files.CutArchiveExtension(name)
		switch {
		case isArchive && !slices.Contains(found.Folders, stem):
			if s.archives++; s.openArchives && s.archives <= files.MostArchives {
				inner = append(inner, name)
			}
			s.tree.others = append(s.tree.others, file)
		case table.Is(name):
			s.tree.tables = append(s.tree.tables, file)
		case !textExtensions[extension] && !codeExtensions[extension] && files.IsImage(file):
			if s.tree.images = append(s.tree.images, file); !s.excludes(file) {
				f.images = append(f.images, file)
			} else {
				s.tree.excluded = append(s.tree.excluded, file)
			}
		default:
			f.hasCode = f.hasCode || codeExtensions[extension]
			s.tree.others = append(s.tree.others, file)
		}
	}
	for _, name := range inner {
		child, err := s.walk(filepath.Join(path, name), place)
		if err != nil {
			return nil, err
		}
		if child.count > 0 {
			f.folders = append(f.folders, child)
		} else if child.hasCode {
			f.hasCode = true
		}
	}
	f.setMasksAside(classKeys(s.data.Classes))
	f.count = len(f.images) + countOf(f.folders)
	return f, nil
}

func (s *scanner) excludes(image string) bool {
	at := slices.IndexFunc(s.matchers, func(matches pathMatcher) bool { return matches(s.top, image) })
	s.pruned[at] = true
	return at >= 0
}

// setSidecarsAside takes the files that describe one image each out of the tables.
func (t *tree) setSidecarsAside() {
	stems, sidecars := setOf(mapped(t.images, stemOf)...), 0
	isSidecar := func(path string) bool {
		return textExtensions[strings.ToLower(filepath.Ext(path))] && stems[stemOf(path)]
	}
	for _, path := range slices.Concat(t.tables, t.others) {
		if isSidecar(path) {
			sidecars++
		}
		t.annotated = t.annotated || strings.HasSuffix(path, ".json") && mentions(filepath.Base(path), words("coco instances"))
	}
	if 2*sidecars > len(stems) {
		t.annotated, t.tables = true, slices.DeleteFunc(t.tables, isSidecar)
	}
}

var maskSuffix = regexp.MustCompile(`(?i)[_. -](mask|seg|segmentation|gt|label|anno)([_ -]?\d+)?$`)

// setMasksAside removes the masks among a folder's images and subfolders. A mask has the name of another
// image, and either a suffix such as _mask, a folder such as masks, or the form of a gray PNG beside a JPEG.
func (f *folder) setMasksAside(classes set) {
	masks := set{}
	own := setOf(mapped(f.images, stemOf)...)
	f.images = slices.DeleteFunc(f.images, func(path string) bool {
		stem := stemOf(path)
		match := maskSuffix.FindStringSubmatch(stem)
		if match == nil || !own[strings.TrimSuffix(stem, match[0])] {
			return false
		}
		masks.add("*" + match[0] + ".*")
		return true
	})
	if f.hasPNGMasks() {
		f.images = slices.DeleteFunc(f.images, isPNG)
		masks.add(globFor(f) + "/*.png")
	}
	beside := filter(f.folders, func(inner *folder) bool {
		return madeOf(inner.name, containerWords, originalWords, words("photos frames input"))
	})
	f.folders = slices.DeleteFunc(f.folders, func(inner *folder) bool {
		if !mentions(inner.name, maskWords) || !madeOf(inner.name, maskWords, maskQualifiers, containerWords) || classes[ClassKey(inner.name)] || !inner.repeatsNamesOf(f.images, beside) {
			return false
		}
		masks.add(globEscaper.Replace(filepath.Base(inner.path)))
		return true
	})
	for _, inner := range f.folders {
		masks.add(inner.masks...)
	}
	f.masks = masks.sorted()
}

// repeatsNamesOf reports whether most images of a folder are named after the images given, or those in the folders.
func (f *folder) repeatsNamesOf(images []string, folders []*folder) bool {
	stems, repeated := setOf(mapped(images, stemOf)...), 0
	for _, other := range folders {
		other.eachImage(func(path string) { stems.add(stemOf(path)) })
	}
	f.eachImage(func(path string) {
		stem := stemOf(path)
		if stems[stem] || stems[stem[:max(0, strings.LastIndexAny(stem, "_-. "))]] || stems[strings.Replace(stem, "mask", "image", 1)] || stems[strings.TrimPrefix(stem, "mask_")] {
			repeated++
		}
	})
	return 2*repeated > f.count
}

func isPNG(path string) bool { return strings.EqualFold(filepath.Ext(path), ".png") }

func (f *folder) hasPNGMasks() bool {
	const fewest = 3
	pngs := filter(f.images, isPNG)
	if len(pngs) < fewest || 2*len(pngs) > len(f.images) {
		return false
	}
	photos := setOf(mapped(slices.DeleteFunc(slices.Clone(f.images), isPNG), stemOf)...)
	if !all(pngs, func(path string) bool { return photos[stemOf(path)] }) {
		return false
	}
	content, _ := files.Read(pngs[0]) // then it is no mask
	info, err := preprocessing.Probe(content)
	return err == nil && info.ColorMode == "grayscale"
}

// headOf returns the start of a file, or "".
func headOf(path string) string {
	file, _, err := files.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 8<<10))
	return string(head)
}
