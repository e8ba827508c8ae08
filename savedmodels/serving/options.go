package serving

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"time"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

// Model says what is served under a name.
type Model struct {
	Name string
	// Path is a base folder, whose versions are the folders in it that are named by an integer, or
	// else one model, which is version 1.
	Path string
	// Latest is how many of the largest versions that load are served; 0 means one.
	Latest int
	// Versions, if not empty, are served in place of the latest.
	Versions []int64
	// Labels gives versions names. A label that is moved stays with its old version until the new one runs.
	Labels map[string]int64
}

// Options say how a [Server] works. The zero value is safe and has the [DefaultLimits].
type Options struct {
	// Options apply to every model. Set gives a recipe to one that stores none.
	savedmodels.Options
	Limits

	// Poll is how often the models' files are looked at; 0 means each second, and less than 0 never.
	Poll time.Duration
	// WaitForModels lets the server start while a model has no version that loads.
	WaitForModels bool
	// BatchSignatures also batches requests to a SavedModel whose layers are unknown. That is right
	// only if each row of its outputs depends on that row of its inputs alone.
	BatchSignatures bool

	// Token, if not empty, must come with each request as "Authorization: Bearer TOKEN". The page and
	// the health checks need none.
	Token string
	// AllowHosts are the names, beside localhost and this machine's own, under which a browser or a
	// local proxy may reach a server that has neither a token nor TLS. "*" allows all.
	AllowHosts []string
	// AllowOrigins are the other sites, such as "https://example.com", whose pages may call the
	// server. "*" allows all.
	AllowOrigins []string

	// MetricsPath is a further path for the metrics.
	MetricsPath string
	// Log is told of versions that load, fail and leave. nil discards that.
	Log *slog.Logger
	// Reword, if not nil, changes the text of each error that a client is sent. Errors name the fields
	// of these options, and a program can name its own settings in their place.
	Reword func(message string) string

	device tf.Device // what Device means here
}

// Limits bound what requests can take. A zero field has its default.
type Limits struct {
	// MaxBody is the most bytes of a request, after gzip, and of the tensors that it stands for.
	MaxBody int
	// MaxPixels is the most pixels of a posted photo.
	MaxPixels int
	// MaxInstances is the most rows, examples or photos of a request.
	MaxInstances int
	// MaxBatch is the most rows that run together.
	MaxBatch int
	// MaxQueue is the most requests in progress. Further ones are refused at once.
	MaxQueue int
	// Timeout is the longest that a request may take, its upload included.
	Timeout time.Duration
}

// DefaultLimits returns the limits of a server that states none.
func DefaultLimits() Limits {
	return Limits{MaxBody: 256 << 20, MaxPixels: preprocessing.MaxPixels, MaxInstances: 10_000, MaxBatch: 32, MaxQueue: 256, Timeout: 30 * time.Second}
}

// maxMemory is the most bytes that the requests in progress may hold together.
func (l Limits) maxMemory() int64 { return 8 * max(int64(l.MaxBody), 16<<20) }

func (o Options) withDefaults() (Options, error) {
	l, d := o.Limits, DefaultLimits()
	for _, field := range []struct {
		name        string
		value, most int
	}{
		{"Limits.MaxBody", l.MaxBody, math.MaxInt32}, {"Limits.MaxPixels", l.MaxPixels, d.MaxPixels},
		{"Limits.MaxInstances", l.MaxInstances, math.MaxInt}, {"Limits.MaxBatch", l.MaxBatch, math.MaxInt},
		{"Limits.MaxQueue", l.MaxQueue, math.MaxInt}, {"Limits.Timeout", int(l.Timeout), math.MaxInt}, {"Options.Threads", o.Threads, math.MaxInt},
	} {
		if field.value < 0 {
			return o, fmt.Errorf("%s must not be negative, got %d", field.name, field.value)
		} else if field.value > field.most {
			return o, fmt.Errorf("%s must be at most %d, got %d", field.name, field.most, field.value)
		}
	}
	if o.Reword == nil {
		o.Reword = func(message string) string { return message }
	}
	o.Limits = Limits{cmp.Or(l.MaxBody, d.MaxBody), cmp.Or(l.MaxPixels, d.MaxPixels), cmp.Or(l.MaxInstances, d.MaxInstances),
		cmp.Or(l.MaxBatch, d.MaxBatch), cmp.Or(l.MaxQueue, d.MaxQueue), cmp.Or(l.Timeout, d.Timeout)}
	o.Threads, o.Poll = cmp.Or(o.Threads, runtime.GOMAXPROCS(0)), cmp.Or(o.Poll, time.Second)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	var err error
	o.device, err = tf.ChooseDevice(o.Device, 0)
	return o, err
}
