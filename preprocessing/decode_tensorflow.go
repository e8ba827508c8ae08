package preprocessing

import (
	"errors"
	"fmt"
	"image"
	"sync"
	"unsafe"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// decoderGraph holds TensorFlow's decoders, which are libjpeg-turbo and libwebp as in Pillow.
type decoderGraph struct {
	session          *tf.Session
	file, jpeg, webp tf.Value
}

// decoders is shared by all goroutines, and lives as long as the process.
var decoders = sync.OnceValues(func() (d decoderGraph, err error) {
	g := tf.NewGraph()
	d.file = g.Placeholder("file", tf.String)
	d.jpeg = g.Op("DecodeJpeg", tf.Attrs{"dct_method": "INTEGER_ACCURATE"}, d.file)
	d.webp = g.Op("DecodeWebP", nil, d.file)
	d.session, err = tf.NewSession(g, tf.SessionOptions{Inline: true})
	return d, err
})

// run decodes a file with one of the graph's ops. The pixels are the tensor's own memory, and have
// 4 channels if the file has transparency.
func (d decoderGraph) run(op tf.Value, file []byte, size image.Point) (stored, error) {
	content, err := tf.StringTensor([]string{unsafe.String(unsafe.SliceData(file), len(file))})
	if err != nil {
		return stored{}, err
	}
	defer content.Free()
	results, err := d.session.Run([]tf.Feed{{Input: d.file, Tensor: content}}, []tf.Value{op})
	if err != nil {
		return stored{}, errors.New("its compressed pixels are cut short or corrupt") // TensorFlow says no more than that
	}
	decoded := results[0]
	shape := decoded.Shape()
	p := &Pixels{size.Y, size.X, shape[len(shape)-1], tf.View[uint8](decoded)}
	if len(p.Data) != p.Height*p.stride() {
		decoded.Free()
		return stored{}, fmt.Errorf("its header says %dx%d, but its pixels have shape %v", size.X, size.Y, shape)
	}
	return stored{pixels: p, release: decoded.Free}, nil
}
