package simd

// Tap is one place of a [Stencil]: its offsets in Src and in Weights.
type Tap struct{ Src, Weight int }

// Stencil describes a convolution that keeps channels apart, with any taps, over Rows by Pixels pixels
// of Vectors vectors each:
//
//	Dst[y*DstRow+x*DstPixel+c] = Σ Src[tap.Src+y*SrcRow+x*SrcPixel+c] * Weights[tap.Weight+c]
type Stencil struct {
	Dst, Src, Weights                  []float32
	Taps                               []Tap
	Rows, Pixels, Vectors              int
	DstPixel, DstRow, SrcPixel, SrcRow int

	size, groups int // for the assembly: the pixels or the taps that it takes together, and how often
}

// The most sums that stay in registers.
const stencilPixels, stencilTaps = 12, 9

func (p *Stencil) check(channels int) {
	reach((p.Rows-1)*p.DstRow+(p.Pixels-1)*p.DstPixel+channels, p.Dst)
	for _, tap := range p.Taps {
		reach((p.Rows-1)*p.SrcRow+(p.Pixels-1)*p.SrcPixel+channels, p.Src[tap.Src:])
		reach(channels, p.Weights[tap.Weight:])
	}
}

func (p *Stencil) each(channels int, visit func(dst *float32, src int, c int)) {
	for y := range p.Rows {
		for x := range p.Pixels {
			for c := range channels {
				visit(&p.Dst[y*p.DstRow+x*p.DstPixel+c], y*p.SrcRow+x*p.SrcPixel+c, c)
			}
		}
	}
}

// Stamp computes the Dst of a stencil.
func (s Set) Stamp(p Stencil) {
	if p.check(p.Vectors * s.Lanes); !s.assembly || len(p.Taps) == 0 {
		p.each(p.Vectors*s.Lanes, func(dst *float32, src, c int) {
			*dst = 0
			for _, tap := range p.Taps {
				*dst += p.Src[tap.Src+src] * p.Weights[tap.Weight+c]
			}
		})
		return
	}
	groups := (p.Pixels + stencilPixels - 1) / stencilPixels
	size, larger := p.Pixels/groups, p.Pixels%groups
	if larger > 0 {
		p.size, p.groups = size+1, larger
		s.stamp(&p)
		p.Dst, p.Src = p.Dst[p.size*larger*p.DstPixel:], p.Src[p.size*larger*p.SrcPixel:]
	}
	p.size, p.groups = size, groups-larger
	s.stamp(&p)
}

// Correlate reads the Dst of a stencil, and adds to the weights of each tap its products with Src.
func (s Set) Correlate(p Stencil) {
	if p.check(p.Vectors * s.Lanes); !s.assembly {
		p.each(p.Vectors*s.Lanes, func(dst *float32, src, c int) {
			for _, tap := range p.Taps {
				p.Weights[tap.Weight+c] += p.Src[tap.Src+src] * *dst
			}
		})
		return
	}
	for groups := (len(p.Taps) + stencilTaps - 1) / stencilTaps; groups > 0; groups-- {
		p.size = len(p.Taps) / groups
		s.correlate(&p)
		p.Taps = p.Taps[p.size:]
	}
}
