package simd

import "math"

// The height of the tile of sums that stays in registers, and of one that is wider than a panel.
const tileRows, wideTileRows = 6, 4

// PanelWidth is the most columns that one [Product] may have, except that three vectors always fit.
func (s Set) PanelWidth() int { return s.Lanes * s.Lanes / 4 }

// Product describes a matrix product whose sum runs over Runs stretches of Depth terms:
//
//	C[i*CRow+j] = Σ A[i*ARow+r*ARun+k*AStep] * B[r*BRun+k*BStep+j]
//
// With Scale, the sum becomes sum*Scale[j]+Shift[j]. Then Addend, which is laid out like C and may
// be C, is added if there is one. Last, with Scale, the result is limited to Low..High.
//
// Repeats further products follow, each with its operands ANext, BNext and CNext further on.
//
// Ahead, which the next product will read, is brought into the cache meanwhile.
type Product struct {
	A, B, C              []float32
	Scale, Shift, Addend []float32
	Ahead                []float32
	Rows, Vectors        int
	Depth, Runs          int
	ARow, AStep, ARun    int
	BStep, BRun, CRow    int
	Repeats              int
	ANext, BNext, CNext  int
	Low, High            float32

	height, tiles, lowerTiles int // for the assembly: the rows, as tiles of a height and of one less
	aheadStep                 int // the bytes of Ahead for each term
	floors, ceilings          int // 1 where Low and High limit anything
}

// Multiply computes a product.
func (s Set) Multiply(p *Product) {
	columns := p.Vectors * s.Lanes
	reach(p.Repeats*p.ANext+(p.Rows-1)*p.ARow+(p.Runs-1)*p.ARun+(p.Depth-1)*p.AStep+1, p.A)
	reach(p.Repeats*p.BNext+(p.Runs-1)*p.BRun+(p.Depth-1)*p.BStep+columns, p.B)
	reach(p.Repeats*p.CNext+(p.Rows-1)*p.CRow+columns, p.C)
	if p.Addend != nil {
		reach(p.Repeats*p.CNext+(p.Rows-1)*p.CRow+columns, p.Addend)
	}
	if p.Scale != nil {
		reach(columns, p.Scale, p.Shift)
	}
	if !s.assembly {
		for n := range p.Repeats + 1 {
			p.plain(n*p.ANext, n*p.BNext, n*p.CNext, columns)
		}
		return
	}
	tiles := p.arrange(s)
	if p.aheadStep = 0; p.Ahead != nil {
		const lineBytes = 64
		p.aheadStep = min(lineBytes, 4*len(p.Ahead)/(tiles*p.Runs*p.Depth*(p.Repeats+1))+1)
	}
	s.multiply(p)
}

// arrange sets what the assembly needs to know of the tiles and the limits, and returns the number of tiles.
func (p *Product) arrange(s Set) (tiles int) {
	// Tiles of nearly equal height: a low one would wait on the latency of its few sums.
	if tiles = (p.Rows + tileRows - 1) / tileRows; p.Vectors*s.Lanes > s.PanelWidth() {
		tiles = (p.Rows + wideTileRows - 1) / wideTileRows
	}
	p.height = (p.Rows + tiles - 1) / tiles
	p.tiles, p.lowerTiles = tiles-(tiles*p.height-p.Rows), tiles*p.height-p.Rows
	p.floors, p.ceilings = 0, 0
	if p.Scale != nil && p.Low >= -math.MaxFloat32 {
		p.floors = 1
	}
	if p.Scale != nil && p.High <= math.MaxFloat32 {
		p.ceilings = 1
	}
	return tiles
}

func (p *Product) plain(a, b, c, columns int) {
	for i := range p.Rows {
		for j := range columns {
			var sum float32
			for r := range p.Runs {
				for k := range p.Depth {
					sum += p.A[a+i*p.ARow+r*p.ARun+k*p.AStep] * p.B[b+r*p.BRun+k*p.BStep+j]
				}
			}
			if p.Scale != nil {
				sum = sum*p.Scale[j] + p.Shift[j]
			}
			if p.Addend != nil {
				sum += p.Addend[c+i*p.CRow+j]
			}
			if p.Scale != nil {
				sum = clamp(sum, p.Low, p.High)
			}
			p.C[c+i*p.CRow+j] = sum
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
