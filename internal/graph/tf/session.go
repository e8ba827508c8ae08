package tf

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync"

	graft "github.com/wamuir/graft/tensorflow"
	corepb "github.com/wamuir/graft/tensorflow/core/protobuf/for_core_protos_go_proto"
	"google.golang.org/protobuf/proto"

	"github.com/staghorn-ml/staghorn/internal/denormals"
)

// Session runs a graph. It is safe for concurrent use.
type Session struct {
	raw    *graft.Session
	graph  *Graph
	device Device
	closed sync.Once
}

// SessionOptions say where and how a session computes.
type SessionOptions struct {
	// Device runs every op that it has a kernel for, and the CPU the others.
	Device Device
	// Threads limits the threads that compute. 0 means one for each processor that Go may use.
	Threads int
	// Inline runs each op on the calling thread, without optimizing the graph: for small graphs that
	// many goroutines call, such as an image decoder.
	Inline bool
	// Sequential runs one op after the other on the calling thread, without optimizing the graph, and
	// lets idle threads sleep at once: for graphs whose heavy ops are Go ops with their own threads.
	Sequential bool
	// Optimize keeps TensorFlow's graph optimizer in a Sequential session.
	Optimize bool
}

// maxThreads bounds [SessionOptions.Threads].
const maxThreads = 1024

func (o SessionOptions) graft() (*graft.SessionOptions, error) {
	if o.Threads < 0 || o.Threads > maxThreads {
		return nil, fmt.Errorf("the thread limit must be 0 (all processors) to %d, got %d", maxThreads, o.Threads)
	}
	if o.Threads == 0 {
		o.Threads = runtime.GOMAXPROCS(0)
	}
	settings := &corepb.ConfigProto{
		IntraOpParallelismThreads: int32(o.Threads),
		InterOpParallelismThreads: int32(min(o.Threads, 2)),
		UsePerSessionThreads:      true,
		DeviceCount:               map[string]int32{"GPU": 0}, // or TensorFlow would take all GPUs, with all their memory
	}
	if gpu := o.Device.gpu; gpu != nil {
		settings.DeviceCount["GPU"], settings.AllowSoftPlacement = 1, true
		settings.GpuOptions = &corepb.GPUOptions{AllowGrowth: true, VisibleDeviceList: strconv.Itoa(gpu.Number)}
	}
	if o.Inline || o.Sequential {
		settings.InterOpParallelismThreads, settings.UsePerSessionThreads = -1, false
		settings.GraphOptions = &corepb.GraphOptions{RewriteOptions: &corepb.RewriterConfig{DisableMetaOptimizer: !o.Optimize}}
		settings.Experimental = &corepb.ConfigProto_Experimental{DisableThreadSpinning: true}
	}
	if o.Inline {
		settings.IntraOpParallelismThreads = 1
	}
	serialized, err := proto.Marshal(settings)
	return &graft.SessionOptions{Config: serialized}, err
}

// NewSession starts a session on a graph. The caller closes it.
func NewSession(g *Graph, options SessionOptions) (*Session, error) {
	if g.err != nil {
		return nil, g.err
	}
	settings, err := options.graft()
	if err != nil {
		return nil, err
	}
	var raw *graft.Session
	withOwnThreads(func() { raw, err = graft.NewSession(g.raw, settings) })
	if err != nil {
		return nil, err
	}
	g.outputs.count(1)
	return &Session{raw: raw, graph: g, device: options.Device}, nil
}

// Feed gives a value to an input for one run. The tensor stays the caller's.
type Feed struct {
	Input  Value
	Tensor *Tensor
}

// Run computes fetches and runs targets. The caller owns and frees the results, and may overwrite or
// free the feeds at once. A feed must have its input's type and shape, and must not be empty:
// TensorFlow checks neither, and some kernels abort the process on them.
func (s *Session) Run(feeds []Feed, fetches []Value, targets ...Value) ([]*Tensor, error) {
	if len(fetches)+len(targets) == 0 {
		return nil, nil
	}
	if err := s.graph.err; err != nil {
		return nil, err
	}
	if slices.Contains(fetches, Value{}) || slices.Contains(targets, Value{}) {
		return nil, errors.New("a fetch or target is not an op of the graph")
	}
	fed := make(map[graft.Output]*graft.Tensor, len(feeds))
	for _, feed := range feeds {
		if err := feed.check(); err != nil {
			return nil, err
		}
		fed[feed.Input.output] = feed.Tensor.raw()
	}
	ops := make([]*graft.Operation, len(targets))
	for i, target := range targets {
		ops[i] = target.output.Op
	}
	var fetched []*graft.Tensor
	var err error
	denormals.Flush(func() { fetched, err = s.raw.Run(fed, Values(fetches).outputs(), ops) })
	runtime.KeepAlive(s)
	if err != nil {
		return nil, s.explain(err)
	}
	results := make([]*Tensor, len(fetched))
	for i := range fetched {
		results[i] = adopt(fetched[i])
	}
	for i, result := range results {
		if slices.ContainsFunc(feeds, func(feed Feed) bool { return result.overlaps(feed.Tensor) }) {
			results[i], err = result.clone()
			result.Free()
			if err != nil {
				Free(results...)
				return nil, err
			}
		}
	}
	return results, nil
}

// ErrOutOfMemory is wrapped by the error of a run that the device had no room for.
var ErrOutOfMemory = errors.New("out of memory")

// outOfMemory matches what TensorFlow says of an op's result, of a copy to a GPU, and of cuDNN's and oneDNN's working space.
var outOfMemory = regexp.MustCompile(`(?i)(OOM when allocating|failed to allocate|Dst tensor is not initialized|out of memory|Status: 1, message: could not create a primitive)( tensor with shape\S*)?`)

func (s *Session) explain(err error) error {
	if cause := outOfMemory.FindString(err.Error()); cause != "" {
		return fmt.Errorf("%w on the device %v (%s)", ErrOutOfMemory, s.device, cause)
	}
	return err
}

func (f Feed) check() error {
	if !f.Input.Valid() || f.Tensor.DataType() == 0 {
		return fmt.Errorf("the feed of %s needs an input and a tensor that is not freed", f.Input.Name())
	}
	if want := f.Input.output.DataType(); f.Tensor.DataType() != want {
		return fmt.Errorf("%s takes elements of TensorFlow type %d, got type %d", f.Input.Name(), want, f.Tensor.DataType())
	}
	if f.Tensor.isEmpty() {
		return fmt.Errorf("%s takes at least one value, got shape %v", f.Input.Name(), f.Tensor.shape)
	}
	want, err := f.Input.output.Shape().ToSlice()
	fits := func(want, got int64) bool { return want < 0 || want == got }
	if rankKnown := err == nil; rankKnown && !slices.EqualFunc(want, f.Tensor.shape, fits) {
		return fmt.Errorf("%s takes shape %v, got %v", f.Input.Name(), want, f.Tensor.shape)
	}
	return nil
}

// Close waits for the runs in progress and frees the session. Later runs return an error.
func (s *Session) Close() error {
	defer s.closed.Do(func() { s.graph.outputs.count(-1) })
	return s.raw.Close()
}
