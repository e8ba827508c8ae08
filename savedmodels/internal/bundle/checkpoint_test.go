package bundle

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/staghorn-ml/staghorn/internal/maskedcrc"
)

func TestACompressedIndexBlockIsRead(t *testing.T) {
	entries := bytes.Repeat([]byte("entry"), 20)
	block := snappy.Encode(nil, append(bytes.Clone(entries), 0, 0, 0, 0, 1, 0, 0, 0))
	table := append(block, 1)
	table = binary.LittleEndian.AppendUint32(table, maskedcrc.Sum(table))
	if got, err := readBlock(table, []byte{0, byte(len(block))}, new(1000)); err != nil || !bytes.Equal(got, entries) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := readBlock(table, []byte{0, byte(len(block))}, new(50)); err == nil {
		t.Error("a block that unpacks past the budget was read")
	}
}
