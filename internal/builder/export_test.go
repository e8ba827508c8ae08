package builder

import "github.com/staghorn-ml/staghorn/internal/download"

// KerasServer lets tests serve Keras' files themselves.
var KerasServer = &kerasServer

// KerasRequest returns what `weights: imagenet` would download for the model's application.
func (b *Built) KerasRequest() (download.Request, error) {
	return kerasRelease{name: b.application.name}.request(b.application.whole.Input().Shape, b.application.options)
}
