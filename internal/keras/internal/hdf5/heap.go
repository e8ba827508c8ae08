package hdf5

import (
	"bytes"
	"encoding/binary"
	"io"
)

// heap reads variable-length texts from a file's global heap. libhdf5 trusts the sizes there, which
// have no checksum, so one damaged byte can crash it or keep it looping.
type heap struct {
	file        io.ReaderAt
	room        uint64                       // bytes that may still be read
	collections map[uint64]map[uint32]string // by address, and then by index
}

var le = binary.LittleEndian

// text follows a reference: a length, the address of a collection, and an index in it.
func (h *heap) text(reference []byte) (text string, whole bool) {
	length, address, index := le.Uint32(reference), le.Uint64(reference[4:]), le.Uint32(reference[12:])
	if length == 0 {
		return "", true
	}
	if h.collections[address] == nil {
		h.collections[address] = h.collection(address)
	}
	text = h.collections[address][index]
	return text, len(text) == int(length)
}

// collection returns the objects at an address, as far as they are undamaged.
func (h *heap) collection(address uint64) map[uint32]string {
	const headerBytes = 16 // of the collection and of each object; the size is the second half
	objects, header := map[uint32]string{}, make([]byte, headerBytes)
	_, err := h.file.ReadAt(header, int64(address))
	size := le.Uint64(header[8:])
	if err != nil || !bytes.HasPrefix(header, []byte("GCOL\x01")) || size < headerBytes || size > h.room {
		return objects
	}
	h.room -= size
	rest, _ := io.ReadAll(io.NewSectionReader(h.file, int64(address)+headerBytes, int64(size)-headerBytes))
	for len(rest) >= headerBytes {
		index, length := le.Uint16(rest), le.Uint64(rest[8:])
		if rest = rest[headerBytes:]; index == 0 || length > uint64(len(rest)) { // index 0 is the free space
			break
		}
		objects[uint32(index)] = string(rest[:length])
		rest = rest[min(len(rest), (int(length)+7)&^7):]
	}
	return objects
}
