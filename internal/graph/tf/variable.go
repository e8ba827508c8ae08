package tf

import "slices"

// Variable is a float32 array that lives inside a session.
type Variable struct {
	Handle Value // for ops that update it in place
	Shape  []int
	// Read is its value. Within one run, order an update after it with [Graph.After].
	Read Value
	// Assign is a target that stores what is fed to Initial.
	Assign, Initial Value
}

// Variable adds a variable. It has no value until [Session.Assign] gives it one.
func (g *Graph) Variable(name string, shape ...int) *Variable {
	v := &Variable{Shape: shape}
	v.Handle = g.NamedOp(name, "VarHandleOp", Attrs{"dtype": Float, "shape": Shape(shape), "shared_name": g.uniqueName(name)})
	g = g.Scope(name)
	v.Read = g.Op("ReadVariableOp", Attrs{"dtype": Float}, v.Handle)
	v.Initial = g.Placeholder("initial", Float, shape...)
	v.Assign = g.Op("AssignVariableOp", nil, v.Handle, v.Initial)
	return v
}

// Assign stores a copy of values[i] in variables[i]; nil stands for zeros.
func (s *Session) Assign(variables []*Variable, values [][]float32) error {
	feeds := make([]Feed, len(variables))
	targets := make([]Value, len(variables))
	for i, v := range variables {
		// The variable keeps the fed buffer, so each gets its own, which nobody else can reach.
		var t *Tensor
		var err error
		if values[i] != nil {
			t, err = TensorOf(values[i], v.Shape...)
		} else if t, err = NewTensor[float32](v.Shape...); err == nil {
			clear(t.Floats())
		}
		if err != nil {
			return err
		}
		defer t.Free()
		feeds[i], targets[i] = Feed{v.Initial, t}, v.Assign
	}
	_, err := s.Run(feeds, nil, targets...)
	return err
}

// Read returns a copy of each variable's values.
func (s *Session) Read(variables []*Variable) ([][]float32, error) {
	values := make([][]float32, len(variables))
	return values, s.ReadInto(values, variables)
}

// ReadInto is [Session.Read] into the memory that values[i] already has, where that is enough.
func (s *Session) ReadInto(values [][]float32, variables []*Variable) error {
	fetches := make([]Value, len(variables))
	for i, v := range variables {
		fetches[i] = v.Read
	}
	tensors, err := s.Run(nil, fetches)
	defer Free(tensors...)
	for i, t := range tensors {
		values[i] = append(values[i][:0], t.Floats()...)
	}
	return err
}

// RunFloats is [Session.Run] for float32 results, which it copies into Go's memory.
func (s *Session) RunFloats(feeds []Feed, fetches []Value, targets ...Value) ([][]float32, error) {
	tensors, err := s.Run(feeds, fetches, targets...)
	if err != nil {
		return nil, err
	}
	defer Free(tensors...)
	values := make([][]float32, len(tensors))
	for i, t := range tensors {
		values[i] = slices.Clone(t.Floats())
	}
	return values, nil
}
