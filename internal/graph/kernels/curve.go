package kernels

import "github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"

// activate applies a curve to any number of values.
func (w *worker) activate(curve simd.Curve, values []float32) {
	rows := len(values) / w.Lanes
	if rows > 0 {
		w.Activate(&simd.Activation{Values: values, Rows: rows, Row: w.Lanes, Curve: curve})
	}
	if rest := values[rows*w.Lanes:]; len(rest) > 0 {
		var vector [line]float32
		copy(vector[:], rest)
		w.Activate(&simd.Activation{Values: vector[:], Rows: 1, Curve: curve})
		copy(rest, vector[:])
	}
}

// curveGradient returns the job for the input gradient of a block that is a curve alone.
func curveGradient(curve simd.Curve, g Gradients) job {
	return inGroups(len(g.DX), 16384, func(w *worker, from, to int) {
		dx := g.DX[from:to]
		copy(dx, g.X[from:])
		w.activate(curve.Slope(), dx)
		w.Sweep(&simd.Sweep{Stroke: simd.Weigh, Dst: dx, A: dx, B: g.DY[from:], Rows: 1, Columns: len(dx)})
	})
}

func multiplyBy(values, factors []float32) {
	for i, factor := range factors[:len(values)] {
		values[i] *= factor
	}
}
