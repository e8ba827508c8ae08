package simd

// Gathering describes a row of Pixels windows, each of Height by Width pixels with any number of Channels.
// A result is Factor times the sum, or the maximum, of Start and the window's values:
//
//	Dst[x*Channels+c] from Src[x*SrcStep+i*SrcRow+j*Channels+c]
type Gathering struct {
	Dst, Src                        []float32
	Pixels, Channels, Height, Width int
	SrcStep, SrcRow                 int
	Start, Factor                   float32
	Max                             bool
}

// Gather pools a row of windows. A NaN in a window is its result. Less than a vector of channels is slow.
func (s Set) Gather(p *Gathering) {
	reach(p.Pixels*p.Channels, p.Dst)
	reach((p.Pixels-1)*p.SrcStep+(p.Height-1)*p.SrcRow+p.Width*p.Channels, p.Src)
	if s.assembly && p.Channels >= s.Lanes {
		s.gather(p)
		return
	}
	for x := range p.Pixels {
		for c := range p.Channels {
			result := p.Start
			for place := range p.Height * p.Width {
				if value := p.Src[x*p.SrcStep+place/p.Width*p.SrcRow+place%p.Width*p.Channels+c]; p.Max {
					result = max(result, value)
				} else {
					result += value
				}
			}
			p.Dst[x*p.Channels+c] = result * p.Factor
		}
	}
}
