// Package tfgraph holds the tensors that a model takes, and the device that it runs on. The packages
// below it describe models (layers, applications) and run them (engine).
package tfgraph

import "github.com/staghorn-ml/staghorn/internal/graph/tf"

// Tensor is an array in TensorFlow's memory. Shape returns its dimensions, and Floats its float32
// values, without a copy. It has no finalizer: its owner calls Free, after which those values are gone.
type Tensor = tf.Tensor

// Device is the CPU or one GPU. The zero value is the CPU.
type Device = tf.Device

// ErrOutOfMemory is in the error of a tensor or a run for which there was no memory.
var ErrOutOfMemory = tf.ErrOutOfMemory

// TensorOf returns a tensor of the given shape with a copy of the values. The caller frees it.
func TensorOf[T float32 | uint8](values []T, shape ...int) (*Tensor, error) {
	return tf.TensorOf(values, shape...)
}
