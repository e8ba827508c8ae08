package kernels

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
)

var activations = []Activation{Linear, {0, infinity, 0}, {0, 1.5, 0}, {-infinity, infinity, simd.Swish}, {-infinity, infinity, simd.GELU}}

func (a Activation) at(x float64) (value, slope float64) {
	if a.Curve != 0 {
		return a.Curve.At(x), a.Curve.Slope().At(x)
	}
	if x <= float64(a.Low) || x >= float64(a.High) {
		return min(max(x, float64(a.Low)), float64(a.High)), 0
	}
	return x, 1
}

// coarse returns multiples of 1/4. Sums of their products are exact, so that rounding
// moves no value across a limit.
func (t *trial) coarse(n int) []float32 {
	values := t.output(n)
	for i := range values {
		values[i] = float32(t.random.IntN(9)-4) / 4
	}
	return values
}

func (t *trial) norm(channels int) *Norm {
	switch t.between("norm", 0, 3) {
	case 0:
		return nil
	case 1:
		return &Norm{Gamma: t.coarse(channels)}
	}
	return &Norm{Gamma: t.coarse(channels), Beta: t.coarse(channels), Mean: t.coarse(channels),
		Variance: slices.Repeat([]float32{3}, channels), Epsilon: 1, OfBatch: t.chance("of batch")}
}

// normalized is the reference for the values of a batch before their activation.
func normalized(d Deferred, g Grid) []float64 {
	values := make([]float64, len(d.X))
	for i, x := range d.X {
		c, n := i%g.Channels, d.Norm
		switch values[i] = float64(x); {
		case d.Gates != nil:
			values[i] *= float64(d.Gates[i/g.Size()*g.Channels+c])
		case n != nil && n.Mean != nil:
			values[i] = float64(x-n.Mean[c])/2*float64(n.Gamma[c]) + float64(n.Beta[c])
		case n != nil:
			values[i] *= float64(n.Gamma[c])
		}
	}
	return values
}

func (t *trial) deferredGradients(d Deferred, g Grid) (results DeferredGradients) {
	if d.Norm != nil {
		if results.Terms = t.output(3 * g.Channels); t.chance("trains gamma") {
			results.DGamma, results.DBeta = t.output(g.Channels), t.output(g.Channels)
		}
	}
	results.DGates = t.output(len(d.Gates))
	return results
}

// checkDeferred takes the gradient before the activation, and compares all that follows from it.
func (t *trial) checkDeferred(team *Team, d Deferred, g Grid, gradient []float64, got DeferredGradients) {
	dx, pixels := slices.Clone(gradient), float64(len(gradient)/g.Channels)
	dGamma, dBeta, dGates := make([]float64, g.Channels), make([]float64, g.Channels), make([]float64, len(d.Gates))
	standard := func(i int) (value, slope float64) {
		if d.Norm.Mean == nil {
			return float64(d.X[i]), 1
		}
		return float64(d.X[i]-d.Norm.Mean[i%g.Channels]) / 2, 0.5
	}
	for i := range dx {
		if gate := i/g.Size()*g.Channels + i%g.Channels; d.Gates != nil {
			dGates[gate] += dx[i] * float64(d.X[i])
			dx[i] *= float64(d.Gates[gate])
		} else if d.Norm != nil {
			value, _ := standard(i)
			dGamma[i%g.Channels] += dx[i] * value
			dBeta[i%g.Channels] += dx[i]
		}
		if got.Addend != nil {
			dx[i] += float64(got.Addend[i])
		}
	}
	if d.Norm != nil {
		for i := range dx {
			value, slope := standard(i)
			if c := i % g.Channels; d.Norm.OfBatch {
				dx[i] -= (dBeta[c] + value*dGamma[c]) / pixels
			}
			dx[i] *= slope * float64(d.Norm.Gamma[i%g.Channels])
		}
		unfinished := got.DX
		got.DX = t.output(len(dx))
		team.Settle(g, Upstream{unfinished, d.X, got.Terms}, got.DX)
	}
	t.near("dx", got.DX, narrow(dx), 1)
	if t.near("gates", got.DGates, narrow(dGates), 1); got.DGamma != nil {
		t.near("gamma", got.DGamma, narrow(dGamma), 1)
		t.near("beta", got.DBeta, narrow(dBeta), 1)
	}
}

