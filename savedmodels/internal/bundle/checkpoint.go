package bundle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"github.com/klauspost/compress/snappy"
	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/maskedcrc"
	typespb "github.com/wamuir/graft/tensorflow/core/framework/types_go_proto"
	corepb "github.com/wamuir/graft/tensorflow/core/protobuf/for_core_protos_go_proto"
	"google.golang.org/protobuf/proto"
)

// Checkpoint is the index of a SavedModel's weights. It is read here in Go, because TensorFlow's own
// reader aborts the process on a damaged one.
type Checkpoint struct {
	prefix  string
	shards  int32
	entries map[string]*corepb.BundleEntryProto
}

var errDamagedIndex = errors.New("variables/variables.index is damaged")

// ReadCheckpoint reads the index in a SavedModel folder, and checks that the data it lists is all there.
func ReadCheckpoint(dir string) (*Checkpoint, error) {
	c := &Checkpoint{prefix: checkpointPrefix(dir), entries: map[string]*corepb.BundleEntryProto{}}
	index, err := bounded.ReadFile(c.prefix+".index", maxProtoBytes)
	if err != nil {
		return nil, fmt.Errorf("the weights are missing: %w", err)
	}
	if err := c.parse(index); err != nil {
		return nil, err
	}
	needed := map[int32]int64{}
	for _, entry := range c.entries {
		needed[entry.ShardId] = max(needed[entry.ShardId], entry.Offset+entry.Size)
	}
	for shard, size := range needed {
		info, err := os.Stat(c.shardPath(shard))
		if err != nil {
			return nil, fmt.Errorf("the weights are missing: %w", err)
		}
		if !info.Mode().IsRegular() || info.Size() < size {
			return nil, fmt.Errorf("variables/%s is cut short: it has %d of %d bytes", info.Name(), info.Size(), size)
		}
	}
	return c, nil
}

func (c *Checkpoint) shardPath(shard int32) string {
	return fmt.Sprintf("%s.data-%05d-of-%05d", c.prefix, shard, c.shards)
}

// parse reads a LevelDB table: a footer points at a block that lists the blocks of entries.
func (c *Checkpoint) parse(table []byte) error {
	const footerBytes, magic = 48, "\x57\xfb\x80\x8b\x24\x75\x47\xdb"
	if len(table) < footerBytes || !bytes.HasSuffix(table, []byte(magic)) {
		return errDamagedIndex
	}
	_, handle := uvarints(table[len(table)-footerBytes:], 2)
	budget := 64 * len(table) // keys share their beginnings, and blocks could be listed twice
	return eachEntry(table, handle, &budget, func(_ string, handle []byte) error {
		return eachEntry(table, handle, &budget, func(key string, value []byte) error {
			if key == "" {
				var header corepb.BundleHeaderProto
				if proto.Unmarshal(value, &header) != nil || header.Endianness != corepb.BundleHeaderProto_LITTLE {
					return errDamagedIndex
				}
				c.shards = header.NumShards
				return nil
			}
			entry := &corepb.BundleEntryProto{}
			if proto.Unmarshal(value, entry) != nil || entry.Offset < 0 || entry.Size < 0 || entry.Offset+entry.Size < 0 {
				return errDamagedIndex
			}
			c.entries[key] = entry
			return nil
		})
	})
}

// uvarints reads count numbers below 2^31. The numbers are nil if they are not there.
func uvarints(data []byte, count int) (numbers []int, rest []byte) {
	for range count {
		number, length := binary.Uvarint(data)
		if length <= 0 || number > maxProtoBytes {
			return nil, nil
		}
		numbers, data = append(numbers, int(number)), data[length:]
	}
	return numbers, data
}

// readBlock returns the entries of the block that a handle points at.
func readBlock(table, handle []byte, budget *int) ([]byte, error) {
	const trailerBytes, plain, snappyCoded = 5, 0, 1 // the trailer has the kind of compression and a checksum
	place, _ := uvarints(handle, 2)
	if place == nil || place[0]+place[1]+trailerBytes > len(table) {
		return nil, errDamagedIndex
	}
	end := place[0] + place[1]
	block, size := table[place[0]:end], place[1]
	if table[end] == snappyCoded { // Google's own builds of TensorFlow write these
		size, _ = snappy.DecodedLen(block)
	}
	if *budget -= max(size, place[1]); *budget < 0 || size < 4 || table[end] > snappyCoded ||
		binary.LittleEndian.Uint32(table[end+1:]) != maskedcrc.Sum(table[place[0]:end+1]) {
		return nil, errDamagedIndex
	}
	if table[end] != plain {
		var err error
		if block, err = snappy.DecodeStrict(nil, block); err != nil {
			return nil, errDamagedIndex
		}
	}
	entries := size - 4*(int(binary.LittleEndian.Uint32(block[size-4:]))+1) // the restart points follow them
	if entries < 0 {
		return nil, errDamagedIndex
	}
	return block[:entries], nil
}

