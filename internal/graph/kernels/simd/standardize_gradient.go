package simd

import "math"

// StandardizationGradient describes the backward pass of a [Standardization] of Src. Dst becomes the gradient
// of Src, plus Addend, whose rows lie AddendRow apart. Those of Scale and Shift are added to DScale and DShift.
type StandardizationGradient struct {
	Dst, Src, DY, Addend     []float32
	Scale, DScale, DShift    []float32
	Rows, Columns, AddendRow int
	Epsilon                  float32

	share float32 // for the assembly: 1 / Columns
}

// Unstandardize takes rows of any length. Only those of whole vectors are quick.
func (s Set) Unstandardize(p *StandardizationGradient) {
	reach(p.Rows*p.Columns, p.Dst, p.Src, p.DY)
	reach((p.Rows-1)*p.AddendRow+p.Columns, p.Addend)
	reach(p.Columns, p.Scale, p.DScale, p.DShift)
	if p.share = 1 / float32(p.Columns); s.assembly && p.Columns%s.Lanes == 0 {
		s.unstandardize(p)
		return
	}
	for i := range p.Rows {
		x, dy, share := p.Src[i*p.Columns:][:p.Columns], p.DY[i*p.Columns:], 1/float64(p.Columns)
		var mean, variance, level, tilt float64
		for _, value := range x {
			mean += float64(value) * share
		}
		for j, value := range x {
			distance, gradient := float64(value)-mean, float64(dy[j]*p.Scale[j])*share
			variance, level, tilt = variance+distance*distance*share, level+gradient, tilt+gradient*distance
		}
		inverse := 1 / math.Sqrt(variance+float64(p.Epsilon))
		for j, value := range x {
			normal := (float64(value) - mean) * inverse
			p.Dst[i*p.Columns+j] = float32((float64(dy[j]*p.Scale[j])-level-normal*tilt*inverse)*inverse) + p.Addend[i*p.AddendRow+j]
			p.DScale[j] += dy[j] * float32(normal)
			p.DShift[j] += dy[j]
		}
	}
}