func (t *trial) unit() (u *Unit, count int) {
	widths := []int{8, 24, 16, 3, 1, 44, 200}
	grid := Grid{t.between("height", 1, 13), t.between("width", 1, 13), rapid.SampledFrom(widths).Draw(t.T, "channels")}
	u, count = &Unit{Block: NewBlock(grid), In: Deferred{Activation: Linear}}, t.between("count", 1, 3)
	u.Filters = rapid.SampledFrom(widths[:6]).Draw(t.T, "filters")
	switch kind := rapid.SampledFrom([]string{"window", "depthwise", "square", "window", "depthwise", "many pixels", "many weights", "large window"}).Draw(t.T, "kind"); kind {
	case "many pixels":
		u.Input, u.Filters = Grid{79, 80 / count, min(grid.Channels, 24)}, min(u.Filters, 24)
	case "many weights":
		u.Input, u.Filters = Grid{1, 3, 400}, 520
	case "large window":
		side, before := t.between("side", 5, 7), t.between("before", 0, 3)
		u.Input, u.Filters, count = Grid{grid.Height + 12, grid.Width + 12, t.between("few channels", 8, 10)}, max(24, u.Filters), 2
		u.Size, u.Strides, u.Pads = [2]int{side, side}, [2]int{2, 2}, [2][2]int{{before, 1}, {before, 0}}
	case "square":
		side := t.between("side", 3, 5)
		u.Input.Channels, u.Size, u.Pads = min(grid.Channels, 44), [2]int{side, side}, [2][2]int{{1, side - 2}, {side - 2, 1}}
	default:
		for axis, length := range []int{grid.Height, grid.Width} {
			u.Pads[axis] = [2]int{t.between("before", 0, 3), t.between("after", 0, 3)}
			u.Size[axis], u.Strides[axis] = t.between("size", 1, min(5, length+u.Pads[axis][0]+u.Pads[axis][1])), t.between("stride", 1, 3)
		}
		if u.Depthwise = kind == "depthwise"; u.Depthwise {
			u.Filters = grid.Channels
		} else {
			u.Input.Channels = min(grid.Channels, 44)
		}
	}
	u.In.X, u.Kernel = t.coarse(count*u.Input.Size()), t.coarse(u.KernelSize())
	if t.between("gated", 0, 4) == 4 {
		u.In.Gates = t.coarse(count * u.Input.Channels)
	} else {
		u.In.Norm, u.In.Activation = t.norm(u.Input.Channels), rapid.SampledFrom(activations).Draw(t.T, "activation")
	}
	if t.chance("biased") {
		u.Bias = t.coarse(u.Filters)
	}
	if t.chance("limited") {
		u.Low, u.High = 0, 6
	}
	return u, count
}

// eachTerm visits each multiplication of a unit, by its places in the input, the kernel and the output.
func (u *Unit) eachTerm(count int, visit func(x, weight, y int)) {
	out := u.Output()
	for pixel := range count * out.Height * out.Width {
		for tap := range u.Size[0] * u.Size[1] {
			row := pixel/out.Width%out.Height*u.Strides[0] - u.Pads[0][0] + tap/u.Size[1]
			column := pixel%out.Width*u.Strides[1] - u.Pads[1][0] + tap%u.Size[1]
			if row < 0 || row >= u.Input.Height || column < 0 || column >= u.Input.Width {
				continue
			}
			x := u.Input.offset(pixel/(out.Height*out.Width), row, column)
			for c := range u.Input.Channels {
				if u.Depthwise {
					visit(x+c, tap*u.Filters+c, pixel*u.Filters+c)
				}
				for f := 0; f < u.Filters && !u.Depthwise; f++ {
					visit(x+c, (tap*u.Input.Channels+c)*u.Filters+f, pixel*u.Filters+f)
				}
			}
		}
	}
}

