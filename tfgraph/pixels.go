package tfgraph

// PixelScaling turns uint8 images into a model's input inside its graph, so that a quarter of the
// bytes travel to a GPU.
type PixelScaling struct {
	Reversed      bool      // the channels change places first, as from RGB to BGR
	Scale, Offset []float32 // for each channel of the result
}

// Apply adds the ops for a batch of shape [n, height, width, channels].
func (s *PixelScaling) Apply(g *Graph, pixels Value) Value {
	levels := g.Cast(pixels, Float)
	if s.Reversed {
		levels = g.Op("ReverseV2", nil, levels, g.Ints(3))
	}
	return g.Add(g.Mul(levels, Const(g, s.Scale, len(s.Scale))), Const(g, s.Offset, len(s.Offset)))
}
