package dataset

import "math/rand/v2"

// Order returns the indices of the items that a pass visits, in its order.
func (s *Split) Order(options BatchOptions) []int {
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
