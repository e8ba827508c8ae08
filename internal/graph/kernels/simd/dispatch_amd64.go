package simd

import "golang.org/x/sys/cpu"

// Supported lists the assembly implementations that this processor runs, narrowest first.
func Supported() []Set {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasFMA:
		return nil
	case cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ:
		return []Set{AVX2, AVX512}
	}
	return []Set{AVX2}
}

func (s Set) multiply(p *Product) {
	if s.Lanes == AVX512.Lanes {
		multiply16(p)
	} else {
		multiply8(p)
	}
}

//go:noescape
func multiply8(p *Product)

//go:noescape
func multiply16(p *Product)

func (s Set) filter(p *Depthwise) {
	if s.Lanes == AVX512.Lanes {
		filter16(p)
	} else {
		filter8(p)
	}
}

//go:noescape
func filter8(p *Depthwise)

//go:noescape
func filter16(p *Depthwise)

func (s Set) transform(p *Transform) {
	if s.Lanes == AVX512.Lanes {
		transform16(p)
	} else {
		transform8(p)
	}
}

//go:noescape
func transform8(p *Transform)

//go:noescape
func transform16(p *Transform)

func (s Set) pool(p *Pooling) {
	if s.Lanes == AVX512.Lanes {
		pool16(p)
	} else {
		pool8(p)
	}
}

//go:noescape
func pool8(p *Pooling)

//go:noescape
func pool16(p *Pooling)

func (s Set) spread(p *Spreading) {
	if s.Lanes == AVX512.Lanes {
		spread16(p)
	} else {
		spread8(p)
	}
}

//go:noescape
func spread8(p *Spreading)

//go:noescape
func spread16(p *Spreading)

func (s Set) accumulate(p *Moments) {
	if s.Lanes == AVX512.Lanes {
		accumulate16(p)
	} else {
		accumulate8(p)
	}
}

//go:noescape
func accumulate8(p *Moments)

//go:noescape
func accumulate16(p *Moments)

func (s Set) blend(p *Blend) {
	if s.Lanes == AVX512.Lanes {
		blend16(p)
	} else {
		blend8(p)
	}
}

//go:noescape
func blend8(p *Blend)

//go:noescape
func blend16(p *Blend)

func (s Set) descend(p *Descent) {
	if s.Lanes == AVX512.Lanes {
		descend16(p)
	} else {
		descend8(p)
	}
}

//go:noescape
func descend8(p *Descent)

//go:noescape
func descend16(p *Descent)

func (s Set) dots(p *Dots) {
	if s.Lanes == AVX512.Lanes {
		dots16(p)
	} else {
		dots8(p)
	}
}

//go:noescape
func dots8(p *Dots)

//go:noescape
func dots16(p *Dots)

func (s Set) transpose(p *Transposition) {
	if s.Lanes == AVX512.Lanes {
		transpose16(p)
	} else {
		transpose8(p)
	}
}

//go:noescape
func transpose8(p *Transposition)

//go:noescape
func transpose16(p *Transposition)

func (s Set) activate(p *Activation) {
	if s.Lanes == AVX512.Lanes {
		activate16(p)
	} else {
		activate8(p)
	}
}

//go:noescape
func activate8(p *Activation)

//go:noescape
func activate16(p *Activation)

func (s Set) exponentiate(p *Softmax) {
	if s.Lanes == AVX512.Lanes {
		exponentiate16(p)
	} else {
		exponentiate8(p)
	}
}

//go:noescape
func exponentiate8(p *Softmax)

//go:noescape
func exponentiate16(p *Softmax)

func (s Set) standardize(p *Standardization) {
	if s.Lanes == AVX512.Lanes {
		standardize16(p)
	} else {
		standardize8(p)
	}
}

//go:noescape
func standardize8(p *Standardization)

//go:noescape
func standardize16(p *Standardization)

func (s Set) slide(p *Sliding) {
	if s.Lanes == AVX512.Lanes {
		slide16(p)
	} else {
		slide8(p)
	}
}

//go:noescape
func slide8(p *Sliding)

//go:noescape
func slide16(p *Sliding)

func (s Set) move(p *Moving) {
	if s.Lanes == AVX512.Lanes {
		move16(p)
	} else {
		move8(p)
	}
}

//go:noescape
func move8(p *Moving)

//go:noescape
func move16(p *Moving)

func (s Set) gather(p *Gathering) {
	if s.Lanes == AVX512.Lanes {
		gather16(p)
	} else {
		gather8(p)
	}
}

//go:noescape
func gather8(p *Gathering)

//go:noescape
func gather16(p *Gathering)
