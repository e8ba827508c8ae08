// Package savedmodels reads, writes and runs trained classifiers.
//
// [Load] takes a run folder, a SavedModel folder, an .h5 or a .keras file, and returns a [Classifier]
// that many goroutines can share. [Read] gives only the [Description], which can be saved in another
// format. Loading never runs code from a file.
package savedmodels
