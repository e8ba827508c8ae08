package files

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// archive is an open zip or tar file, seen as a tree of folders. Names inside it begin with a slash.
type archive struct {
	path    string
	info    fs.FileInfo
	members map[string]member
	folders map[string]*Contents
}

type member struct {
	size uint64
	open func() (io.ReadCloser, error)
}

// recent holds the last few archives, so that reading an image does not index its archive again.
// One that drops out may still be in use, so the garbage collector closes its file.
var recent struct {
	sync.Mutex
	archives []*archive
}

// MostArchives is how many archives can be read in turn without being indexed again.
const MostArchives = 128

var archiveExtension = regexp.MustCompile(`(?i)\.(zip|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz|zst))$`)

// CutArchiveExtension returns a name without the extension of a zip or tar file, and whether it had one.
func CutArchiveExtension(name string) (string, bool) {
	extension := archiveExtension.FindString(name[max(0, len(name)-len(".tar.bz2")):])
	return strings.TrimSuffix(name, extension), extension != ""
}

// splitAtArchive returns the archive that a path is or leads into, or "", and the name inside it.
func splitAtArchive(whole string) (location, name string) {
	for end := 1; end <= len(whole); end++ {
		if end < len(whole) && whole[end] != '/' {
			continue
		}
		if _, named := CutArchiveExtension(whole[:end]); !named {
			continue
		}
		if info, err := os.Stat(whole[:end]); err == nil && info.Mode().IsRegular() {
			return whole[:end], path.Clean("/" + whole[end:])
		}
	}
	return "", ""
}

// archiveOf is [splitAtArchive] with the archive opened; nil for a path outside any.
func archiveOf(whole string) (*archive, string, error) {
	location, name := splitAtArchive(whole)
	if location == "" {
		return nil, "", nil
	}
	a, err := recentArchive(location)
	return a, name, err
}

func recentArchive(location string) (*archive, error) {
	info, err := os.Stat(location)
	if err != nil {
		return nil, err
	}
	recent.Lock()
	defer recent.Unlock()
	for _, a := range recent.archives {
		if os.SameFile(a.info, info) && a.info.Size() == info.Size() && a.info.ModTime().Equal(info.ModTime()) {
			return a, nil
		}
	}
	a := &archive{path: location, info: info, members: map[string]member{}, folders: map[string]*Contents{"/": {}}}
	index := a.indexTar
	if strings.EqualFold(filepath.Ext(location), ".zip") {
		index = a.indexZip
	}
	if err := index(); err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	for _, folder := range a.folders {
		slices.Sort(folder.Files)
		slices.Sort(folder.Folders)
	}
	recent.archives = append([]*archive{a}, recent.archives[:min(len(recent.archives), MostArchives-1)]...)
	return a, nil
}

func (a *archive) indexZip() error {
	reader, err := zip.OpenReader(a.path)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // nothing is unpacked, so any name will do
		return err
	}
	for _, file := range reader.File {
		written := file.Name
		if utf8.ValidString(written) || !strings.Contains(written, "/") { // in Shift JIS, a letter may end in this byte
			written = strings.ReplaceAll(written, `\`, "/")
		}
		if _, taken := a.members[path.Clean("/"+written)]; taken || strings.HasSuffix(written, "/") {
			continue
		}
		a.add(written, member{file.UncompressedSize64, func() (io.ReadCloser, error) {
			if encrypted := file.Flags&1 != 0; encrypted {
				return nil, errors.New("the zip has a password; unpack it first")
			}
			return file.Open()
		}})
	}
	return nil
}

// add indexes a file, unless it is junk. It replaces an earlier file of the same name.
func (a *archive) add(written string, file member) {
	name := path.Clean("/" + written)
	if name == "/" || slices.ContainsFunc(strings.Split(name, "/"), isJunk) {
		return
	}
	if _, taken := a.members[name]; !taken {
		folder := a.folder(path.Dir(name))
		folder.Files = append(folder.Files, path.Base(name))
	}
	a.members[name] = file
}

// folder returns a folder's contents, adding it and its parents to the index if they are new.
func (a *archive) folder(name string) *Contents {
	if a.folders[name] == nil {
		a.folders[name] = &Contents{}
		parent := a.folder(path.Dir(name))
		parent.Folders = append(parent.Folders, path.Base(name))
	}
	return a.folders[name]
}

func (a *archive) open(name string) (io.ReadCloser, uint64, error) {
	file, exists := a.members[name]
	if !exists {
		return nil, 0, a.pathError(name, fs.ErrNotExist)
	}
	content, err := file.open()
	if err != nil {
		return nil, 0, a.pathError(name, err)
	}
	return content, file.size, nil
}

func (a *archive) list(name string) (Contents, error) {
	if a.folders[name] == nil {
		return Contents{}, a.pathError(name, fs.ErrNotExist)
	}
	return *a.folders[name], nil
}

func (a *archive) isFolder(name string) (bool, error) {
	if _, isFile := a.members[name]; !isFile && a.folders[name] == nil {
		return false, a.pathError(name, fs.ErrNotExist)
	}
	return a.folders[name] != nil, nil
}

func (a *archive) pathError(name string, err error) error {
	return &fs.PathError{Op: "open", Path: filepath.Join(a.path, name), Err: err}
}
