package simd

// Moments describes two sums over pixels for each channel c. With a = A-CenterA[c] and
// b = B-CenterB[c], Σa is added to Sums[c] and Σab to Products[c].
type Moments struct {
	A, B, CenterA, CenterB []float32
	Sums, Products         []float32
	Pixels, Vectors, Pixel int
}

// Accumulate adds up moments.
func (s Set) Accumulate(p *Moments) {
	channels := p.Vectors * s.Lanes
	reach((p.Pixels-1)*p.Pixel+channels, p.A, p.B)
	reach(channels, p.CenterA, p.CenterB, p.Sums, p.Products)
	if s.assembly {
		s.accumulate(p)
		return
	}
	for c := range channels {
		var sum, product float32
		for x := range p.Pixels {
			a := p.A[x*p.Pixel+c] - p.CenterA[c]
			sum += a
			product += a * (p.B[x*p.Pixel+c] - p.CenterB[c])
		}
		p.Sums[c] += sum
		p.Products[c] += product
	}
}

// Blend describes Dst = A*ScaleA[c] + B*ScaleB[c] + Shift[c] for each pixel and channel c. Pixels
// are written in order, and lanes past the end of Dst are dropped. Dst may be A or B if pixels do not overlap.
type Blend struct {
	Dst, A, B              []float32
	ScaleA, ScaleB, Shift  []float32
	Pixels, Vectors, Pixel int
}

// Blend computes a blend.
func (s Set) Blend(p *Blend) {
	channels := p.Vectors * s.Lanes
	reach((p.Pixels-1)*p.Pixel+channels-s.Lanes+1, p.Dst)
	reach((p.Pixels-1)*p.Pixel+channels, p.A, p.B)
	reach(channels, p.ScaleA, p.ScaleB, p.Shift)
	if s.assembly {
		s.blend(p)
		return
	}
	for x := range p.Pixels {
		for c := range min(channels, len(p.Dst)-x*p.Pixel) {
			i := x*p.Pixel + c
			p.Dst[i] = p.Shift[c] + p.A[i]*p.ScaleA[c] + p.B[i]*p.ScaleB[c]
		}
	}
}
