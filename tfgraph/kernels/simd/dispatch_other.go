//go:build !amd64

package simd

// Supported lists the assembly implementations that this processor runs: none.
func Supported() []Set { return nil }

// FlushingDenormals calls work. Only x86-64 has a setting to change.
func FlushingDenormals(work func()) { work() }

// With no supported set, nothing reaches these.

func (Set) multiply(*Product)    {}
func (Set) filter(*Depthwise)    {}
func (Set) transform(*Transform) {}
func (Set) pool(*Pooling)        {}
func (Set) spread(*Spreading)    {}
func (Set) accumulate(*Moments)  {}
func (Set) blend(*Blend)         {}
