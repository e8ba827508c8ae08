package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// MaxFileBytes is the size of the largest image or table that is read.
const MaxFileBytes = 512 << 20

// ReadFile returns a file's bytes. The path may lead into a zip: photos.zip/cats/1.jpg.
func ReadFile(path string) ([]byte, error) {
	var content bytes.Buffer
	err := readInto(&content, path)
	return content.Bytes(), err
}

// readInto replaces the buffer's content with a file's.
func readInto(buffer *bytes.Buffer, path string) error {
	file, size, err := openFile(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return bounded.ReadInto(buffer, file, path, int64(min(size, math.MaxInt64)), MaxFileBytes)
}

// openFile opens a regular file, on disk or in a zip, and tells its size.
func openFile(path string) (io.ReadCloser, uint64, error) {
	zipped, name, err := archiveOf(path)
	if err != nil {
		return nil, 0, err
	}
	if zipped != nil {
		return zipped.open(name)
	}
	file, size, err := bounded.Open(path)
	if err != nil {
		return nil, 0, err
	}
	return file, uint64(size), nil
}

// contents are the names in a folder, sorted, without junk.
type contents struct{ folders, files []string }

// readFolder lists a folder on disk or in a zip. Links count as what they point to. Staghorn's own
// output is left out, unless the folder holds nothing else: such a folder is read only if it was named.
func readFolder(path string) (contents, error) {
	zipped, name, err := archiveOf(path)
	if err != nil {
		return contents{}, err
	}
	if zipped != nil {
		return zipped.list(name)
	}
	entries, err := os.ReadDir(path)
	var found contents
	for _, entry := range entries {
		mode := entry.Type()
		if mode&fs.ModeSymlink != 0 {
			mode = 0 // a dangling link is a file that cannot be read
			if target, err := os.Stat(filepath.Join(path, entry.Name())); err == nil {
				mode = target.Mode()
			}
		}
		switch {
		case isJunk(entry.Name()):
		case mode.IsDir():
			found.folders = append(found.folders, entry.Name())
		case mode.IsRegular():
			found.files = append(found.files, entry.Name())
		}
	}
	isOutput := wholefile.IsOutput(path, isImage)
	others := contents{
		without(found.folders, func(name string) bool { return isOutput(name, true) }),
		without(found.files, func(name string) bool { return isOutput(name, false) }),
	}
	if len(others.folders)+len(others.files) == 0 {
		return found, err
	}
	return others, err
}

// without returns the names that fail a test. It makes many tests at once, as each waits for the disk.
func without(names []string, test func(name string) bool) []string {
	const mostAtOnce = 16
	names = slices.Clone(names)
	var group sync.WaitGroup
	for part := range slices.Chunk(names, len(names)/mostAtOnce+1) {
		group.Go(func() {
			for i, name := range part {
				if test(name) {
					part[i] = ""
				}
			}
		})
	}
	group.Wait()
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// isFolder reports whether path is a folder, a zip or a folder in a zip.
func isFolder(path string) (bool, error) {
	zipped, name, err := archiveOf(path)
	if err != nil {
		return false, err
	}
	if zipped != nil {
		return zipped.isFolder(name)
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir(), err
}

var junkNames = []string{"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "system volume information", "lost+found"}

func isJunk(name string) bool {
	return strings.HasPrefix(name, ".") || slices.ContainsFunc(junkNames, func(junk string) bool { return strings.EqualFold(name, junk) })
}

// imageExtensions include formats that cannot be decoded, so that such files are named, not passed over.
var imageExtensions = strings.Fields(".jpg .jpeg .png .gif .bmp .tif .tiff .webp .jfif .jpe .heic .heif .avif .jxl .jp2 .ppm .pgm .dcm")

// isImage reports whether a file is named like an image or begins like one.
func isImage(path string) bool {
	if slices.Contains(imageExtensions, strings.ToLower(filepath.Ext(path))) {
		return true
	}
	file, _, err := openFile(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 256)
	length, _ := io.ReadFull(file, head)
	_, err = preprocessing.Probe(head[:length])
	return length > 0 && !errors.Is(err, preprocessing.ErrNotImage)
}

// imagesUnder returns the images in a folder and, after them, those in its subfolders. Links are
// followed, except back up the tree or into a folder that has been seen.
func imagesUnder(root string) ([]string, error) {
	root = filepath.Clean(root)
	var images []string
	seen := map[string]bool{}
	var walk func(folder, parent string) error
	walk = func(folder, parent string) error {
		place := realPath(folder)
		if seen[place] || (folder != root && (isWithin(parent, place) || isWithin(realPath(filepath.Dir(root)), place))) {
			return nil
		}
		seen[place] = true
		found, err := readFolder(folder)
		if err != nil {
			return err
		}
		for _, name := range found.files {
			if path := filepath.Join(folder, name); isImage(path) {
				images = append(images, path)
			}
		}
		for _, name := range found.folders {
			if err := walk(filepath.Join(folder, name), place); err != nil {
				return err
			}
		}
		return nil
	}
	err := walk(root, "")
	return images, err
}

// CheckNoImages refuses a folder with images under it as the place of a new run or search, whose files
// would be mixed with a data set.
func CheckNoImages(dir string) error {
	if images, _ := imagesUnder(dir); len(images) > 0 { // the folder need not exist
		return fmt.Errorf("%s holds images, such as %s, so a run or a search needs another folder", dir, images[0])
	}
	return nil
}

// realPath returns the absolute path without links, as far as it exists.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if folder := filepath.Dir(path); folder != path {
		return filepath.Join(realPath(folder), filepath.Base(path))
	}
	return path
}

// isWithin reports whether path is the folder or lies under it.
func isWithin(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}

// Files returns the files as they are given, and in place of each folder or zip the images under it.
// A path that cannot be read is kept, for [ReadFile] to tell why.
func Files(paths ...string) ([]string, error) {
	var files []string
	for _, path := range paths {
		if folder, _ := isFolder(path); !folder {
			files = append(files, path)
			continue
		}
		images, err := imagesUnder(path)
		if err != nil {
			return nil, err
		}
		if len(images) == 0 {
			return nil, fmt.Errorf("%s holds no images", path)
		}
		files = append(files, images...)
	}
	return files, nil
}
