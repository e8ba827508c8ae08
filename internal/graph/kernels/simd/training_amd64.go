package simd

func (s Set) sweep(p *Sweep) {
	if s.Lanes == AVX512.Lanes {
		sweep16(p)
	} else {
		sweep8(p)
	}
}

//go:noescape
func sweep8(p *Sweep)

//go:noescape
func sweep16(p *Sweep)

func (s Set) stamp(p *Stencil) {
	if s.Lanes == AVX512.Lanes {
		stamp16(p)
	} else {
		stamp8(p)
	}
}

//go:noescape
func stamp8(p *Stencil)

//go:noescape
func stamp16(p *Stencil)

func (s Set) correlate(p *Stencil) {
	if s.Lanes == AVX512.Lanes {
		correlate16(p)
	} else {
		correlate8(p)
	}
}

//go:noescape
func correlate8(p *Stencil)

//go:noescape
func correlate16(p *Stencil)

func (s Set) unstandardize(p *StandardizationGradient) {
	if s.Lanes == AVX512.Lanes {
		unstandardize16(p)
	} else {
		unstandardize8(p)
	}
}

//go:noescape
func unstandardize8(p *StandardizationGradient)

//go:noescape
func unstandardize16(p *StandardizationGradient)
