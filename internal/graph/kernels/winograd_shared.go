package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// winograd returns the run of a step by Winograd's method. A few tiles would not repay the reading of many
// transformed weights, which are four times the plain ones, so those take the direct method.
func (c *compiler) winograd(s *step) func(c crew, values tensors) {
	const fewestTiles = 8
	t, b, x, y := c.team, s.block, s.X, s.outputs[0]
	weights, end := t.newPanels(b, positions, t.set.PanelWidth()), t.newSink(b, s.weights)
	c.setups = append(c.setups, transformKernel(b, kernel{values: s.weights.Kernel}, weights))
	patches, multiply := newTiles(b, tilesAtOnce(b)), multiplySpectra(b, weights)
	down, across := ceilDiv(b.used().Height, patches.side), ceilDiv(b.used().Width, patches.side)
	rows := newTiles(b, across)
	var direct func(c crew, values tensors)
	if down*across < fewestTiles && s.heavy && b.unfolds() {
		direct = inBands(c.unfolded(b, s.weights, x), y)
	}
	return func(c crew, values tensors) {
		in, end := images{b.Input, values[x]}, end
		switch end.output.data = values[y]; {
		case direct != nil && c.batch*down*across < fewestTiles:
			direct(c, values)
		case c.threads > 1 && patches.patches(c.images) < 4*c.threads*patches.group:
			rows.share(c, in, weights, &end)
		default:
			c.run(patches.convolution(c.threads, weights.filters, multiply)(in, c.images, &end))
		}
	}
}

// share convolves patches that are too few to give each thread its own: the threads share the transforms by
// patch, and the products by position.
func (t *tiles) share(c crew, x images, weights panels, end *sink) {
	count, tiles := t.patches(c.images), 0
	starts := make([]int, count)
	for index := range starts {
		starts[index], tiles = tiles, tiles+t.tilesIn(index)
	}
	in, out := takeSpectrum(c.memory(), tiles, spaced(c.team.set.Padded(x.Channels))), takeSpectrum(c.memory(), tiles, weights.filters)
	c.run(job{count, func(w *worker, index int) {
		t.analyzeInto(w, in.from(starts[index]), x, x.Channels, points, index, index+1)
	}})
	bands := ceilDiv(tiles, productRows)
	c.run(job{positions * bands, func(w *worker, task int) {
		position, from, to := task/bands, task%bands*tiles/bands, (task%bands+1)*tiles/bands
		product := simd.Product{A: in.from(from).data[position*in.size:], Rows: to - from, Depth: x.Channels, Runs: 1, ARow: in.row, AStep: 1, CRow: out.row}
		weights.multiply(w, &product, position*(weights.size/positions), out.from(from).data[position*out.size:])
	}})
	c.run(job{count, func(w *worker, index int) { t.synthesize(w, out.from(starts[index]), index, index+1, end) }})
}

// from returns the spectrum from a tile on.
func (s spectrum) from(tile int) spectrum {
	s.data = s.data[tile*s.row:]
	return s
}
