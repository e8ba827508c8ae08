package kernels

// Packing holds a kernel as a product reads it, from the first call on. It is for weights that never
// change, and for one team, which owns its memory.
type Packing struct {
	data   []float32
	filled bool
}

// room returns memory for packed weights, and whether they are there already.
func (t *Team) room(p *Packing, size int) ([]float32, bool) {
	if p == nil {
		return t.shared.take(size), false
	}
	if p.data == nil {
		p.data = t.kept.take(size)
	}
	return p.data, p.filled
}

func (p *Packing) seal() {
	if p != nil {
		p.filled = true
	}
}

// Release frees the team's memory at once. No [Packing] that it has filled may be used again.
func (t *Team) Release() {
	t.turn.Lock()
	defer t.turn.Unlock()
	t.kept.free()
	t.shared.free()
	for _, w := range t.workers {
		w.free()
	}
}