func TestUnitsEqualTheReference(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		u, count := t.unit()
		team, size, filters := t.team(set), count*u.Output().Size(), u.Filters
		inputs, slopes, want := normalized(u.In, u.Input), make([]float64, len(u.In.X)), make([]float64, size)
		for i, x := range inputs {
			inputs[i], slopes[i] = u.In.at(x)
		}
		u.eachTerm(count, func(x, weight, y int) { want[y] += inputs[x] * float64(u.Kernel[weight]) })
		wantMean, wantVariance := make([]float64, filters), make([]float64, filters)
		for i := range want {
			if u.Bias != nil {
				want[i] += float64(u.Bias[i%filters])
			}
			want[i], _ = u.limit().at(want[i])
			wantMean[i%filters] += want[i] / float64(size/filters)
		}
		for i, y := range want {
			distance := y - wantMean[i%filters]
			wantVariance[i%filters] += distance * distance / float64(size/filters)
		}
		y, mean, variance := t.output(size), t.output(filters), t.output(filters)
		team.Convolve(u, y, mean, variance)
		t.near("output", y, narrow(want), 1)
		t.near("mean", mean, narrow(wantMean), 1)
		t.near("variance", variance, narrow(wantVariance), 1)

		dy, dz := Upstream{DY: t.input(size, 1), Y: y}, make([]float64, size)
		if t.chance("unfinished") {
			dy.Terms = t.input(3*filters, 1)
		}
		dx, dKernel, dBias := make([]float64, len(inputs)), make([]float64, len(u.Kernel)), make([]float64, filters)
		for i := range dz {
			if dz[i] = float64(dy.DY[i]); dy.Terms != nil {
				dz[i] = dz[i]*float64(dy.Terms[i%filters]) + float64(y[i])*float64(dy.Terms[filters+i%filters]) + float64(dy.Terms[2*filters+i%filters])
			}
			_, slope := u.limit().at(float64(y[i]))
			dz[i] *= slope
			dBias[i%filters] += dz[i]
		}
		u.eachTerm(count, func(x, weight, y int) {
			dx[x] += dz[y] * float64(u.Kernel[weight]) * slopes[x]
			dKernel[weight] += dz[y] * inputs[x]
		})
		var g UnitGradients
		wanted := t.between("wanted", 0, 3)
		if wanted != 2 {
			g.In = t.deferredGradients(u.In, u.Input)
			if g.In.DX = t.output(len(dx)); u.In.Norm == nil && u.In.Activation == Linear && t.chance("addend") {
				g.In.Addend = t.input(len(dx), 1)
			}
		}
		if wanted != 3 {
			g.DKernel, g.DBias = t.output(len(dKernel)), t.output(len(u.Bias))
		}
		if team.ConvolveBackward(u, dy, g); g.In.DX != nil {
			t.checkDeferred(team, u.In, u.Input, dx, g.In)
		}
		t.near("kernel", g.DKernel, narrow(dKernel)[:len(g.DKernel)], 1)
		t.near("bias", g.DBias, narrow(dBias)[:len(g.DBias)], 1)

		results := func() []float32 {
			return slices.Concat(y, mean, variance, g.In.DX, g.In.Terms, g.In.DGamma, g.In.DGates, g.DKernel, g.DBias)
		}
		first := results()
		team.SetThreads(7)
		team.Convolve(u, y, mean, variance)
		if team.ConvolveBackward(u, dy, g); !slices.Equal(results(), first) {
			t.Fatal("the results depend on the number of threads")
		}
	})
}

func TestJoinsEqualTheReference(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		j := &Join{Grid: Grid{t.between("height", 1, 13), t.between("width", 1, 13), rapid.SampledFrom([]int{8, 24, 5, 272}).Draw(t.T, "channels")}}
		team, count, terms := t.team(set), t.between("count", 1, 3), t.between("terms", 1, 2)
		size, area := count*j.Size(), float64(j.Height*j.Width)
		j.Activation = rapid.SampledFrom(activations[:7-2*terms]).Draw(t.T, "activation")
		g, want := JoinGradients{Y: t.output(size), DY: t.input(size, 1)}, make([]float64, size)
		for range terms {
			term := Deferred{X: t.coarse(size), Norm: t.norm(j.Channels), Activation: Linear}
			for i, value := range normalized(term, j.Grid) {
				want[i] += value
			}
			j.Terms, g.Terms = append(j.Terms, term), append(g.Terms, t.deferredGradients(term, j.Grid))
		}
		var means []float32
		if t.chance("means") {
			means, g.DMeans = t.output(count*j.Channels), t.input(count*j.Channels, area)
		}
		gradient, wantMeans := make([]float64, size), make([]float64, len(means))
		for i := range want {
			want[i], gradient[i] = j.at(want[i])
			dy := float64(g.DY[i])
			if mean := i/j.Size()*j.Channels + i%j.Channels; means != nil {
				wantMeans[mean] += want[i] / area
				dy += float64(g.DMeans[mean]) / area
			}
			gradient[i] *= dy
		}
		team.Join(j, g.Y, means)
		t.near("output", g.Y, narrow(want), 1)
		t.near("means", means, narrow(wantMeans), 1)
		dx := g.DY
		if j.Activation != Linear || means != nil {
			g.DSum = t.output(size)
			dx = g.DSum
		}
		team.JoinBackward(j, g)
		for i, term := range j.Terms {
			g.Terms[i].DX = dx
			t.checkDeferred(team, term, j.Grid, gradient, g.Terms[i])
		}
	})
}

func TestALargeMeanCancelsNothingInAUnit(t *testing.T) {
	check(t, func(t *trial, set simd.Set) {
		u := &Unit{Block: NewBlock(Grid{20, 20, 8}), Kernel: slices.Repeat([]float32{1}, 8)}
		u.Filters, u.Depthwise, u.In = 8, true, Deferred{X: t.coarse(u.Input.Size()), Activation: Linear}
		y, mean, want, got := t.output(len(u.In.X)), t.output(8), t.output(8), t.output(8)
		t.team(set).Convolve(u, y, mean, want)
		u.Bias = slices.Repeat([]float32{1e4}, 8)
		t.team(set).Convolve(u, y, mean, got)
		t.near("variance", got, want, 0)
	})
}
