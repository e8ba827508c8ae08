package serving

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/staghorn-ml/staghorn/savedmodels"
)

// numberedFolders returns the path of each version under a base folder.
func numberedFolders(base string) (map[int64]string, error) {
	entries, err := os.ReadDir(base)
	versions := map[int64]string{}
	for _, entry := range entries {
		number, notNumber := strconv.ParseUint(entry.Name(), 10, 63)
		if path := filepath.Join(base, entry.Name()); notNumber == nil {
			if info, err := os.Stat(path); err != nil || info.IsDir() { // a broken link shows when it is loaded
				versions[int64(number)] = path
			}
		}
	}
	return versions, err
}

// listVersions is [numberedFolders], except that a model without any is version 1 itself.
func listVersions(path string) (map[int64]string, error) {
	versions, err := numberedFolders(path)
	if len(versions) == 0 {
		if _, err := savedmodels.Locate(path); err == nil {
			return map[int64]string{1: path}, nil
		}
	}
	return versions, err
}

func newestFirst[V any](versions map[int64]V) []int64 {
	numbers := slices.Sorted(maps.Keys(versions))
	slices.Reverse(numbers)
	return numbers
}

// locateVersion also takes a folder with one Keras file of any name in it.
func locateVersion(path string) (savedmodels.Source, error) {
	source, err := savedmodels.Locate(path)
	if err == nil {
		return source, nil
	}
	entries, _ := os.ReadDir(path) // err tells the cause
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name()[0] == '.' || !slices.Contains([]string{".h5", ".hdf5", ".keras"}, filepath.Ext(entry.Name()))
	})
	if len(entries) != 1 {
		return source, err
	}
	return savedmodels.Locate(filepath.Join(path, entries[0].Name()))
}

// stamp changes when a model's files do.
type stamp uint64

func stampOf(fileOrFolder string) stamp {
	hash := fnv.New64a()
	root, _ := filepath.EvalSymlinks(fileOrFolder) // what cannot be read shows when it is loaded
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			fmt.Fprintln(hash, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
		return nil
	})
	return stamp(hash.Sum64())
}

// Publish writes a model as the next version under a base folder, and returns its path. The version
// appears whole or not at all, and never replaces another, also when several are published at once.
func Publish(model *savedmodels.Description, base string) (string, error) {
	if model == nil {
		return "", errors.New("a model is needed, got nil")
	}
	for next := int64(0); ; {
		versions, err := listVersions(base)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if versions[1] == base && base != "" {
			return "", fmt.Errorf("versions are published into a base folder, and %s is a model itself", base)
		}
		tried := next
		if next = slices.Max(append(newestFirst(versions), 0)) + 1; next <= tried {
			return "", fmt.Errorf("cannot add a version to %s", base)
		}
		path := filepath.Join(base, strconv.FormatInt(next, 10))
		if err := model.Save(path, false); !errors.Is(err, fs.ErrExist) {
			return path, err
		}
	}
}
