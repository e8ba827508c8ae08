package simd

import "math"

// IntegerGroup is how many terms of an integer product are taken at a time.
const IntegerGroup = 16

// GroupLimit bounds the weights of a group. AVX2 adds up the products of every other pair of them in 16 bits,
// so among those the positive weights may sum to at most this, and so may the magnitudes of the negative ones.
const GroupLimit = math.MaxInt16 / math.MaxUint8

// IntegerProduct describes a product of bytes and signed bytes, whose sums are exact:
//
//	C[i*CRow+j] = Σ Levels[i*LevelRow+k] * Weights[(k/4*columns+j)*4+k%4]
//
// The sum runs over Groups times [IntegerGroup] terms, and the weights keep to [GroupLimit]. Of the
// embedded [Product] it uses C, CRow, Rows and Vectors, and all that finishes the sums; Scale is needed.
type IntegerProduct struct {
	Product          // first, so that the assembly finds its fields
	Levels           []uint8
	Weights          []int8
	Next             []int8 // the weights of the next product, which are brought into the cache meanwhile
	Groups, LevelRow int

	nextStep int // for the assembly: the bytes of Next for each group of each tile
}

// MultiplyIntegers computes a product. The set must come from [Set.ForIntegers].
func (s Set) MultiplyIntegers(p *IntegerProduct) {
	columns, depth := p.Vectors*s.Lanes, p.Groups*IntegerGroup
	reach((p.Rows-1)*p.LevelRow+depth, p.Levels)
	reach(depth*columns, p.Weights)
	reach((p.Rows-1)*p.CRow+columns, p.C)
	reach(columns, p.Scale, p.Shift)
	if p.Addend != nil {
		reach((p.Rows-1)*p.CRow+columns, p.Addend)
	}
	if !s.assembly {
		p.plain(columns, depth)
		return
	}
	const line = 64
	tiles := p.arrange(s)
	p.nextStep = min(line*s.Lanes/8, len(p.Next)/(tiles*p.Groups)+1)
	s.multiplyIntegers(p)
}

func (p *IntegerProduct) plain(columns, depth int) {
	for i := range p.Rows {
		for j := range columns {
			var sum int32
			for k, level := range p.Levels[i*p.LevelRow:][:depth] {
				sum += int32(level) * int32(p.Weights[(k/4*columns+j)*4+k%4])
			}
			value := float32(float64(float32(sum))*float64(p.Scale[j]) + float64(p.Shift[j]))
			if p.Addend != nil {
				value += p.Addend[i*p.CRow+j]
			}
			p.C[i*p.CRow+j] = clamp(value, p.Low, p.High)
		}
	}
}

// Rounding describes Rows rows of at least [IntegerGroup] Columns, as they become bytes. Ties round to even.
//
//	Dst[i*DstRow+j] = round(Src[i*SrcRow+j] * Factors[j]) + Zeros[j], limited to 0..255
type Rounding struct {
	Dst                           []uint8
	Src, Factors                  []float32
	Zeros                         []int16
	Rows, Columns, DstRow, SrcRow int
}

// Round turns values into bytes. A NaN becomes 0.
func (s Set) Round(p *Rounding) {
	reach((p.Rows-1)*p.DstRow+p.Columns, p.Dst)
	reach((p.Rows-1)*p.SrcRow+p.Columns, p.Src)
	reach(p.Columns, p.Factors)
	reach(p.Columns, p.Zeros)
	if s.assembly && p.Columns >= IntegerGroup {
		s.round(p)
		return
	}
	for i := range p.Rows {
		for j, x := range p.Src[i*p.SrcRow:][:p.Columns] {
			level := math.RoundToEven(float64(x*p.Factors[j])) + float64(p.Zeros[j])
			if p.Dst[i*p.DstRow+j] = 0; level > 0 {
				p.Dst[i*p.DstRow+j] = uint8(min(level, math.MaxUint8))
			}
		}
	}
}
