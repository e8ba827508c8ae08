package builder

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

const maxSafetensorsHeader = 16 << 20

// safetensors is an open file of named tensors: a length, a JSON table, then the data.
type safetensors struct {
	data    *io.SectionReader
	entries map[string]safetensorsEntry // those not read yet
	io.Closer
}

type safetensorsEntry struct {
	DType   string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

func openSafetensors(path string) (*safetensors, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	size, _ := file.Seek(0, io.SeekEnd)
	s, err := parseSafetensors(io.NewSectionReader(file, 0, size))
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s is not a whole safetensors file: %w", path, err)
	}
	s.Closer = file
	return s, nil
}

func parseSafetensors(file *io.SectionReader) (*safetensors, error) {
	var length int64
	if err := binary.Read(file, binary.LittleEndian, &length); err != nil {
		return nil, err
	}
	if length < 0 || length > min(maxSafetensorsHeader, file.Size()-8) {
		return nil, fmt.Errorf("its table must fit the file and %d bytes, got %d", maxSafetensorsHeader, length)
	}
	s := &safetensors{data: io.NewSectionReader(file, 8+length, file.Size()-8-length)}
	err := json.NewDecoder(io.LimitReader(file, length)).Decode(&s.entries)
	delete(s.entries, "__metadata__")
	return s, err
}

func (s *safetensors) read(name string) (values []float32, shape []int, err error) {
	entry, found := s.entries[name]
	if !found {
		return nil, nil, fmt.Errorf("tensor %s is missing", name)
	}
	delete(s.entries, name)
	if entry.DType != "F32" {
		return nil, nil, fmt.Errorf("tensor %s must be F32, got %s", name, entry.DType)
	}
	count, err := tf.Elements(entry.Shape)
	start, end := entry.Offsets[0], entry.Offsets[1]
	if err != nil || start < 0 || end < start || end > s.data.Size() || end-start != 4*int64(count) {
		return nil, nil, fmt.Errorf("tensor %s of shape %v does not fit bytes %d to %d of %d; the file is damaged", name, entry.Shape, start, end, s.data.Size())
	}
	values = make([]float32, count)
	return values, entry.Shape, binary.Read(io.NewSectionReader(s.data, start, end-start), binary.LittleEndian, values)
}

func (s *safetensors) unread() []string { return slices.Sorted(maps.Keys(s.entries)) }
