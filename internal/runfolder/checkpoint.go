package runfolder

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unsafe"
)

// checkpointVersion is the format of the checkpoint file: a zip whose entry "state" is a gob of
// [Checkpoint], and whose entry "arrays" holds the little-endian float32 arrays that Lengths lists.
const checkpointVersion = 1

// Checkpoint is all that a run needs to go on with the same bits. P says how far it has come. The names
// of the exported fields, here and in P, are part of the format.
type Checkpoint[P any] struct {
	Version   int
	Identity  map[string][sha256.Size]byte
	Epochs    []int // of each stage, as the config had them
	At        P
	HasRate   bool     // At.Rate is set, which gob cannot tell when it is zero
	Callbacks [][]byte // each one's State
	Groups    []string // "weights", "slots", or "kept " and a name
	Lengths   [][]int  // of each group's arrays

	arrays map[string][][]float32 // by group
}

// Arrays returns the arrays by group, for the caller to read or fill.
func (c *Checkpoint[P]) Arrays() map[string][][]float32 {
	if c.arrays == nil {
		c.arrays = map[string][][]float32{}
	}
	return c.arrays
}

// BytesOf returns the memory of some values.
func BytesOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}

// Write replaces the folder's checkpoint.
func (c *Checkpoint[P]) Write(folder *Folder) error {
	c.Version = checkpointVersion
	err := folder.Create(CheckpointFile, func(draft string) error {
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

func (c *Checkpoint[P]) encode(file io.Writer) error {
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
		if _, err := entry.Write(BytesOf(values)); err != nil {
			return err
		}
	}
	return archive.Close()
}

// ReadCheckpoint returns nil, and no error, where there is none.
func ReadCheckpoint[P any](folder *Folder) (*Checkpoint[P], error) {
	path := folder.Path(CheckpointFile)
	archive, err := zip.OpenReader(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	c := &Checkpoint[P]{}
	if err == nil {
		defer archive.Close()
		err = c.decode(&archive.Reader)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot resume from %s: %w", path, err)
	}
	return c, nil
}

func (c *Checkpoint[P]) decode(archive *zip.Reader) error {
	err := readEntry(archive, "state", func(entry io.Reader, _ int64) error { return gob.NewDecoder(entry).Decode(c) })
	if err != nil {
		return err
	}
	if c.Version != checkpointVersion || len(c.Groups) != len(c.Lengths) {
		return fmt.Errorf("this Staghorn reads checkpoints of version %d, got %d", checkpointVersion, c.Version)
	}
	c.arrays = map[string][][]float32{}
	return readEntry(archive, "arrays", func(entry io.Reader, left int64) error {
		for i, group := range c.Groups {
			for _, length := range c.Lengths[i] {
				if length < 0 || int64(length) > left/4 {
					return io.ErrUnexpectedEOF
				}
				values := make([]float32, length)
				if _, err := io.ReadFull(entry, BytesOf(values)); err != nil {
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
