//go:build !amd64

package simd

// ForIntegers returns the set for integer products.
func (s Set) ForIntegers() Set { return s }

func (Set) multiplyIntegers(*IntegerProduct) {}
func (Set) round(*Rounding)                  {}
