// Package tf is the one door to TensorFlow's C API: graphs, sessions and tensors.
//
// It closes the corners where graft leaks, corrupts memory or aborts. Tensors have an owner who
// frees them, and no finalizer. A session refuses a feed that does not fit its placeholder, and
// never returns or stores a buffer that the caller fed.
package tf
