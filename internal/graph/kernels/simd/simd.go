// Package simd holds the vector routines that the fast path is built from. Each exists as plain Go,
// which defines it, and as AVX2 and AVX-512 assembly from one generator.
//
// A routine takes one struct of arguments. Strides count elements, not bytes. Routines work on
// whole vectors, so a row whose length is not a multiple of [Set.Lanes] needs slack behind it.
// The extent of every slice is checked before assembly touches it.
package simd

import "math/bits"

//go:generate go run ./generate -lanes 8 -out avx2_amd64.s
//go:generate go run ./generate -lanes 16 -out avx512_amd64.s

// Set is one implementation of the routines.
type Set struct {
	Lanes    int // float32 values in a vector
	assembly bool
}

// The implementations. Use AVX2 and AVX512 only where [Supported] lists them.
var (
	AVX2    = Set{8, true}
	AVX512  = Set{16, true}
	Plain8  = Set{8, false}
	Plain16 = Set{16, false}
)

func (s Set) String() string {
	return map[Set]string{AVX2: "avx2", AVX512: "avx512", Plain8: "plain8", Plain16: "plain16"}[s]
}

// Vectors returns how many vectors hold n values.
func (s Set) Vectors(n int) int { return (n + s.Lanes - 1) >> bits.TrailingZeros8(uint8(s.Lanes)) }

// Padded rounds n up to whole vectors.
func (s Set) Padded(n int) int { return (n + s.Lanes - 1) &^ (s.Lanes - 1) }

// MaskBytes is the size of a mask, which has one bit for each lane.
func (s Set) MaskBytes() int { return s.Lanes / 8 }

// reach is the bounds check for a routine that touches the first n elements of each slice.
func reach[T any](n int, slices ...[]T) {
	for _, s := range slices {
		_ = s[n-1]
	}
}

// clamp limits v to a range, and keeps a NaN.
func clamp(v, low, high float32) float32 { return min(max(v, low), high) }
