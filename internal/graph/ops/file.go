package ops

import "fmt"

// File is a graph without weights, such as package fold returns, with what a model file says about it.
type File struct {
	Graph *Graph
	// Input and Outputs name the graph's. The outputs are distinct values.
	Input    string
	Outputs  []string
	Metadata map[string]string
}

// MaxFileBytes is the size that protocol buffers and FlatBuffers can address.
const MaxFileBytes = 1<<31 - 1

// Lacks returns the error for a value whose op cannot be written in a format.
func Lacks(format string, value *Value) error {
	return fmt.Errorf("the layer %q needs the op %T, which %s lacks", value.Layer, value.Op, format)
}

// Names hands out names that are distinct.
type Names map[string]int

// New returns the name, with a number after it if it is taken.
func (n Names) New(name string) string {
	if n[name]++; n[name] == 1 {
		return name
	}
	return n.New(fmt.Sprint(name, "_", n[name]))
}
