package dataset

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/staghorn-ml/staghorn/internal/dataset/files"
	"github.com/staghorn-ml/staghorn/internal/samples"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// reader holds the buffers with which one goroutine reads images.
type reader struct {
	file     bytes.Buffer
	scratch  []byte
	pixels   preprocessing.Pixels
	shrinker shrinker
}

// readAgain reads a file, which must still be the one that was audited.
func (r *reader) readAgain(path string, fingerprint Fingerprint) error {
	if err := files.ReadInto(&r.file, path); err != nil {
		return err
	}
	if fingerprintOf(r.file.Bytes()) != fingerprint {
		return fmt.Errorf("%s has changed since it was first read; start again to use the new file", path)
	}
	return nil
}

// decodeAgain lends use the pixels from which a file's signature was made.
func (r *reader) decodeAgain(path string, fingerprint Fingerprint, use func(*preprocessing.Pixels) error) error {
	if err := r.readAgain(path, fingerprint); err != nil {
		return err
	}
	var useErr error
	_, err := preprocessing.WithSurveyed(r.file.Bytes(), func(pixels *preprocessing.Pixels, _ samples.Survey) { useErr = use(pixels) })
	return cmp.Or(err, useErr)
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
	if err = r.readAgain(s.Items[index].Path, s.Items[index].Fingerprint); err == nil {
		prepared, _, err = d.Recipe.AllowingBlank().PrepareFile(r.file.Bytes()) // the audit names those
	}
	if err == nil {
		d.cache.put(s.numbers[index], prepared.Data)
	}
	return prepared, err
}
