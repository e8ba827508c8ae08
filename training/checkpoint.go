package training

import (
	"archive/zip"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unsafe"

	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

// checkpointVersion is the format of the checkpoint file: a zip whose entry "state" is a gob of
// [checkpoint], and whose entry "arrays" holds the little-endian float32 arrays that Lengths lists.
const checkpointVersion = 1

// checkpoint is all that a run needs to go on with the same bits.
type checkpoint struct {
	Version   int
	Identity  identity
	Epochs    []int // of each stage, as the config had them
	At        position
	HasRate   bool     // At.Rate is set, which gob cannot tell when it is zero
	Callbacks [][]byte // each one's State
	Groups    []string // "weights", "slots", or "kept " and a name
	Lengths   [][]int  // of each group's arrays

	arrays map[string][][]float32 // by group
}

func bytesOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}

func (c *checkpoint) write(folder *wholefile.Folder) error {
	for _, values := range c.arrays[weightsGroup] {
		if !task.Finite(values...) {
			return diverged(fmt.Sprintf("some weights are no longer numbers after epoch %d", len(c.At.History)))
		}
	}
	err := folder.Create(checkpointFile, func(draft string) error {
		file, err := os.Create(draft)
		if err != nil {
			return err
		}
		return errors.Join(c.encode(file), file.Close())
	})
	if err != nil {
		return fmt.Errorf("could not write the checkpoint; the one before is kept, so make room and resume: %w", err)
	}
	return nil
}

func (c *checkpoint) encode(file io.Writer) error {
	var flat [][]float32
	for group, arrays := range c.arrays {
		var lengths []int
		for _, values := range arrays {
			flat, lengths = append(flat, values), append(lengths, len(values))
		}
		c.Groups, c.Lengths = append(c.Groups, group), append(c.Lengths, lengths)
	}
	archive := zip.NewWriter(file)
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: "state"})
	if err != nil {
		return err
	}
	if err := gob.NewEncoder(entry).Encode(c); err != nil {
		return err
	}
	if entry, err = archive.CreateHeader(&zip.FileHeader{Name: "arrays"}); err != nil {
		return err
	}
	for _, values := range flat {
		if _, err := entry.Write(bytesOf(values)); err != nil {
			return err
		}
	}
	return archive.Close()
}

// readCheckpoint returns nil, and no error, where there is none.
func readCheckpoint(path string) (*checkpoint, error) {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	c := &checkpoint{}
	if err == nil {
		defer archive.Close()
		err = c.decode(&archive.Reader)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot resume from %s: %w", path, err)
	}
	return c, nil
}

func (c *checkpoint) decode(archive *zip.Reader) error {
	err := readEntry(archive, "state", func(entry io.Reader, _ int64) error { return gob.NewDecoder(entry).Decode(c) })
	if err != nil {
		return err
	}
	if c.Version != checkpointVersion || len(c.Groups) != len(c.Lengths) {
		return fmt.Errorf("this Staghorn reads checkpoints of version %d, got %d", checkpointVersion, c.Version)
	}
	if c.HasRate && c.At.Rate == nil {
		c.At.Rate = new(0.0)
	}
	c.arrays = map[string][][]float32{}
	return readEntry(archive, "arrays", func(entry io.Reader, left int64) error {
		for i, group := range c.Groups {
			for _, length := range c.Lengths[i] {
				if length < 0 || int64(length) > left/4 {
					return io.ErrUnexpectedEOF
				}
				values := make([]float32, length)
				if _, err := io.ReadFull(entry, bytesOf(values)); err != nil {
					return err
				}
				c.arrays[group], left = append(c.arrays[group], values), left-4*int64(length)
			}
		}
		return nil
	})
}

// readEntry has read take an entry, given its size, and then checks the entry's checksum.
func readEntry(archive *zip.Reader, name string, read func(entry io.Reader, size int64) error) error {
	entry, err := archive.Open(name)
	if err != nil {
		return err
	}
	defer entry.Close()
	info, err := entry.Stat()
	if err != nil {
		return err
	}
	if err := read(entry, info.Size()); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, entry)
	return err
}

// checkpointer writes one checkpoint at a time, while training goes on.
type checkpointer struct {
	identity identity
	slots    [][]float32 // reused from one checkpoint to the next
	done     chan error  // nil when none is being written
}

func (w *checkpointer) start(write func() error) {
	done := make(chan error, 1)
	w.done = done
	go func() { done <- write() }()
}

// failure returns the error of a write that has ended, without waiting for one that has not.
func (w *checkpointer) failure() error {
	if len(w.done) == 0 {
		return nil
	}
	return w.wait()
}

// wait returns once the arrays of the last checkpoint may be changed, with the error of writing it.
func (w *checkpointer) wait() error {
	if w.done == nil {
		return nil
	}
	err := <-w.done
	w.done = nil
	return err
}
