package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// A product takes at most so many pixels and channels at a time, which stay in the second-level cache
// while the panels pass by.
const productRows, productDepth = 144, 512

// matrix is the weights of a pointwise block, in panels. Where the filters do not fill whole vectors,
// the last panel moves back and repeats a few.
type matrix struct {
	*Block
	data         []float32
	lanes, width int
	// depth is the rows of a panel that one product takes, so that they stay in the cache.
	depth int
}

// newMatrix returns the layout of a block's weights, without their memory.
func (t *Team) newMatrix(b *Block) matrix {
	channels, lanes := b.Input.Channels, t.set.Lanes
	m := matrix{Block: b, lanes: lanes, width: min(t.set.PanelWidth(), b.Filters/lanes*lanes), depth: channels}
	if m.width == 2*lanes && b.Filters%m.width == lanes && b.Filters%(3*lanes) != lanes {
		m.width = 3 * lanes // a panel of one vector would wait on its loads
	}
	if !m.overlaps() { // or the repeated filters would be added twice
		m.depth = ceilDiv(channels, ceilDiv(channels, productDepth))
	}
	return m
}

func (m matrix) size() int { return m.panels() * m.width * m.Input.Channels }

func (m matrix) panels() int { return ceilDiv(m.Filters, m.width) }

func (m matrix) overlaps() bool { return m.Filters%m.lanes != 0 }

// span returns the filters of a panel.
func (m matrix) span(panel int) (first, width int) {
	width = min(m.width, roundUp(m.Filters-panel*m.width, m.lanes))
	return min(panel*m.width, m.Filters-width), width
}

// at returns the rows of a panel from top on, which is a multiple of the depth. They lie in the order of their use.
func (m matrix) at(panel, top int) []float32 {
	rows := min(m.depth, m.Input.Channels-top)
	return m.data[(top*m.panels()+panel*rows)*m.width:][:rows*m.width]
}

// pack returns the job that copies kernels into the panels. Their filters lie side by side.
func (m matrix) pack(kernels [][]float32) job {
	channels := m.Input.Channels
	return inGroups(m.panels(), 32768/(channels*m.width), func(_ *worker, from, to int) {
		for top := 0; top < channels; top += m.depth {
			for panel := from; panel < to; panel++ {
				first, width := m.span(panel)
				for _, kernel := range kernels {
					filters := len(kernel) / channels
					if left, right := max(0, first), min(filters, first+width); left < right {
						copyRows(m.at(panel, top)[left-first:], width, kernel[top*filters+left:], filters, min(m.depth, channels-top), right-left)
					}
					first -= filters
				}
			}
		}
	})
}

// pointwise returns the pass of a block that is [Block.Pointwise], and the job that must pack its weights first.
func (t *Team) pointwise(b *Block, weights Weights, end sink) (setup job, multiply pass) {
	m := t.newMatrix(b)
	m.data = t.shared.take(m.size())
	return m.pack(append([][]float32{weights.Kernel}, weights.Beside...)), t.multiplyPixels(m, end)
}

// multiplyPixels multiplies from the input straight into the output. A pixel's result does not depend on
// the other pixels, nor on how they are shared out.
func (t *Team) multiplyPixels(m matrix, end sink) pass {
	b, channels, lanes, zeros := m.Block, m.Input.Channels, m.lanes, t.shared.zeros(m.width)
	return func(a Activations) job {
		pixels := len(a.X) / channels
		bands := ceilDiv(pixels, max(productRows, taskValues/max(channels, b.Filters)))
		groups := 1
		if threads := t.sharing(a); threads > 1 && !m.overlaps() {
			groups = min(m.panels(), ceilDiv(4*threads, bands))
		}
		return job{bands * groups, func(w *worker, task int) {
			band, group := task/groups, task%groups
			from, to := band*pixels/bands, (band+1)*pixels/bands
			firstPanel, endPanel := group*m.panels()/groups, (group+1)*m.panels()/groups
			p := simd.Product{Rows: to - from, Runs: 1, ARow: channels, AStep: 1, CRow: b.Filters, Low: -infinity, High: infinity}
			for top := 0; top < channels; top += m.depth {
				last := top+m.depth >= channels
				p.A, p.Depth = a.X[from*channels+top:], min(m.depth, channels-top)
				if last {
					p.Low, p.High = b.Low, b.High
				}
				for panel := firstPanel; panel < endPanel; panel++ {
					first, width := m.span(panel)
					p.B, p.BStep, p.Vectors, p.Ahead = m.at(panel, top), width, width/lanes, m.at((panel+1)%m.panels(), top)
					p.C, p.Scale, p.Shift = a.Y[from*b.Filters+first:], end.scale[first:], end.shift[first:]
					if top > 0 {
						p.Addend, p.Shift = p.C, zeros
					} else if len(a.Addend) > 0 {
						p.Addend = a.Addend[from*b.Filters+first:]
					}
					w.Multiply(&p)
				}
			}
			switch left, right := firstPanel*m.width, min(b.Filters, endPanel*m.width); {
			case b.Curve == 0:
			case groups == 1:
				w.activate(b.Curve, a.Y[from*b.Filters:to*b.Filters])
			default:
				for pixel := from; pixel < to; pixel++ {
					w.activate(b.Curve, a.Y[pixel*b.Filters:][left:right])
				}
			}
		}}
	}
}
