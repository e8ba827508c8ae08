package simd

// tileRows is the height of the tile of sums that stays in registers.
const tileRows = 6

// PanelWidth is the most columns that one [Product] may have.
func (s Set) PanelWidth() int { return s.Lanes * s.Lanes / 4 }

// Product describes a matrix product whose sum runs over Runs stretches of Depth terms:
//
//	C[i*CRow+j] = Σ A[i*ARow+r*ARun+k*AStep] * B[r*BRun+k*BStep+j]
//
// With Scale, the sum becomes sum*Scale[j]+Shift[j]. Then Addend, which is laid out like C and may
// be C, is added if there is one. Last, with Scale, the result is limited to Low..High.
type Product struct {
	A, B, C              []float32
	Scale, Shift, Addend []float32
	Rows, Vectors        int
	Depth, Runs          int
	ARow, AStep, ARun    int
	BStep, BRun, CRow    int
	Low, High            float32

	firstRow, height, tiles int // the part that one call of the assembly computes
}

// Multiply computes a product.
func (s Set) Multiply(p *Product) {
	columns := p.Vectors * s.Lanes
	reach((p.Rows-1)*p.ARow+(p.Runs-1)*p.ARun+(p.Depth-1)*p.AStep+1, p.A)
	reach((p.Runs-1)*p.BRun+(p.Depth-1)*p.BStep+columns, p.B)
	reach((p.Rows-1)*p.CRow+columns, p.C)
	if p.Addend != nil {
		reach((p.Rows-1)*p.CRow+columns, p.Addend)
	}
	if p.Scale != nil {
		reach(columns, p.Scale, p.Shift)
	}
	if !s.assembly {
		p.plain(columns)
		return
	}
	// Tiles of nearly equal height: a low one would wait on the latency of its few sums.
	tiles := (p.Rows + tileRows - 1) / tileRows
	low, taller := p.Rows/tiles, p.Rows%tiles
	if taller > 0 {
		p.firstRow, p.height, p.tiles = 0, low+1, taller
		s.multiply(p)
	}
	p.firstRow, p.height, p.tiles = taller*(low+1), low, tiles-taller
	s.multiply(p)
}

func (p *Product) plain(columns int) {
	for i := range p.Rows {
		for j := range columns {
			var sum float32
			for r := range p.Runs {
				for k := range p.Depth {
					sum += p.A[i*p.ARow+r*p.ARun+k*p.AStep] * p.B[r*p.BRun+k*p.BStep+j]
				}
			}
			if p.Scale != nil {
				sum = sum*p.Scale[j] + p.Shift[j]
			}
			if p.Addend != nil {
				sum += p.Addend[i*p.CRow+j]
			}
			if p.Scale != nil {
				sum = clamp(sum, p.Low, p.High)
			}
			p.C[i*p.CRow+j] = sum
		}
	}
}

// DepthwisePixels is how many pixels [Set.Filter] computes at a time.
const DepthwisePixels = 4

// Depthwise describes one row of a convolution that keeps channels apart, for Groups times
// [DepthwisePixels] pixels. Weights holds Height by Width taps of Vectors vectors each.
//
//	Dst[x*DstPixel+c] = Σ Src[x*SrcPixel+i*SrcRow+j*SrcTap+c] * tap(i, j)[c]
type Depthwise struct {
	Dst, Src, Weights                  []float32
	Groups, Vectors, Height, Width     int
	DstPixel, SrcPixel, SrcRow, SrcTap int
}

// Filter computes a row of a depthwise convolution.
func (s Set) Filter(p *Depthwise) {
	channels, pixels := p.Vectors*s.Lanes, p.Groups*DepthwisePixels
	reach((pixels-1)*p.DstPixel+channels, p.Dst)
	reach((pixels-1)*p.SrcPixel+(p.Height-1)*p.SrcRow+(p.Width-1)*p.SrcTap+channels, p.Src)
	reach(p.Height*p.Width*channels, p.Weights)
	if s.assembly {
		s.filter(p)
		return
	}
	for x := range pixels {
		for c := range channels {
			var sum float32
			for tap := range p.Height * p.Width {
				sum += p.Src[x*p.SrcPixel+tap/p.Width*p.SrcRow+tap%p.Width*p.SrcTap+c] * p.Weights[tap*channels+c]
			}
			p.Dst[x*p.DstPixel+c] = sum
		}
	}
}
