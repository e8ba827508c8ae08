package simd

// StripWidth is how many channels a strip of an image holds, side by side for each pixel.
func (s Set) StripWidth() int { return 2 * s.Lanes }

// Sliding describes Rows by Columns pixels of a convolution that keeps channels apart, for the first
// Vectors vectors of a strip. With n for [Set.StripWidth], and before the limit to Low..High:
//
//	Dst[(y*Columns+x)*DstPixel+c] = Shift[c] + Σ Src[(Top+y*Stride+i)*SrcRow+(x*Stride+j)*n+c] * Weights[(i*Size+j)*n+c]
//
// The sum leaves out the rows of Src below 0 and from SrcRows on. Every window must keep at least one.
type Sliding struct {
	Dst, Src, Weights, Shift []float32
	Size, Stride             int // such that [Slides] holds
	Rows, Columns, Vectors   int
	Top, SrcRows             int
	DstPixel, SrcRow         int
	Low, High                float32

	tile int // for the assembly: the pixels that it sums at a time
}

// Slides reports whether [Set.Slide] takes square kernels of that size and stride.
func Slides(size, stride int) bool {
	return (size == 3 || size == 5) && stride <= 2 || size == 7 && stride == 1
}

// Slide computes a strip of a depthwise convolution.
func (s Set) Slide(p *Sliding) {
	channels, strip := p.Vectors*s.Lanes, s.StripWidth()
	reach((p.Rows*p.Columns-1)*p.DstPixel+channels, p.Dst)
	reach((p.SrcRows-1)*p.SrcRow+((p.Columns-1)*p.Stride+p.Size)*strip, p.Src)
	reach(p.Size*p.Size*strip, p.Weights)
	reach(channels, p.Shift)
	if s.assembly {
		p.tile = slidingTile(p.Columns)
		s.slide(p)
		return
	}
	for pixel := range p.Rows * p.Columns {
		top, left := p.Top+pixel/p.Columns*p.Stride, pixel%p.Columns*p.Stride
		for c := range channels {
			sum := p.Shift[c]
			for i := max(0, -top); i < min(p.Size, p.SrcRows-top); i++ {
				for j := range p.Size {
					sum += p.Src[(top+i)*p.SrcRow+(left+j)*strip+c] * p.Weights[(i*p.Size+j)*strip+c]
				}
			}
			p.Dst[pixel*p.DstPixel+c] = clamp(sum, p.Low, p.High)
		}
	}
}

// slidingTile returns the tile that wastes the least, where the last of a row moves back and repeats some pixels.
func slidingTile(columns int) int {
	switch {
	case columns < 4:
		return 1
	case columns < 7:
		return 4
	case columns == 7 || (columns+6)/7*7 < (columns+7)/8*8:
		return 7
	}
	return 8
}

// Moving describes a copy of Rows by Columns pixels, each of one or two vectors. Sums, unless nil,
// receives the total of each channel for each row.
type Moving struct {
	Dst, Src, Sums                     []float32
	Rows, Columns, Vectors             int
	DstPixel, DstRow, SrcPixel, SrcRow int
	SumsRow                            int
}

// Move copies pixels.
func (s Set) Move(p *Moving) {
	channels := p.Vectors * s.Lanes
	reach((p.Rows-1)*p.DstRow+(p.Columns-1)*p.DstPixel+channels, p.Dst)
	reach((p.Rows-1)*p.SrcRow+(p.Columns-1)*p.SrcPixel+channels, p.Src)
	if p.Sums != nil {
		reach((p.Rows-1)*p.SumsRow+channels, p.Sums)
	}
	if s.assembly {
		s.move(p)
		return
	}
	for c := range channels {
		for y := range p.Rows {
			var sum float32
			for x := range p.Columns {
				value := p.Src[y*p.SrcRow+x*p.SrcPixel+c]
				p.Dst[y*p.DstRow+x*p.DstPixel+c], sum = value, sum+value
			}
			if p.Sums != nil {
				p.Sums[y*p.SumsRow+c] = sum
			}
		}
	}
}
