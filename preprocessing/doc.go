// Package preprocessing turns image files into a model's input.
//
// [Decode] reads a file by its content. A [Recipe] then prepares the pixels (colour mode, resizing,
// filters) and normalizes them, in the same way for training and prediction. In training, an
// [Augmenter] takes the place of the last step and varies each image at random.
package preprocessing
