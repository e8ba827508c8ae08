package tf

// PixelScaling says how levels from 0 to 255 become a model's input, for doing so inside its graph.
type PixelScaling struct {
	Reversed      bool      // the channels change places first, as from RGB to BGR
	Scale, Offset []float32 // for each channel of the result
}
