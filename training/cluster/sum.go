package cluster

import "slices"

const (
	// sumChunk is the most values in one collective. MPI's working copies of so many stay in the
	// processor's cache.
	sumChunk = 1 << 18
	// packedBelow is the length under which arrays share a collective.
	packedBelow = 1 << 16
)

// Sum replaces each value with its sum over the ranks, whose arrays must have the same lengths.
func (g *Group) Sum(arrays ...[]float32) error {
	if g == nil {
		return nil
	}
	var small, large [][]float32
	values := 0
	g.packed = g.packed[:0]
	for _, array := range arrays {
		if values += len(array); len(array) < packedBelow {
			small, g.packed = append(small, array), append(g.packed, array...)
		} else {
			large = append(large, array)
		}
	}
	if _, err := g.meet(summing+purpose(2*values), false); err != nil {
		return err
	}
	for _, array := range append(large, g.packed) {
		for chunk := range slices.Chunk(array, sumChunk) {
			if err := allSum(chunk); err != nil {
				return err
			}
		}
	}
	sums := g.packed
	for _, array := range small {
		sums = sums[copy(array, sums):]
	}
	return nil
}

// SumFloat64 is [Group.Sum] for one short array.
func (g *Group) SumFloat64(values []float64) error {
	if g == nil {
		return nil
	}
	if _, err := g.meet(summing+purpose(2*len(values)+1), false); err != nil {
		return err
	}
	return allSum(values)
}
