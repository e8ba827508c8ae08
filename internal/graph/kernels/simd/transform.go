package simd

// Points is the side of a Winograd tile. The points are 0, 1, -1, 2, -2 and infinity.
const Points = 6

// Transform describes one of Winograd's transforms along one axis, from Inputs values to Outputs:
//
//   - from [Points] to [Points], the transform of image data;
//   - from 2..5 to [Points], the evaluation of a polynomial, for a filter or an output's gradient;
//   - from [Points] to 2..5, its transpose, which gives outputs or a filter's gradient.
//
// It is applied Count times, a Step apart, to Vectors adjacent vectors. The values that it mixes
// lie a Point apart.
type Transform struct {
	Dst, Src           []float32
	Inputs, Outputs    int
	Count, Vectors     int
	DstPoint, SrcPoint int
	DstStep, SrcStep   int
}

// Transform applies a transform.
func (s Set) Transform(p *Transform) {
	width := p.Vectors * s.Lanes
	reach((p.Count-1)*p.DstStep+(p.Outputs-1)*p.DstPoint+width, p.Dst)
	reach((p.Count-1)*p.SrcStep+(p.Inputs-1)*p.SrcPoint+width, p.Src)
	if s.assembly {
		s.transform(p)
		return
	}
	for out := range p.Outputs {
		var row [Points]float32
		for in := range p.Inputs {
			row[in] = p.coefficient(out, in)
		}
		for n := range p.Count {
			for c := range width {
				var sum float32
				for in, factor := range row {
					if factor != 0 {
						sum += factor * p.Src[n*p.SrcStep+in*p.SrcPoint+c]
					}
				}
				p.Dst[n*p.DstStep+out*p.DstPoint+c] = sum
			}
		}
	}
}

// lagrange holds the coefficients of the Lagrange polynomial of each point.
var lagrange = [Points][Points]float32{
	{1, 0, -5. / 4, 0, 1. / 4, 0},
	{0, 4. / 6, 4. / 6, -1. / 6, -1. / 6, 0},
	{0, -4. / 6, 4. / 6, 1. / 6, -1. / 6, 0},
	{0, -2. / 24, -1. / 24, 2. / 24, 1. / 24, 0},
	{0, 2. / 24, -1. / 24, -2. / 24, 1. / 24, 0},
	{0, 4, 0, -5, 0, 1},
}

func (p *Transform) coefficient(out, in int) float32 {
	switch {
	case p.Inputs < Points:
		return power(out, in, p.Inputs)
	case p.Outputs < Points:
		return power(in, out, p.Outputs)
	}
	return lagrange[out][in]
}

// power raises a point to an exponent. At infinity only the highest of a polynomial's terms counts.
func power(point, exponent, terms int) float32 {
	if point == Points-1 {
		return float32((exponent + 1) / terms)
	}
	result := float32(1)
	for range exponent {
		result *= [...]float32{0, 1, -1, 2, -2}[point]
	}
	return result
}
