package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// Descend takes a step of Adam or RMSprop on all of step.Weights, in one pass.
func (t *Team) Descend(step simd.Descent) {
	t.exclusively(func() {
		t.run(inGroups(len(step.Weights), 16384, func(w *worker, from, to int) {
			p := step
			for _, values := range []*[]float32{&p.Weights, &p.Gradients, &p.Means, &p.Squares} {
				if *values == nil {
					continue
				}
				part := (*values)[from:to]
				if *values = part; len(part)%w.Lanes != 0 {
					*values = w.filled(w.Padded(len(part)), part, 1)
					if values != &p.Gradients {
						defer copy(part, *values)
					}
				}
			}
			p.Vectors = w.Vectors(to - from)
			w.Descend(&p)
		}))
	})
}
