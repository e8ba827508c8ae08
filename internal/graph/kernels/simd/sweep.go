package simd

import "unsafe"

// Stroke is what a [Sweep] does to each value.
type Stroke int

// The strokes. The last three have a form that also adds to Sums and Products, if those are not nil.
const (
	// Stretch is Dst = A*Scale + Shift, limited to Low..High.
	Stretch Stroke = iota
	// Mix is Dst = A*Scale + Shift + B*ScaleB, limited to Low..High.
	Mix
	// Offset is Dst = A + Shift, limited to Low..High. With d = Dst - Center, it adds up d and d².
	Offset
	// Mask is Dst = A, or 0 where B*Scale + Shift is at or beyond Low or High. It adds up Dst and Dst * (Z - Center).
	Mask
	// Weigh is Dst = A*B. It adds up what Mask does.
	Weigh
)

// Sweep describes one pass over matrices of Rows by Columns, in the order of their memory. Scale, Shift,
// ScaleB, Center, Sums and Products have a value for each column. Dst may be A or B.
type Sweep struct {
	Stroke                   Stroke
	Dst, A, B, Z             []float32
	Scale, Shift, ScaleB     []float32
	Center, Sums, Products   []float32
	Rows, Columns            int
	DstRow, ARow, BRow, ZRow int
	Low, High                float32
	// Stream writes Dst past the cache, where its rows are aligned. Another thread may read it only after
	// this one's next atomic operation.
	Stream bool

	first, end int // for the assembly: the columns that it takes
	streams    int // 1 if it does
	lead       int // the rows by which it prefetches
}

// Sweep takes any number of columns, and touches nothing behind them. Only multiples of 8 are quick.
func (s Set) Sweep(p *Sweep) {
	p.check()
	const leadValues = 512
	p.first, p.lead = 0, leadValues/p.Columns+1
	for lanes := s.Lanes; s.assembly && lanes >= AVX2.Lanes; lanes /= 2 {
		if p.end = p.Columns &^ (lanes - 1); p.end > p.first {
			if p.streams = 0; p.Stream && p.DstRow%lanes == 0 && uintptr(unsafe.Pointer(&p.Dst[0]))%uintptr(4*lanes) == 0 {
				p.streams = 1
			}
			Set{lanes, true}.sweep(p)
			p.first = p.end
		}
	}
	for i := 0; i < p.Rows && p.first < p.Columns; i++ {
		for j := p.first; j < p.Columns; j++ {
			p.plain(i, j)
		}
	}
}

func (p *Sweep) check() {
	last, columns := p.Rows-1, p.Columns
	reach(last*p.DstRow+columns, p.Dst)
	reach(last*p.ARow+columns, p.A)
	if p.Stroke != Stretch && p.Stroke != Offset {
		reach(last*p.BRow+columns, p.B)
	}
	switch p.Stroke {
	case Stretch, Mask:
		reach(columns, p.Scale, p.Shift)
	case Mix:
		reach(columns, p.Scale, p.Shift, p.ScaleB)
	case Offset:
		reach(columns, p.Shift)
	}
	if p.Sums != nil {
		if reach(columns, p.Center, p.Sums, p.Products); p.Stroke != Offset {
			reach(last*p.ZRow+columns, p.Z)
		}
	}
}

func (p *Sweep) plain(i, j int) {
	v := p.A[i*p.ARow+j]
	switch p.Stroke {
	case Stretch:
		v = clamp(v*p.Scale[j]+p.Shift[j], p.Low, p.High)
	case Mix:
		v = clamp(v*p.Scale[j]+p.Shift[j]+p.B[i*p.BRow+j]*p.ScaleB[j], p.Low, p.High)
	case Offset:
		v = clamp(v+p.Shift[j], p.Low, p.High)
	case Mask:
		if b := p.B[i*p.BRow+j]*p.Scale[j] + p.Shift[j]; b <= p.Low || b >= p.High {
			v = 0
		}
	case Weigh:
		v *= p.B[i*p.BRow+j]
	}
	switch p.Dst[i*p.DstRow+j] = v; {
	case p.Sums == nil || p.Stroke < Offset:
	case p.Stroke == Offset:
		p.Sums[j] += v - p.Center[j]
		p.Products[j] += (v - p.Center[j]) * (v - p.Center[j])
	default:
		p.Sums[j] += v
		p.Products[j] += v * (p.Z[i*p.ZRow+j] - p.Center[j])
	}
}
