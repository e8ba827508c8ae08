package dataset

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/staghorn-ml/staghorn/preprocessing"
)

// reader holds the buffers with which one goroutine reads images.
type reader struct {
	file     bytes.Buffer
	scratch  []byte
	pixels   preprocessing.Pixels
	shrinker shrinker
}

// lend decodes the file that was read last, and lends its pixels to use.
func (r *reader) lend(use func(*preprocessing.Pixels) error) (preprocessing.Info, error) {
	var useErr error
	info, err := preprocessing.WithDecoded(r.file.Bytes(), func(pixels *preprocessing.Pixels) { useErr = use(pixels) })
	return info, cmp.Or(err, useErr)
}

// decodeAgain lends use the pixels of a file, which must still be the one that was audited.
func (r *reader) decodeAgain(path string, fingerprint Fingerprint, use func(*preprocessing.Pixels) error) error {
	if err := readInto(&r.file, path); err != nil {
		return err
	}
	if fingerprintOf(r.file.Bytes()) != fingerprint {
		return fmt.Errorf("%s has changed since it was first read; start again to use the new file", path)
	}
	_, err := r.lend(use)
	return err
}

// prepared returns an item as the recipe prepares it, valid until the reader's next use.
func (r *reader) prepared(s *Split, index int) (prepared *preprocessing.Pixels, err error) {
	d := s.dataset
	if r.scratch == nil {
		r.scratch = make([]byte, d.imageSize())
	}
	if cached := d.cache.get(s.numbers[index], r.scratch); cached != nil {
		shape := d.Recipe.Shape()
		r.pixels = preprocessing.Pixels{Height: shape[0], Width: shape[1], Channels: shape[2], Data: cached}
		return &r.pixels, nil
	}
	err = r.decodeAgain(s.Items[index].Path, s.Items[index].Fingerprint, func(pixels *preprocessing.Pixels) (err error) {
		prepared, err = d.Recipe.Prepare(pixels)
		return err
	})
	if err == nil {
		d.cache.put(s.numbers[index], prepared.Data)
	}
	return prepared, err
}
