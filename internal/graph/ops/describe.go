package ops

import (
	"fmt"
	"io"
)

// Describe writes what the graph computes: each op with its attributes and its inputs, and the outputs.
// Graphs that differ only in their layers' names give the same text. A weight's values are not part of it.
func (g *Graph) Describe(w io.Writer) {
	numbers := make(map[*Value]int, len(g.Values))
	list := func(values []*Value) (listed []int) {
		for _, value := range values {
			listed = append(listed, numbers[value])
		}
		return listed
	}
	for number, value := range g.Values {
		numbers[value] = number
		fmt.Fprintf(w, "%T %#[1]v %v\n", value.Op, list(value.Inputs))
	}
	fmt.Fprintln(w, list(g.Outputs))
}
