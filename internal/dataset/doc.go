// Package dataset turns the places that a config names into batches for training.
//
// [List] finds the images and their classes without decoding any. [Open] decodes each once, audits
// and splits them, and caches the prepared pixels. [Split.Batches] then serves epochs. Nothing here
// changes a user's files, and no result depends on the number of threads.
package dataset
