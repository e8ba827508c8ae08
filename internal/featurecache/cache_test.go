package featurecache

import (
	"bytes"
	"crypto/sha256"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const valueBytes = 100

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func valueOf(image Image) []byte { return bytes.Repeat(image[:1], valueBytes) }

// fill returns the bucket of a key, with the value of each image in it.
func fill(t *testing.T, c Cache, key byte, images ...Image) *Bucket {
	t.Helper()
	b, err := c.Bucket([sha256.Size]byte{key}, valueBytes)
	must(t, err)
	must(t, b.Reserve(images))
	for _, image := range images {
		must(t, b.Put(image, valueOf(image)))
	}
	return b
}

// holds fails the test if the bucket gives a wrong value.
func holds(t *testing.T, b *Bucket, image Image) bool {
	t.Helper()
	value := make([]byte, valueBytes)
	found := b.Get(image, value)
	if found && !bytes.Equal(value, valueOf(image)) {
		t.Errorf("image %d has the value %v", image[0], value)
	}
	return found
}

func TestADamagedOrMisplacedEntryIsAMiss(t *testing.T) {
	c, image := Cache{t.TempDir(), 1 << 20}, Image{1}
	b, other := fill(t, c, 1, image, Image{2}), fill(t, c, 2, image)
	sound, err := os.ReadFile(b.path(image))
	must(t, err)
	var spoilt [][]byte
	for i := range sound {
		changed := bytes.Clone(sound)
		changed[i] ^= 1 << (i % 8)
		spoilt = append(spoilt, changed, sound[:i])
	}
	for _, path := range []string{b.path(Image{2}), other.path(image)} {
		content, err := os.ReadFile(path)
		must(t, err)
		spoilt = append(spoilt, content, make([]byte, len(content)))
	}
	for _, content := range spoilt {
		if must(t, os.WriteFile(b.path(image), content, 0o600)); holds(t, b, image) {
			t.Fatalf("took the entry %v", content)
		}
	}
	if !holds(t, fill(t, c, 1, image), image) {
		t.Error("the entry was not written again")
	}
}

func TestTheLeastRecentlyUsedGoFirst(t *testing.T) {
	c := Cache{t.TempDir(), 4 * blockBytes}
	old := fill(t, c, 1, Image{1}, Image{2}, Image{3})
	for i := range byte(3) {
		must(t, os.Chtimes(old.path(Image{i + 1}), time.Time{}, time.Now().Add(time.Duration(i)*time.Minute-time.Hour)))
	}
	holds(t, old, Image{1})
	fresh := fill(t, c, 2, Image{4}, Image{5})
	if !holds(t, old, Image{1}) || holds(t, old, Image{2}) || !holds(t, old, Image{3}) || !holds(t, fresh, Image{4}) || c.Size() != c.Limit {
		t.Errorf("the wrong entries are left, with %d bytes", c.Size())
	}
	if err := fresh.Reserve(make([]Image, 5)); err == nil || c.Size() != c.Limit {
		t.Errorf("values beyond the limit gave %v, and left %d bytes", err, c.Size())
	}
}

func TestClearingLeavesOtherFiles(t *testing.T) {
	c := Cache{t.TempDir(), 1 << 20}
	b := fill(t, c, 1, Image{1})
	empty := fill(t, c, 2, Image{1})
	foreign := []string{filepath.Join(b.dir(), "notes.txt"), filepath.Join(c.Dir, "mine", strings.Repeat("0", 32))}
	for _, path := range foreign {
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		must(t, os.WriteFile(path, nil, 0o666))
	}
	must(t, c.Trim(0))
	if _, err := os.Stat(empty.dir()); c.Size() != 0 || err == nil {
		t.Errorf("%d bytes are left, and a bucket's folder gives %v", c.Size(), err)
	}
	for _, path := range foreign {
		_, err := os.Stat(path)
		must(t, err)
	}
}

func TestEntriesArePrivate(t *testing.T) {
	c := Cache{filepath.Join(t.TempDir(), "features"), 1 << 20}
	b := fill(t, c, 1, Image{1})
	must(t, filepath.Walk(c.Dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
	must(t, os.Chmod(b.dir(), 0o777))
	if _, err := c.Bucket([sha256.Size]byte{1}, valueBytes); err == nil {
		t.Error("took a folder that anyone can write")
	}
}

func TestAFullDiskIsStillRead(t *testing.T) {
	b := fill(t, Cache{t.TempDir(), 1 << 20}, 1, Image{1})
	defer func(real func(string) int64) { freeBytes = real }(freeBytes)
	freeBytes = func(string) int64 { return diskReserve }
	if err := b.Reserve([]Image{{1}, {2}}); err == nil || !strings.Contains(err.Error(), "only 1024 MB free") {
		t.Errorf("got %v", err)
	}
	if must(t, b.Put(Image{2}, valueOf(Image{2}))); !holds(t, b, Image{1}) || holds(t, b, Image{2}) {
		t.Error("want the old entry alone")
	}
}

func TestWritersReadersAndClearingShareACache(t *testing.T) {
	c := Cache{t.TempDir(), 1 << 20}
	images := []Image{{1}, {2}, {3}, {4}}
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			for range 30 {
				b, _ := c.Bucket([sha256.Size]byte{}, valueBytes) // any step may meet another's clearing
				_ = b.Reserve(images)
				for _, image := range images {
					if !holds(t, b, image) {
						_ = b.Put(image, valueOf(image))
					}
				}
				must(t, c.Trim(0))
			}
		})
	}
	users.Wait()
}

func TestTheLimitComesFromTheEnvironment(t *testing.T) {
	for text, want := range map[string]int64{"": DefaultLimitMB << 20, "0": 0, "7": 7 << 20, "-1": -1, "1GB": -1} {
		t.Setenv(LimitVariable, text)
		if c, err := Locate(); (err != nil) != (want < 0) || err == nil && c.Limit != want {
			t.Errorf("%q gives %+v and %v", text, c, err)
		}
	}
}
