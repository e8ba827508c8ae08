// Package featurecache keeps what is costly to compute from an image between runs, by the content of its file.
//
// The cache is a folder of buckets. A bucket is named after a digest of all else that its values depend
// on, and holds one file for each image: the value, and a checksum that also covers both names. An entry
// that is missing, cut short, damaged or misplaced is a miss, so processes share the cache without locks.
package featurecache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/staghorn-ml/staghorn/internal/cachedir"
)

// LimitVariable holds the cache's size limit in megabytes, which is otherwise [DefaultLimitMB]. 0 turns the cache off.
const (
	LimitVariable  = "STAGHORN_FEATURE_DISK_MB"
	DefaultLimitMB = 4096
)

// version changes with the layout of an entry, and whenever the same ops and recipe come to give other
// values. Buckets of other versions are never read, and leave as the least recently used.
const version = 2

// blockBytes is the unit in which a file is taken to occupy the disk.
const blockBytes = 4096

// Nothing with another name is counted or deleted.
var bucketName, entryName = regexp.MustCompile(`^v\d+-[0-9a-f]{64}$`), regexp.MustCompile(`^[0-9a-f]{32}$`)

// Cache is the folder of buckets, which need not exist yet.
type Cache struct {
	Dir   string
	Limit int64 // in bytes
}

// Locate returns the cache that the environment describes. It has no Dir, and is off, for a user without a cache folder.
func Locate() (Cache, error) {
	megabytes := int64(DefaultLimitMB)
	if text := os.Getenv(LimitVariable); text != "" {
		var err error
		if megabytes, err = strconv.ParseInt(text, 10, 64); err != nil || megabytes < 0 {
			return Cache{}, fmt.Errorf("%s must be a whole number of at least 0, got %q", LimitVariable, text)
		}
	}
	dir, err := cachedir.Path("features")
	if err != nil {
		return Cache{}, nil
	}
	return Cache{dir, min(megabytes, 1<<40) << 20}, nil
}

// entry is a file of a bucket.
type entry struct {
	path  string
	bytes int64
	used  time.Time
}

func onDisk(bytes int64) int64 { return max(1, (bytes+blockBytes-1)/blockBytes) * blockBytes }

// list returns the buckets' folders and their entries. It leaves out what it cannot read, which another
// process may just have deleted.
func (c Cache) list() (buckets []string, entries []entry) {
	folders, _ := os.ReadDir(c.Dir)
	for _, folder := range folders {
		if !folder.IsDir() || !bucketName.MatchString(folder.Name()) {
			continue
		}
		bucket := filepath.Join(c.Dir, folder.Name())
		buckets = append(buckets, bucket)
		files, _ := os.ReadDir(bucket)
		for _, file := range files {
			if info, err := file.Info(); err == nil && !info.IsDir() && entryName.MatchString(file.Name()) {
				entries = append(entries, entry{filepath.Join(bucket, file.Name()), onDisk(info.Size()), info.ModTime()})
			}
		}
	}
	return buckets, entries
}

func bytesOf(entries []entry) (bytes int64) {
	for _, e := range entries {
		bytes += e.bytes
	}
	return bytes
}

// Size returns the bytes that the entries take on the disk.
func (c Cache) Size() int64 {
	_, entries := c.list()
	return bytesOf(entries)
}

// Trim deletes entries, the least recently used first, until the rest take at most so many bytes.
func (c Cache) Trim(bytes int64) error {
	buckets, entries := c.list()
	size := bytesOf(entries)
	if size <= bytes && bytes > 0 {
		return nil
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.used.Compare(b.used) })
	for _, e := range entries {
		if size <= bytes {
			break
		}
		if err := os.Remove(e.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		size -= e.bytes
	}
	for _, bucket := range buckets {
		_ = os.Remove(bucket) // only an empty one goes
	}
	return nil
}
