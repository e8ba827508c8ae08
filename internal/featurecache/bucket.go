package featurecache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// diskReserve is the free space, in bytes, that the cache leaves for a run's own files.
const diskReserve = 1 << 30

// Image identifies the content of an image's file.
type Image = [16]byte

// Bucket holds a value of one size for each image. It is safe for concurrent use, and a nil Bucket holds nothing.
type Bucket struct {
	cache      Cache
	name       string
	valueBytes int
	writable   atomic.Bool
}

// Bucket returns the bucket of the values that depend on nothing but the image and what key is a digest
// of, or nil if the cache is off. It takes no values before [Bucket.Reserve].
func (c Cache) Bucket(key [sha256.Size]byte, valueBytes int) (*Bucket, error) {
	if c.Limit == 0 {
		return nil, nil
	}
	b := &Bucket{cache: c, name: fmt.Sprintf("v%d-%x", version, key), valueBytes: valueBytes}
	if err := b.makeFolder(); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *Bucket) dir() string { return filepath.Join(b.cache.Dir, b.name) }

func (b *Bucket) path(image Image) string {
	return filepath.Join(b.dir(), hex.EncodeToString(image[:]))
}

// makeFolder refuses a folder in which another user could have left values.
func (b *Bucket) makeFolder() error {
	if err := os.MkdirAll(b.dir(), 0o700); err != nil {
		return err
	}
	var stat syscall.Stat_t
	if err := syscall.Lstat(b.dir(), &stat); err != nil {
		return err
	}
	if int(stat.Uid) != os.Geteuid() || stat.Mode&0o002 != 0 {
		return fmt.Errorf("%s is not private to this user", b.dir())
	}
	return nil
}

func (b *Bucket) checksum(image Image, value []byte) []byte {
	table := crc32.MakeTable(crc32.Castagnoli)
	names := crc32.Checksum(append(image[:], b.name...), table)
	return binary.LittleEndian.AppendUint32(nil, crc32.Update(names, table, value))
}

// Get fills value with an image's, and reports whether there was a sound one. If not, value holds anything.
func (b *Bucket) Get(image Image, value []byte) bool {
	if b == nil {
		return false
	}
	file, err := os.Open(b.path(image))
	if err != nil {
		return false
	}
	defer file.Close()
	var stored [crc32.Size]byte
	if _, err := io.ReadFull(file, value); err != nil {
		return false
	}
	if _, err := io.ReadFull(file, stored[:]); err != nil || string(stored[:]) != string(b.checksum(image, value)) {
		return false
	}
	_ = b.touch(image) // a cache that cannot be written is still read
	return true
}

func (b *Bucket) touch(image Image) error {
	return os.Chtimes(b.path(image), time.Time{}, time.Now())
}

// Fits returns an error if the values of so many images are more than the cache's limit.
func (b *Bucket) Fits(images int) error {
	if need := int64(images) * b.entryBytes(); need > b.cache.Limit {
		return fmt.Errorf("they need %d MB, and the setting feature_disk_mb allows %d", need>>20+1, b.cache.Limit>>20)
	}
	return nil
}

func (b *Bucket) entryBytes() int64 { return onDisk(int64(b.valueBytes + crc32.Size)) }

// Reserve lets [Bucket.Put] store the values of these images. It marks those that are there as used, and
// makes room for the others. The error says why they cannot be stored.
func (b *Bucket) Reserve(images []Image) error {
	if b == nil {
		return nil
	}
	b.writable.Store(false)
	if err := b.Fits(len(images)); err != nil {
		return err
	}
	var need int64
	for _, image := range images {
		if err := b.touch(image); errors.Is(err, fs.ErrNotExist) {
			need += b.entryBytes()
		}
	}
	if err := b.cache.Trim(b.cache.Limit - need); err != nil {
		return err
	}
	if err := b.makeFolder(); err != nil {
		return err
	}
	if free := freeBytes(b.dir()); free < need+diskReserve {
		return fmt.Errorf("the disk of %s has only %d MB free", b.cache.Dir, free>>20)
	}
	b.writable.Store(true)
	return nil
}

// freeBytes returns the space that the user may still take on a folder's disk.
var freeBytes = func(dir string) int64 {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil {
		return 0
	}
	return int64(disk.Bavail * uint64(disk.Bsize))
}

// Put stores an image's value, if room was reserved. After an error, the bucket takes no more.
func (b *Bucket) Put(image Image, value []byte) error {
	if b == nil || !b.writable.Load() {
		return nil
	}
	content := append(value[:len(value):len(value)], b.checksum(image, value)...)
	err := os.WriteFile(b.path(image), content, 0o600)
	if errors.Is(err, fs.ErrNotExist) && b.makeFolder() == nil { // another process has cleared the cache
		err = os.WriteFile(b.path(image), content, 0o600)
	}
	if err != nil {
		b.writable.Store(false)
	}
	return err
}

// Discard deletes all of the bucket's values.
func (b *Bucket) Discard() error { return os.RemoveAll(b.dir()) }
