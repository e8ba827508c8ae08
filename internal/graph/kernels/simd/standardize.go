package simd

import "math"

// Standardization describes a layer normalization of Rows adjacent rows, each with its own mean and variance:
//
//	Dst[j] = (Src[j] - mean) / √(variance + Epsilon) * Scale[j] + Shift[j]
type Standardization struct {
	Dst, Src, Scale, Shift []float32
	Rows, Columns          int
	Epsilon                float32

	share float32 // for the assembly: 1 / Columns
}

// Standardize normalizes rows of any length. Only those of whole vectors are quick.
func (s Set) Standardize(p *Standardization) {
	reach(p.Rows*p.Columns, p.Dst, p.Src)
	reach(p.Columns, p.Scale, p.Shift)
	if p.share = 1 / float32(p.Columns); s.assembly && p.Columns%s.Lanes == 0 {
		s.standardize(p)
		return
	}
	for i := range p.Rows {
		row := p.Src[i*p.Columns:][:p.Columns]
		var sum, squares float64
		for _, x := range row {
			sum += float64(x)
		}
		mean := sum / float64(p.Columns)
		for _, x := range row {
			squares += (float64(x) - mean) * (float64(x) - mean)
		}
		inverse := 1 / math.Sqrt(squares/float64(p.Columns)+float64(p.Epsilon))
		for j, x := range row {
			p.Dst[i*p.Columns+j] = float32((float64(x)-mean)*inverse)*p.Scale[j] + p.Shift[j]
		}
	}
}
