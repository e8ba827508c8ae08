package kernels

// gate returns the pass of a block that is [Block.Gated].
func (t *Team) gate(b *Block, end sink) pass {
	patches, channels := cachedTiling(t.set, b.Input, 1), b.Input.Channels
	return func(a Activations) job {
		x := images{b.Input, a.X}
		return patches.each(x.count(), func(w *worker, r region) {
			end := end
			end.output.data, end.scale = a.Y, w.filled(w.Padded(channels), a.Gates[r.image*channels:][:channels], 0)
			end.finish(w, r, x.stage(w, r))
		})
	}
}
