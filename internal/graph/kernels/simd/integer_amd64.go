package simd

import "golang.org/x/sys/cpu"

// ForIntegers returns the set for integer products, which under AVX-512 need VNNI.
func (s Set) ForIntegers() Set {
	if s == AVX512 && (!cpu.X86.HasAVX512VNNI || !cpu.X86.HasAVX512BW) {
		return AVX2
	}
	return s
}

func (s Set) multiplyIntegers(p *IntegerProduct) {
	if s.Lanes == AVX512.Lanes {
		multiplyIntegers16(p)
	} else {
		multiplyIntegers8(p)
	}
}

//go:noescape
func multiplyIntegers8(p *IntegerProduct)

//go:noescape
func multiplyIntegers16(p *IntegerProduct)

func (s Set) round(p *Rounding) {
	if s.Lanes == AVX512.Lanes {
		round16(p)
	} else {
		round8(p)
	}
}

//go:noescape
func round8(p *Rounding)

//go:noescape
func round16(p *Rounding)
