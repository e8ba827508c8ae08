package dataset

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"

	"github.com/staghorn-ml/staghorn/internal/featurecache"
	"github.com/staghorn-ml/staghorn/internal/samples"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// findingBytes is the room for a finding in the cache, as JSON that spaces fill up.
const findingBytes = 1024

// findingsBucket returns where the cache keeps what decoding told of each image, or nil. Its key is the
// finding of a made-up image, so it changes with the way in which images are signed, and with what is kept of their values.
func findingsBucket(cache featurecache.Cache) *featurecache.Bucket {
	pattern := &preprocessing.Pixels{Height: 301, Width: 203, Channels: 3, Data: make([]uint8, 301*203*3)}
	for i := range pattern.Data {
		pattern.Data[i] = uint8(i * i / 1000)
	}
	example := photo{signature: new(shrinker).sign(pattern), survey: samples.Survey{Values: samples.Extent{Max: 1}}}
	bucket, _ := cache.Bucket(sha256.Sum256(example.encodeFinding()), findingBytes) // without one, each image is decoded
	return bucket
}

func (p *photo) encodeFinding() []byte {
	text, _ := json.Marshal(p.finding()) // its only float is finite
	return append(text, bytes.Repeat([]byte{' '}, max(0, findingBytes-len(text)))...)
}

// recall completes a photo that has its fingerprint with what an earlier run found, and reports whether there was one.
func (d *Dataset) recall(p *photo) bool {
	var text [findingBytes]byte
	var f finding
	if !d.findings.Get(p.fingerprint, text[:]) || json.Unmarshal(text[:], &f) != nil {
		return false
	}
	p.adopt(f)
	return true
}

// remember stores the findings of the photos that this process decoded, as far as the cache takes them.
func (d *Dataset) remember(photos []photo) {
	var all []featurecache.Image
	var decoded []*photo
	for i := range photos {
		if all = append(all, photos[i].fingerprint); photos[i].decoded {
			decoded = append(decoded, &photos[i])
		}
	}
	if d.findings == nil || len(decoded) == 0 || d.findings.Reserve(all) != nil {
		return
	}
	for _, p := range decoded {
		_ = d.findings.Put(p.fingerprint, p.encodeFinding()) // the next run decodes it again
	}
}
