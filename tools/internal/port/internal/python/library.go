package python

// Library gives meaning to what the reader knows only by name, and to the values that it makes for
// them. Where a method reports false, the reader goes on by Python's own rules, or the result is
// [Unknown].
type Library interface {
	// Provides reports whether a module is the library's for certain. No file of the script's then stands
	// for it, and a star import of it may give any name.
	Provides(module External) bool
	// KeepsDefinition reports whether a decorator leaves what it decorates as it is.
	KeepsDefinition(decorator string) bool

	// OnCall is asked about each call of something that the script does not define, builtins included.
	OnCall(callee Value, c Call) (Value, bool)
	// OnUnknownCall is told of each call that neither the library nor the reader follows. Its result is
	// [Unknown], never one of its arguments.
	OnUnknownCall(c Call)
	OnAttribute(owner Value, name string, n *Node) (Value, bool)
	OnSetAttribute(owner Value, name string, v Value, n *Node) bool
	OnItem(owner, index Value, n *Node) (Value, bool)
	// OnSetItem returns what takes the owner's place, or nil if it stays.
	OnSetItem(owner, index, v Value, n *Node) Value
	// OnBinary gets a number as the second operand of + and *.
	OnBinary(operator string, a, b Value, n *Node) (Value, bool)
	// OnInPlace returns what an augmented assignment assigns, given its operator's result.
	OnInPlace(old, result Value, n *Node) Value
	OnCompare(operator string, a, b Value, n *Node) (Value, bool)
	// OnJoin is asked about pieces that are written one after the other, as in a format.
	OnJoin(pieces []Value, n *Node) (Value, bool)
	OnBind(name string, v Value, global bool)

	// Example returns a value that stands for each item of another.
	Example(of Value) (Value, bool)
	// Accumulates reports whether a variable holds the sum of all rounds after one round of a loop.
	Accumulates(before, after Value) bool
	// Selected returns an item as it is added, in doubt, to a list that was made at the step born.
	Selected(item Value, born int) Value
	// Narrowed returns an example of a list's items once code has dropped some of them.
	Narrowed(item Value, by *Node) Value
	// Settle decides the test of an if statement that asks whether a file exists.
	Settle(test FileTest, consequence *Node, others []*Node) (holds, known bool)
	// FailsAt returns the index of the statement in a try block that raises, or -1.
	FailsAt(body, handler *Node) int
}
