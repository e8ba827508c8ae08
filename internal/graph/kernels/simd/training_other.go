//go:build !amd64

package simd

func (Set) sweep(*Sweep)                           {}
func (Set) stamp(*Stencil)                         {}
func (Set) correlate(*Stencil)                     {}
func (Set) unstandardize(*StandardizationGradient) {}
