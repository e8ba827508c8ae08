package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// direct convolves in place: under one row of the kernel, a pixel's inputs are contiguous, so each
// row of outputs is a product with one run for each row of the kernel.
func (t *Team) direct(b *Block, k kernel) (job, convolution) {
	weights := t.newPanels(b, b.Size[0]*b.Size[1], t.set.PanelWidth())
	setup := weights.fill(func(w *worker, panel int) {
		k.pack(w, weights.at(panel), b.Input.Channels*weights.width, b, panel*weights.width, weights.width)
	})
	patches := cachedTiling(t.set, b.used(), b.Pool)
	return setup, func(x source, count int, end *sink) job {
		return patches.each(count, func(w *worker, r region) {
			in := x.stage(w, b.reads(r))
			p := b.overWindows(in, r, weights.width)
			if end.block.Pool > 1 || b.Filters != weights.filters || end.routes != nil || end.writer != nil {
				out := view{w.take(r.rows * r.columns * weights.filters), weights.filters, r.columns * weights.filters}
				p.CRow, p.CNext = out.pixel, out.row
				weights.multiply(w, &p, 0, out.data)
				end.finish(w, r, out)
				return
			}
			// The product itself can finish the sums, and write them to their place.
			y := end.output.data[end.output.offset(r.image, r.top, r.left):]
			p.CRow, p.CNext, p.Low, p.High = b.Filters, end.output.Width*b.Filters, end.block.Low, end.block.High
			for panel := range weights.count {
				first := panel * weights.width
				p.B, p.C, p.Scale, p.Shift = weights.at(panel), y[first:], end.scale[first:], end.shift[first:]
				p.Vectors = w.Vectors(min(weights.width, b.Filters-first))
				w.Multiply(&p)
			}
			for row := 0; row < r.rows && end.block.Curve != 0; row++ {
				w.activate(end.block.Curve, y[row*p.CNext:][:r.columns*b.Filters])
			}
		})
	}
}

// overWindows returns the product for a region of outputs, from their inputs and a panel of some width.
func (b *Block) overWindows(in view, r region, width int) simd.Product {
	depth := b.Size[1] * b.Input.Channels
	return simd.Product{A: in.data, Rows: r.columns, Depth: depth, Runs: b.Size[0], ARow: b.Strides[1] * in.pixel, AStep: 1, ARun: in.row,
		BStep: width, BRun: depth * width, Repeats: r.rows - 1, ANext: b.Strides[0] * in.row}
}

// directGradient sums a kernel's gradient over patches, as one product for each row of the kernel.
func directGradient(set simd.Set, b *Block) kernelGradient {
	patches, depth := cachedTiling(set, b.used(), b.Pool), b.Size[1]*b.Input.Channels
	return kernelGradient{patches, func(w *worker, x source, dz gradients, from, to int, sums view) {
		for i := range b.Size[0] * depth {
			clear(sums.data[i*sums.row:][:dz.width])
		}
		patches.visit(w, from, to, func(w *worker, r region) {
			in, out := x.stage(w, b.reads(r)), dz.stage(w, r)
			w.multiplyWide(&simd.Product{A: in.data, Rows: depth, Depth: r.columns, Runs: r.rows,
				ARow: 1, AStep: b.Strides[1] * in.pixel, ARun: b.Strides[0] * in.row, BStep: out.pixel, BRun: out.row, CRow: sums.row,
				Repeats: b.Size[0] - 1, ANext: in.row, CNext: depth * sums.row}, out.data, sums.data, dz.width, true)
		})
	}}
}

func (t *Team) depthwise(b *Block, k kernel) convolution {
	taps, channels := b.Size[0]*b.Size[1], t.set.Padded(b.Filters)
	weights := t.shared.zeros(taps * channels)
	copyRows(weights, channels, k.values, b.Filters, taps, b.Filters)
	patches := cachedTiling(t.set, b.used(), b.Pool*simd.DepthwisePixels)
	return func(x source, count int, end *sink) job {
		return patches.each(count, func(w *worker, r region) {
			whole := r
			whole.columns = roundUp(r.columns, simd.DepthwisePixels)
			in := x.stage(w, b.reads(whole))
			out := view{w.take(b.Pool * whole.columns * channels), channels, whole.columns * channels}
			p := simd.Depthwise{Weights: weights, Groups: whole.columns / simd.DepthwisePixels, Vectors: channels / w.Lanes,
				Height: b.Size[0], Width: b.Size[1], DstPixel: channels, SrcPixel: b.Strides[1] * in.pixel, SrcRow: in.row, SrcTap: in.pixel}
			for i := range r.rows {
				p.Src, p.Dst = in.data[i*b.Strides[0]*in.row:], out.data[i%b.Pool*out.row:]
				if w.Filter(&p); (i+1)%b.Pool == 0 {
					end.finish(w, region{r.image, r.top + i + 1 - b.Pool, r.left, b.Pool, r.columns}, out)
				}
			}
		})
	}
}
