package kernels

import (
	"cmp"
	"slices"
)

// Activations are the data of a forward pass over a batch.
type Activations struct {
	X, Y []float32
	// Addend, if not nil, is added before the limit of the last block, which must be [Block.Pointwise].
	Addend []float32
	// Gates holds a factor for each image and channel, if the first block is [Block.Gated].
	Gates []float32
	// Routes, if not nil, records for a single block where gradients flow; see [Team.RouteBytes].
	Routes []byte

	threads int // that share the pass; 0 for the whole team
}

// sharing returns how many threads share a pass.
func (t *Team) sharing(a Activations) int { return cmp.Or(a.threads, len(t.workers)) }

// Forward computes a chain of blocks, each with its weights. A chain of several passes one image
// at a time from end to end, so the values in between stay in the cache and take little memory.
// Either all blocks or none are woven.
func (t *Team) Forward(blocks []Block, weights []Weights, a Activations) {
	t.exclusively(func() {
		count := len(a.X) / blocks[0].Input.Size()
		blocks := slices.Clone(blocks)
		if !blocks[0].routed() {
			a.Routes = nil
		}
		passes, setups := make([]pass, len(blocks)), make([]job, len(blocks))
		for i := range blocks {
			blocks[i] = *blocks[i].forBatch(count)
			setups[i], passes[i] = t.prepare(&blocks[i], weights[i], count, a.Routes != nil)
		}
		t.run(setups...)
		count = len(a.X) / blocks[0].Input.Size()
		some := func(from, to int) Activations {
			part := func(batch []float32) []float32 { return batch[len(batch)/count*from : len(batch)/count*to] }
			return Activations{X: part(a.X), Y: part(a.Y), Addend: part(a.Addend), Gates: part(a.Gates)}
		}
		together := func(j job) { t.run(j) }
		switch {
		case len(blocks) > 1 && blocks[0].Woven:
			for image := range count {
				chain(blocks, passes, some(image, image+1), &t.shared, together)
			}
		case len(blocks) > 1 && count >= 2*len(t.workers):
			even := count - count%len(t.workers)
			t.run(job{even, func(w *worker, image int) {
				chain(blocks, passes, some(image, image+1), &w.arena, func(j job) { j.alone(w) })
			}})
			if even < count {
				chain(blocks, passes, some(even, count), &t.shared, together)
			}
		default:
			chain(blocks, passes, a, &t.shared, together)
		}
	})
}

// pass returns the job that computes one block, whose weights are prepared, for some images.
type pass func(a Activations) job

func chain(blocks []Block, passes []pass, a Activations, memory *arena, run func(job)) {
	count, last := len(a.X)/blocks[0].Input.Size(), len(blocks)-1
	defer func(mark int) { memory.used = mark }(memory.used)
	var sizes [2]int
	for i := range last {
		sizes[i%2] = max(sizes[i%2], count*blocks[i].Output().Size())
	}
	between := [2][]float32{memory.take(sizes[0]), memory.take(sizes[1])}
	for i := range last {
		y := between[i%2][:count*blocks[i].Output().Size()]
		run(passes[i](Activations{X: a.X, Y: y, Gates: a.Gates}))
		a.X = y
	}
	run(passes[last](a))
}

// prepare returns a block's pass, and the job that must rearrange its weights first.
func (t *Team) prepare(b *Block, weights Weights, count int, recording bool) (job, pass) {
	end := t.newSink(b, weights)
	switch {
	case b.Integers != nil:
		return job{}, t.integers(b, weights)
	case b.Gated:
		return job{}, t.gate(b, end)
	case b.Attention != nil:
		return job{}, t.selfAttention(b)
	case b.LayerNorm != nil:
		return job{}, t.layerNorm(b, weights)
	case b.Pointwise() && !recording:
		return t.pointwise(b, weights, end)
	case b.inStrips(t.set):
		return job{}, t.depthwiseInStrips(b, weights)
	}
	setup, convolve := t.method(b, kernel{values: weights.Kernel}, count)
	return setup, func(a Activations) job {
		x, end := images{b.Input, a.X}, end
		end.output.data, end.routes = a.Y, a.Routes
		return convolve(x, x.count(), &end)
	}
}

// convolution returns the job that convolves a number of images into a sink.
type convolution func(x source, count int, end *sink) job

// method chooses how to convolve, by shape alone.
func (t *Team) method(b *Block, k kernel, count int) (setup job, convolve convolution) {
	switch {
	case b.Filters == 0:
		patches := cachedTiling(t.set, b.used(), b.Pool)
		return job{}, func(x source, count int, end *sink) job {
			return patches.each(count, func(w *worker, r region) { end.finish(w, r, x.stage(w, r)) })
		}
	case b.Woven:
		return t.wovenWinograd(b, k)
	case b.Depthwise:
		return job{}, t.depthwise(b, k)
	case winogradPays(t.set, b, count):
		return t.winograd(b, k)
	}
	return t.direct(b, k)
}
