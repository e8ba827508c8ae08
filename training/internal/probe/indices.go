package probe

// indices returns the numbers below count.
func indices(count int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = i
	}
	return all
}

// pick returns the items of a list at some positions.
func pick(list, positions []int) []int {
	picked := make([]int, len(positions))
	for i, position := range positions {
		picked[i] = list[position]
	}
	return picked
}

// evenly returns at most so many items, spread over a list.
func evenly(list []int, most int) []int {
	picked := make([]int, min(most, len(list)))
	for i := range picked {
		picked[i] = list[(2*i+1)*len(list)/(2*len(picked))]
	}
	return picked
}
