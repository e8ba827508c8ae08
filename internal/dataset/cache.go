package dataset

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/staghorn-ml/staghorn/internal/cachedir"
	"github.com/staghorn-ml/staghorn/internal/hugepages"
)

const (
	// defaultCacheMB is the memory for prepared images unless data.cache_mb is given.
	defaultCacheMB = 128

	// The spill takes at most half of the disk's free space, and never its last diskReserve bytes.
	diskReserve = 2 << 30
	// diskCheckBytes is how much is spilled between two looks at the free space.
	diskCheckBytes = 32 << 20
	// surelyBuffered is the size of a spill that the system can be expected to keep in its buffers.
	surelyBuffered = 256 << 20
)

// cache holds prepared images of one size by their number: the first of the process's own in memory
// outside Go's heap, the rest in a file without a name, which the system reclaims however the process
// ends. It keeps nothing between runs, and is safe for concurrent use.
type cache struct {
	imageBytes int
	memory     []byte
	share      Share
	// An image is offered once, and held from when it is whole.
	offered, held []atomic.Bool

	spill     *os.File // nil if there is none
	keepFree  int64    // bytes of the disk
	spillFull atomic.Bool
	announces bool // reads to the system ahead of time
}

// freeBytes is replaced in tests.
var freeBytes = cachedir.FreeBytes

func newCache(images, imageBytes int, budget int64, share Share) (*cache, error) {
	c := &cache{imageBytes: imageBytes, share: share, offered: make([]atomic.Bool, images), held: make([]atomic.Bool, images)}
	inMemory := min(images, int(budget)/imageBytes)
	if inMemory > 0 {
		var err error
		c.memory, err = unix.Mmap(-1, 0, inMemory*imageBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		if err != nil {
			return nil, fmt.Errorf("no memory for a cache of %d MB; lower data.cache_mb: %w", inMemory*imageBytes>>20, err)
		}
		hugepages.Advise(c.memory)
	}
	if inMemory < images {
		if c.spill = cachedir.NamelessFile(); c.spill != nil {
			c.keepFree = max(diskReserve, freeBytes(c.spill)/2)
			c.checkDisk()
			expectRandomReads(c.spill)
			c.announces = (images-inMemory)*imageBytes > surelyBuffered
		}
	}
	return c, nil
}

func (c *cache) checkDisk() {
	if freeBytes(c.spill) < c.keepFree+diskCheckBytes {
		c.spillFull.Store(true)
	}
}

// start returns where an image lies, in the memory and then in the spill.
func (c *cache) start(number int) int { return c.share.place(number, len(c.held)) * c.imageBytes }

// put keeps a copy of an image if there is room.
func (c *cache) put(number int, pixels []byte) {
	if c == nil || c.offered[number].Swap(true) {
		return
	}
	start := c.start(number)
	if start < len(c.memory) {
		copy(c.memory[start:], pixels)
		c.held[number].Store(true)
		return
	}
	if c.spill == nil || c.spillFull.Load() {
		return
	}
	if _, err := c.spill.WriteAt(pixels, int64(start-len(c.memory))); err != nil {
		c.spillFull.Store(true)
		return
	}
	c.held[number].Store(true)
	if start%diskCheckBytes < c.imageBytes {
		c.checkDisk()
	}
}

// get returns an image, in the cache's own memory or in scratch, or nil if it is not held.
func (c *cache) get(number int, scratch []byte) []byte {
	if c == nil || !c.held[number].Load() {
		return nil
	}
	start := c.start(number)
	if start < len(c.memory) {
		return c.memory[start : start+c.imageBytes : start+c.imageBytes]
	}
	if _, err := c.spill.ReadAt(scratch, int64(start-len(c.memory))); err != nil {
		return nil
	}
	return scratch
}

// expect has the disk start reading an image that will be got soon.
func (c *cache) expect(number int) {
	if c == nil || !c.announces || !c.held[number].Load() {
		return
	}
	if start := c.start(number) - len(c.memory); start >= 0 {
		expectRead(c.spill, start, c.imageBytes)
	}
}

func (c *cache) close() error {
	var errs []error
	if c != nil && c.memory != nil {
		errs = append(errs, unix.Munmap(c.memory))
	}
	if c != nil && c.spill != nil {
		errs = append(errs, c.spill.Close())
	}
	return errors.Join(errs...)
}
