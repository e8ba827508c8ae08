//go:build !amd64

package simd

// Supported lists the assembly implementations that this processor runs: none.
func Supported() []Set { return nil }

// With no supported set, nothing reaches these.

func (Set) multiply(*Product)            {}
func (Set) filter(*Depthwise)            {}
func (Set) transform(*Transform)         {}
func (Set) pool(*Pooling)                {}
func (Set) spread(*Spreading)            {}
func (Set) accumulate(*Moments)          {}
func (Set) blend(*Blend)                 {}
func (Set) descend(*Descent)             {}
func (Set) dots(*Dots)                   {}
func (Set) transpose(*Transposition)     {}
func (Set) activate(*Activation)         {}
func (Set) exponentiate(*Softmax)        {}
func (Set) standardize(*Standardization) {}
func (Set) slide(*Sliding)               {}
func (Set) move(*Moving)                 {}
func (Set) gather(*Gathering)            {}
