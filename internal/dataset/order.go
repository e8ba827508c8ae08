package dataset

import (
	"math/rand/v2"
	"slices"
)

// Plan returns the batches of a pass with their Indices and Whole alone.
func (s *Split) Plan(options BatchOptions) []Batch {
	var plan []Batch
	for indices := range slices.Chunk(s.order(options), options.Size) {
		batch := Batch{Indices: indices, Whole: len(indices)}
		if options.Divided && s.dataset.share.Ranks > 1 {
			batch.Indices = s.portion(indices)
		}
		plan = append(plan, batch)
	}
	return plan
}

// order returns the indices of the items that a pass visits, in its order.
func (s *Split) order(options BatchOptions) []int {
	order := make([]int, len(s.Items))
	for i := range order {
		order[i] = i
	}
	if options.Shuffle {
		random := rand.New(rand.NewPCG(uint64(s.dataset.seed), uint64(options.Epoch)))
		random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	order = order[min(len(order), max(0, options.Skip)*options.Size):]
	if options.Limit > 0 && options.Limit <= len(order)/options.Size {
		order = order[:options.Limit*options.Size]
	}
	return order
}
