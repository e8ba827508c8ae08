package network

import (
	"os"
	"runtime"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/fastpath"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// FastPath names the vector instructions of the fast path on the CPU, or returns "" where all ops are stock ops.
func FastPath() string {
	if set, on := (Options{}).vectorSet(); on {
		return set.String()
	}
	return ""
}

// Backend names what computes under the options. Each rounds in its own way.
func (o Options) Backend() string {
	if set, on := o.vectorSet(); on {
		return set.String()
	}
	if o.Device.IsGPU() {
		return "gpu"
	}
	return "stock"
}

// vectorSet returns the routines of the fast path, and whether it is on.
func (o Options) vectorSet() (simd.Set, bool) {
	sets, setting := simd.Supported(), os.Getenv("STAGHORN_FAST_PATH")
	if o.StockOps || setting == "0" || len(sets) == 0 || o.Device.IsGPU() {
		return simd.Set{}, false
	}
	if named := slices.IndexFunc(sets, func(set simd.Set) bool { return set.String() == setting }); named >= 0 {
		return sets[named], true
	}
	return sets[len(sets)-1], true
}

// newTeam returns the threads that run a network's Go kernels, or nil if the fast path is off.
func (o Options) newTeam() *kernels.Team {
	set, on := o.vectorSet()
	if !on {
		return nil
	}
	team, threads := kernels.NewTeam(set), runtime.GOMAXPROCS(0)
	if o.Threads > 0 {
		threads = min(threads, o.Threads)
	}
	team.SetThreads(threads)
	return team
}

// Fast reports whether the network runs on the fast path.
func (n *Network) Fast() bool { return n.team != nil }

// Adaptive is a step of Adam or RMSprop on one variable.
type Adaptive = fastpath.Adaptive

// Update adds an op that takes the step in one pass; the network must be [Network.Fast], and g must be
// after all uses of the variable's old value.
func (n *Network) Update(g *tf.Graph, step Adaptive) tf.Value {
	return fastpath.Update(g, n.team, step)
}
