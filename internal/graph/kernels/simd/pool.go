package simd

// MaxWindow is the side of the largest pooling window.
const MaxWindow = 3

// Pooling describes one row of outputs. Each is the maximum or average of a square window of
// values Src*Scale+Shift, limited to Low..High. Windows do not overlap, and may be one pixel.
// Pixels are written in order, so the excess lanes of one may overlap the next. Those past
// the end of Dst are dropped.
//
// Routes, unless nil, receives for each pixel, vector and place in the window a mask of the lanes
// that a gradient flows back to: those strictly inside the limits and, for a maximum, the first
// that attains it.
type Pooling struct {
	Dst, Src, Scale, Shift     []float32
	Routes                     []byte
	Window, Pixels, Vectors    int
	DstPixel, SrcPixel, SrcRow int
	Low, High                  float32
	Average                    bool
}

// Pool computes a row of pooled values. A NaN in a window is its result.
func (s Set) Pool(p *Pooling) {
	channels, places := p.Vectors*s.Lanes, p.Window*p.Window
	reach((p.Pixels-1)*p.DstPixel+channels-s.Lanes+1, p.Dst)
	reach((p.Window-1)*p.SrcRow+(p.Pixels*p.Window-1)*p.SrcPixel+channels, p.Src)
	reach(channels, p.Scale, p.Shift)
	if p.Routes != nil {
		reach(p.Pixels*places*channels/8, p.Routes)
	}
	if s.assembly {
		s.pool(p)
		return
	}
	for x := range p.Pixels {
		for c := range channels {
			result, open := p.window(x, c)
			if i := x*p.DstPixel + c; i < len(p.Dst) {
				p.Dst[i] = result
			}
			for place := 0; place < places && p.Routes != nil; place++ {
				bit := ((x*p.Vectors+c/s.Lanes)*places+place)*s.Lanes + c%s.Lanes
				p.Routes[bit/8] = p.Routes[bit/8]&^(1<<(bit%8)) | byte(open>>place&1)<<(bit%8)
			}
		}
	}
}

// window returns one output, and a bit for each place that its gradient flows to.
func (p *Pooling) window(x, c int) (result float32, open int) {
	var sum, best float32
	winner := 0
	for place := range p.Window * p.Window {
		v := p.Src[place/p.Window*p.SrcRow+(x*p.Window+place%p.Window)*p.SrcPixel+c]*p.Scale[c] + p.Shift[c]
		if v > p.Low && v < p.High {
			open |= 1 << place
		}
		if place == 0 || v > best || v != v {
			best, winner = v, place
		}
		sum += clamp(v, p.Low, p.High)
	}
	if p.Average {
		return sum * (1 / float32(p.Window*p.Window)), open
	}
	return clamp(best, p.Low, p.High), open & (1 << winner)
}

// Spreading describes the gradient of [Pooling] for one row of its windows: each of Pixels values
// of Src, times Factor, goes to the Window pixels of Dst whose route is open, and zero times the
// value to the others. Routes starts at the row's first mask, and the masks of a pixel lie
// RoutePixel bytes apart. The total of each channel is added to Sums, unless nil. The excess lanes of a pixel
// may overlap the next, which is not harmed.
type Spreading struct {
	Dst, Src, Sums                 []float32
	Routes                         []byte
	Window, Pixels, Vectors        int
	DstPixel, SrcPixel, RoutePixel int
	Factor                         float32
}

// Spread computes a row of a pooling's gradient.
func (s Set) Spread(p *Spreading) {
	channels, places := p.Vectors*s.Lanes, p.Window*p.Window
	reach((p.Pixels*p.Window-1)*p.DstPixel+channels, p.Dst)
	reach((p.Pixels-1)*p.SrcPixel+channels, p.Src)
	if p.Sums != nil {
		reach(channels, p.Sums)
	}
	reach((p.Pixels-1)*p.RoutePixel+((p.Vectors-1)*places+p.Window)*s.MaskBytes(), p.Routes)
	if s.assembly {
		s.spread(p)
		return
	}
	for x := range p.Pixels * p.Window {
		for c := range channels {
			bit := x/p.Window*p.RoutePixel*8 + (c/s.Lanes*places+x%p.Window)*s.Lanes + c%s.Lanes
			v := p.Src[x/p.Window*p.SrcPixel+c] * p.Factor * float32(p.Routes[bit/8]>>(bit%8)&1)
			if p.Dst[x*p.DstPixel+c] = v; p.Sums != nil {
				p.Sums[c] += v
			}
		}
	}
}
