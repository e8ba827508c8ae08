// Package files lists and reads the files of a data set, on disk or inside zip and tar archives.
package files

import (
	"bytes"
	"errors"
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

// MaxBytes is the size of the largest image or table that is read.
const MaxBytes = 512 << 20

// Read returns a file's bytes. The path may lead into an archive: photos.zip/cats/1.jpg.
func Read(path string) ([]byte, error) {
	var content bytes.Buffer
	err := ReadInto(&content, path)
	return content.Bytes(), err
}

// ReadInto replaces the buffer's content with a file's.
func ReadInto(buffer *bytes.Buffer, path string) error {
	file, size, err := Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return bounded.ReadInto(buffer, file, path, int64(min(size, math.MaxInt64)), MaxBytes)
}

// Open opens a regular file, on disk or in an archive, and tells its size.
func Open(path string) (io.ReadCloser, uint64, error) {
	if location, name := splitAtArchive(path); location != "" && name != "/" {
		packed, err := recentArchive(location)
		if err != nil {
			return nil, 0, err
		}
		return packed.open(name)
	}
	file, size, err := bounded.Open(path)
	if err != nil {
		return nil, 0, err
	}
	return file, uint64(size), nil
}

// Contents are the names in a folder, sorted, without junk.
type Contents struct{ Folders, Files []string }

// List lists a folder on disk or in an archive. Links count as what they point to. Staghorn's own
// output is left out, unless the folder holds nothing else: such a folder is read only if it was named.
func List(path string) (Contents, error) {
	packed, name, err := archiveOf(path)
	if err != nil {
		return Contents{}, err
	}
	if packed != nil {
		return packed.list(name)
	}
	entries, err := os.ReadDir(path)
	var found Contents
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
			found.Folders = append(found.Folders, entry.Name())
		case mode.IsRegular():
			found.Files = append(found.Files, entry.Name())
		}
	}
	isOutput := wholefile.IsOutput(path, IsImage)
	others := Contents{
		without(found.Folders, func(name string) bool { return isOutput(name, true) }),
		without(found.Files, func(name string) bool { return isOutput(name, false) }),
	}
	if len(others.Folders)+len(others.Files) == 0 {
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

// IsFolder reports whether path is a folder, an archive or a folder in an archive.
func IsFolder(path string) (bool, error) {
	packed, name, err := archiveOf(path)
	if err != nil {
		return false, err
	}
	if packed != nil {
		return packed.isFolder(name)
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir(), err
}

var junkNames = []string{"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "system volume information", "lost+found"}

func isJunk(name string) bool {
	return strings.HasPrefix(name, ".") || slices.ContainsFunc(junkNames, func(junk string) bool { return strings.EqualFold(name, junk) })
}

// imageExtensions include formats that cannot be decoded, so that such files are named, not passed over.
var imageExtensions = strings.Fields(".jpg .jpeg .png .gif .bmp .tif .tiff .webp .jfif .jpe .heic .heif .avif .jxl .jp2 .hif .ppm .pgm .pbm .pnm .dcm")

// HasImageExtension reports whether a name ends like an image's.
func HasImageExtension(name string) bool {
	return slices.Contains(imageExtensions, strings.ToLower(filepath.Ext(name)))
}

// IsImage reports whether a file is named like an image or begins like one.
func IsImage(path string) bool {
	if HasImageExtension(path) {
		return true
	}
	file, _, err := Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 256)
	length, _ := io.ReadFull(file, head)
	_, err = preprocessing.Probe(head[:length])
	return length > 0 && !errors.Is(err, preprocessing.ErrNotImage)
}

// ImagesUnder returns the images in a folder and, after them, those in its subfolders. Links are
// followed, except back up the tree or into a folder that has been seen.
func ImagesUnder(root string) ([]string, error) {
	root = filepath.Clean(root)
	var images []string
	seen := map[string]bool{}
	var walk func(folder, parent string) error
	walk = func(folder, parent string) error {
		place := RealPath(folder)
		if seen[place] || (folder != root && (IsWithin(parent, place) || IsWithin(RealPath(filepath.Dir(root)), place))) {
			return nil
		}
		seen[place] = true
		found, err := List(folder)
		if err != nil {
			return err
		}
		for _, name := range found.Files {
			if path := filepath.Join(folder, name); IsImage(path) {
				images = append(images, path)
			}
		}
		for _, name := range found.Folders {
			if err := walk(filepath.Join(folder, name), place); err != nil {
				return err
			}
		}
		return nil
	}
	err := walk(root, "")
	return images, err
}

// RealPath returns the absolute path without links, as far as it exists.
func RealPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if folder := filepath.Dir(path); folder != path {
		return filepath.Join(RealPath(folder), filepath.Base(path))
	}
	return path
}

// IsWithin reports whether path is the folder or lies under it.
func IsWithin(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}