func eachEntry(table, handle []byte, budget *int, visit func(key string, value []byte) error) error {
	block, err := readBlock(table, handle, budget)
	if err != nil {
		return err
	}
	for key := ""; len(block) > 0; {
		lengths, rest := uvarints(block, 3) // shared with the key before, the key's rest, the value
		if lengths == nil || lengths[0] > min(len(key), *budget) || lengths[1]+lengths[2] > len(rest) {
			return errDamagedIndex
		}
		*budget -= lengths[0]
		key, block = key[:lengths[0]]+string(rest[:lengths[1]]), rest[lengths[1]+lengths[2]:]
		if err := visit(key, rest[lengths[1]:][:lengths[2]]); err != nil {
			return err
		}
	}
	return nil
}

// Shape returns the shape of the tensor under a key, and whether there is one.
func (c *Checkpoint) Shape(key string) (shape []int, found bool) {
	for _, size := range c.entries[key].GetShape().GetDim() {
		shape = append(shape, int(size.GetSize()))
	}
	return shape, c.entries[key] != nil
}

func (c *Checkpoint) readInto(data []byte, entry *corepb.BundleEntryProto) error {
	file, err := os.Open(c.shardPath(entry.ShardId))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.ReadAt(data, entry.Offset)
	return err
}

// Floats reads a float32 or int64 tensor.
func (c *Checkpoint) Floats(key string) ([]float32, error) {
	if c.entries[key].GetDtype() != typespb.DataType_DT_INT64 {
		return readNumbers[float32](c, key, typespb.DataType_DT_FLOAT)
	}
	counts, err := readNumbers[int64](c, key, typespb.DataType_DT_INT64)
	values := make([]float32, len(counts))
	for i, count := range counts {
		values[i] = float32(count)
	}
	return values, err
}

func readNumbers[T tf.Element](c *Checkpoint, key string, dataType typespb.DataType) ([]T, error) {
	entry := c.entries[key]
	shape, _ := c.Shape(key)
	count, err := tf.Elements(shape)
	size := count * int(unsafe.Sizeof(*new(T)))
	if err != nil || entry.GetDtype() != dataType || entry.Size != int64(size) {
		return nil, fmt.Errorf("the stored tensor %s must be whole and of type %v, got %d bytes of %v", key, dataType, entry.GetSize(), entry.GetDtype())
	}
	values := make([]T, count)
	data := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), size)
	if err := c.readInto(data, entry); err != nil {
		return nil, err
	}
	if maskedcrc.Sum(data) != entry.Crc32C {
		return nil, fmt.Errorf("the stored tensor %s is damaged: its checksum does not match", key)
	}
	return values, nil
}

// Object is one of the Python objects whose variables a checkpoint holds.
type Object struct {
	// Children maps attribute names to indices in the list of objects.
	Children map[string]int
	// Key is where a variable's value is stored, and Name what Python called it. Both are "" for other objects.
	Key, Name string
}

// Objects returns the checkpoint's object graph, the root first and the others breadth first. It is
// empty for a checkpoint of TensorFlow 1.
func (c *Checkpoint) Objects() ([]Object, error) {
	entry := c.entries["_CHECKPOINTABLE_OBJECT_GRAPH"]
	if entry == nil {
		return nil, nil
	}
	data := make([]byte, min(entry.Size, maxProtoBytes))
	if err := c.readInto(data, entry); err != nil {
		return nil, err
	}
	var graph corepb.TrackableObjectGraph
	_, rest := uvarints(data, 1) // a string is its length, a checksum of that, and its bytes
	if len(rest) < 4 || proto.Unmarshal(rest[4:], &graph) != nil {
		return nil, errors.New("the list of objects in variables/ is damaged")
	}
	objects := make([]Object, len(graph.Nodes))
	for i, node := range graph.Nodes {
		objects[i].Children = map[string]int{}
		for _, child := range node.Children {
			if child.NodeId >= 0 && int(child.NodeId) < len(objects) {
				objects[i].Children[child.LocalName] = int(child.NodeId)
			}
		}
		for _, attribute := range node.Attributes {
			if attribute.Name == "VARIABLE_VALUE" {
				objects[i].Key, objects[i].Name = attribute.CheckpointKey, attribute.FullName
			}
		}
	}
	return objects, nil
}
