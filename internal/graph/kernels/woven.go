package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// Ten channels fill only 10 of the 16 lanes that they take. So thin layers weave 16 images into one
// that has 16 times the channels, a lane for each image. Transforms, limits and pools treat it like
// any other image. Only the products differ: they broadcast the weights, not the inputs.
const strands = simd.DotLength

// Thin reports whether a block is faster on woven batches.
func (b *Block) Thin() bool {
	const lanes, most, colours = 8, 32, 4
	channels := b.Input.Channels
	return winogradFits(b) && !b.Depthwise && max(channels, b.Filters) <= most &&
		(b.Filters%lanes != 0 || channels%lanes != 0 && channels > colours)
}

// WovenCount returns how many images a batch has between [Team.Weave] and [Team.Unweave]. That is
// a multiple of 16 if the batch is woven, which it is unless that adds too many blank images.
func WovenCount(count int) int {
	if padded := roundUp(count, strands); 3*padded <= 4*count {
		return padded
	}
	return count
}

// Weave rearranges a batch of images of a size for blocks that are [Block.Woven].
func (t *Team) Weave(woven, plain []float32, size int) {
	t.eachWeft(woven, plain, size, func(w *worker, woven, plain []float32, images, values int) {
		if images < strands {
			clear(woven)
		}
		w.transpose(woven, strands, plain, size, images, values)
	}, func() { copy(woven, plain) })
}

// Unweave undoes [Team.Weave].
func (t *Team) Unweave(plain, woven []float32, size int) {
	t.eachWeft(woven, plain, size, func(w *worker, woven, plain []float32, images, values int) {
		w.transpose(plain, size, woven, strands, values, images)
	}, func() { copy(plain, woven) })
}

// eachWeft passes move the same few values of up to 16 images at a time, in both layouts.
func (t *Team) eachWeft(woven, plain []float32, size int, move func(w *worker, woven, plain []float32, images, values int), unwoven func()) {
	const stretch = 256
	if len(woven)/size%strands != 0 {
		unwoven()
		return
	}
	count, stretches := len(plain)/size, ceilDiv(size, stretch)
	t.exclusively(func() {
		t.run(inGroups(ceilDiv(count, strands)*stretches, 16, func(w *worker, from, to int) {
			for i := from; i < to; i++ {
				image, first := i/stretches*strands, i%stretches*stretch
				values := min(stretch, size-first)
				move(w, woven[image*size+first*strands:][:values*strands], plain[image*size+first:], min(strands, count-image), values)
			}
		}))
	})
}

// forBatch returns the block as it runs on a number of images: if they are woven, with 16 times the
// channels and filters.
func (b *Block) forBatch(count int) *Block {
	run := *b
	if run.Woven = b.Woven && count%strands == 0; run.Woven {
		run.Input.Channels, run.Filters = b.Input.Channels*strands, b.Filters*strands
	}
	return &run
}

// layer undoes forBatch, for the shape of the weights.
func (b *Block) layer() *Block {
	plain := *b
	if b.Woven {
		plain.Woven, plain.Input.Channels, plain.Filters = false, b.Input.Channels/strands, b.Filters/strands
	}
	return &plain
}

// perChannel returns a value for each channel as the block runs: those given, or else fill.
func (t *Team) perChannel(b *Block, values []float32, fill float32) []float32 {
	all := t.shared.filled(t.set.Padded(b.Output().Channels), values, fill)
	for i := 0; b.Woven && i < len(values)*strands; i++ {
		all[i] = values[i/strands]
	}
	return all
}

// wovenTiles keeps both spectra of a product in the second-level cache.
func wovenTiles(b *Block) int { return max(2, 1300/(b.Input.Channels+b.Filters)) }

func (t *Team) wovenWinograd(b *Block, k kernel) (job, convolution) {
	layer := b.layer()
	weights := t.newPanels(layer, positions, t.set.Padded(layer.Filters))
	return transformKernel(layer, k, weights), newTiles(b, wovenTiles(b)).convolution(len(t.workers), b.Filters, func(w *worker, in, out spectrum) {
		product := simd.Product{Rows: layer.Filters, Depth: layer.Input.Channels, Runs: 1, Vectors: w.Vectors(strands),
			A: weights.data, ARow: 1, AStep: weights.width, BStep: strands, CRow: strands,
			Repeats: positions - 1, ANext: weights.size / positions, BNext: in.size, CNext: out.size}
		for tile := range in.rows {
			product.B, product.C = in.data[tile*in.row:], out.data[tile*out.row:]
			w.Multiply(&product)
		}
	})
}

// wovenGradient is [winogradGradient] with sums that run over the lanes as well.
func wovenGradient(b *Block) kernelGradient {
	layer, patches := b.layer(), newTiles(b, 2*wovenTiles(b))
	channels, filters := layer.Input.Channels, layer.Filters
	return kernelGradient{patches.tiling, func(w *worker, x source, dz gradients, first, last int, sums view) {
		dots := simd.Dots{RowTiles: ceilDiv(channels, simd.DotRows), ColumnTiles: ceilDiv(filters, simd.DotColumns)}
		row := dots.ColumnTiles * simd.DotColumns * w.Lanes
		size := dots.RowTiles * simd.DotRows * row
		lanes, width, shift := w.zeros(positions*size), dz.width, dz.sums[:filters]
		dz.width, dz.sums = b.Filters, w.zeros(b.Filters)
		patches.eachPair(w, x, dz, first, last, func(in, out spectrum, _ bool) {
			dots.Depth, dots.AStep, dots.BStep = in.rows, in.row, out.row
			for position := range positions {
				dots.A, dots.B, dots.Sums = in.data[position*in.size:], out.data[position*out.size:], lanes[position*size:]
				w.Dots(&dots)
			}
		})
		totals := w.zeros(positions * channels * width)
		for i := range positions * channels {
			addLanes(totals[i*width:][:filters], lanes[i/channels*size+i%channels*row:], w.Lanes)
		}
		w.reduceKernel(layer, sums, totals, channels*width, width)
		addLanes(shift, dz.sums, strands)
	}}
}

// addLanes writes the sum of each run of values.
func addLanes(sums, values []float32, lanes int) {
	for i := range sums {
		var sum float32
		for _, value := range values[i*lanes:][:lanes] {
			sum += value
		}
		sums[i] = sum
	}
}
