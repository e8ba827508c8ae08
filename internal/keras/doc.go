// Package keras reads and writes Keras' files, from version 2.0 to 3.x, without running Python.
//
// A model's architecture becomes one flat [layers.Model]: nested models are opened up, and the
// arithmetic that preprocess_input leaves in a graph becomes Rescaling layers. Nothing in a file is
// ever run, so a Lambda or custom layer is an error that names it, unless it is one that Keras'
// own applications define.
package keras
