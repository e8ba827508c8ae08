package dataset

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// archive is an open zip, seen as a tree of folders. Names inside it begin with a slash.
type archive struct {
	path    string
	info    fs.FileInfo
	files   map[string]*zip.File
	folders map[string]*contents
}

// recent holds the last few zips, so that reading an image does not read the zip's index again.
// One that drops out may still be in use, so the garbage collector closes its file.
var recent struct {
	sync.Mutex
	archives []*archive
}

const recentArchives = 8

// archiveOf returns the zip that a path is or leads into, and the name inside it; otherwise nil.
func archiveOf(location string) (*archive, string, error) {
	for end := len(".zip"); end <= len(location); end++ {
		if (end < len(location) && location[end] != '/') || !strings.EqualFold(location[end-len(".zip"):end], ".zip") {
			continue
		}
		if info, err := os.Stat(location[:end]); err == nil && info.Mode().IsRegular() {
			zipped, err := recentArchive(location[:end], info)
			return zipped, path.Clean("/" + location[end:]), err
		}
	}
	return nil, "", nil
}

func recentArchive(location string, info fs.FileInfo) (*archive, error) {
	recent.Lock()
	defer recent.Unlock()
	for _, a := range recent.archives {
		if os.SameFile(a.info, info) && a.info.Size() == info.Size() && a.info.ModTime().Equal(info.ModTime()) {
			return a, nil
		}
	}
	reader, err := zip.OpenReader(location)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // nothing is unpacked, so any name will do
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	a := indexArchive(&reader.Reader)
	a.path, a.info = location, info
	recent.archives = append([]*archive{a}, recent.archives[:min(len(recent.archives), recentArchives-1)]...)
	return a, nil
}

func indexArchive(reader *zip.Reader) *archive {
	a := &archive{files: map[string]*zip.File{}, folders: map[string]*contents{"/": {}}}
	for _, file := range reader.File {
		written := strings.ReplaceAll(file.Name, `\`, "/")
		name := path.Clean("/" + written)
		if strings.HasSuffix(written, "/") || a.files[name] != nil || slices.ContainsFunc(strings.Split(name, "/"), isJunk) {
			continue
		}
		a.files[name] = file
		folder := a.folder(path.Dir(name))
		folder.files = append(folder.files, path.Base(name))
	}
	for _, folder := range a.folders {
		slices.Sort(folder.files)
		slices.Sort(folder.folders)
	}
	return a
}

// folder returns a folder's contents, adding it and its parents to the index if they are new.
func (a *archive) folder(name string) *contents {
	if a.folders[name] == nil {
		a.folders[name] = &contents{}
		parent := a.folder(path.Dir(name))
		parent.folders = append(parent.folders, path.Base(name))
	}
	return a.folders[name]
}

func (a *archive) open(name string) (io.ReadCloser, uint64, error) {
	file := a.files[name]
	if file == nil {
		return nil, 0, a.pathError(name, fs.ErrNotExist)
	}
	if encrypted := file.Flags&1 != 0; encrypted {
		return nil, 0, a.pathError(name, errors.New("the zip has a password; unpack it first"))
	}
	content, err := file.Open()
	if err != nil {
		return nil, 0, a.pathError(name, err)
	}
	return content, file.UncompressedSize64, nil
}

func (a *archive) list(name string) (contents, error) {
	if a.folders[name] == nil {
		return contents{}, a.pathError(name, fs.ErrNotExist)
	}
	return *a.folders[name], nil
}

func (a *archive) isFolder(name string) (bool, error) {
	if a.folders[name] == nil && a.files[name] == nil {
		return false, a.pathError(name, fs.ErrNotExist)
	}
	return a.folders[name] != nil, nil
}

func (a *archive) pathError(name string, err error) error {
	return &fs.PathError{Op: "open", Path: filepath.Join(a.path, name), Err: err}
}
