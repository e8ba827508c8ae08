package dataset

// partition divides the numbers below its length into sets: a union-find forest.
type partition []int

func newPartition(count int) partition {
	p := make(partition, count)
	for i := range p {
		p[i] = i
	}
	return p
}

// root returns the smallest number of i's set.
func (p partition) root(i int) int {
	for p[i] != i {
		p[i], i = p[p[i]], p[i]
	}
	return i
}

func (p partition) join(a, b int) {
	a, b = p.root(a), p.root(b)
	p[max(a, b)] = min(a, b)
}

// sets returns the sets of two numbers or more, each sorted, in the order of their second numbers.
func (p partition) sets() [][]int {
	var sets [][]int
	position := map[int]int{}
	for i := range p {
		root := p.root(i)
		if root == i {
			continue
		}
		if _, seen := position[root]; !seen {
			position[root] = len(sets)
			sets = append(sets, []int{root})
		}
		sets[position[root]] = append(sets[position[root]], i)
	}
	return sets
}

// joinAll joins the numbers of each set.
func (p partition) joinAll(sets [][]int) {
	for _, set := range sets {
		for _, i := range set {
			p.join(set[0], i)
		}
	}
}
