package layers

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"gonum.org/v1/gonum/floats"
)

// Initializer is a rule for a weight's first values, by Keras' name and arguments:
// Initializer{Name: "HeNormal"}.
type Initializer struct {
	Name string
	Args config.Args
	rule initialRule // once it is decoded
	fans Shape       // the numbers of inputs and outputs, where the weight's shape does not tell them
}

var zeros, ones, glorotUniform = initializerNamed("Zeros"), initializerNamed("Ones"), initializerNamed("GlorotUniform")

// initialRule returns a function that gives a weight's values one after another.
type initialRule interface {
	source(shape Shape, random *rand.Rand) func() float64
}

var initializers = schema.Registry[initialRule]{
	Kind: "initializer",
	Types: map[string]func() initialRule{
		"Zeros":           func() initialRule { return &fixed{} },
		"Ones":            func() initialRule { return &fixed{value: 1} },
		"Constant":        func() initialRule { return &constant{} },
		"RandomNormal":    func() initialRule { return &normal{StdDev: 0.05} },
		"TruncatedNormal": func() initialRule { return &normal{StdDev: 0.05, truncated: true} },
		"RandomUniform":   func() initialRule { return &uniform{Min: -0.05, Max: 0.05} },
		"VarianceScaling": func() initialRule {
			return &varianceScaling{Scale: 1, Mode: "fan_in", Distribution: "truncated_normal"}
		},
		"GlorotNormal":  scaledPreset(1, "fan_avg", "truncated_normal"),
		"GlorotUniform": scaledPreset(1, "fan_avg", "uniform"),
		"HeNormal":      scaledPreset(2, "fan_in", "truncated_normal"),
		"HeUniform":     scaledPreset(2, "fan_in", "uniform"),
		"LecunNormal":   scaledPreset(1, "fan_in", "truncated_normal"),
		"LecunUniform":  scaledPreset(1, "fan_in", "uniform"),
		"Orthogonal":    func() initialRule { return &orthogonal{Gain: 1} },
		"Dirac":         func() initialRule { return &dirac{} },
		"Whitening":     func() initialRule { return &whitening{Epsilon: 5e-4} },
	},
	Aliases: map[string]string{"zero": "Zeros", "one": "Ones", "normal": "RandomNormal", "uniform": "RandomUniform",
		"OrthogonalInitializer": "Orthogonal"},
}

func initializerNamed(class string) Initializer {
	return Initializer{Name: class, rule: initializers.Types[class]()}
}

// DecodeConfig implements [schema.Decoder].
func (i *Initializer) DecodeConfig(decode func(any) error) (err error) {
	i.rule, i.Name, err = decodeNamed(initializers, decode)
	return err
}

// MarshalYAML writes Keras' serialized form.
func (i Initializer) MarshalYAML() (any, error) {
	if i.rule == nil {
		return config.Named(i.Name, i.Args), nil
	}
	return serialized{i.Name, i.rule}, nil
}

// serialized is the form in which Keras stores an object.
type serialized struct {
	Class  string `yaml:"class_name"`
	Config any    `yaml:"config"`
}

func decodeNamed[T any](registry schema.Registry[T], decode func(any) error) (value T, class string, err error) {
	var spec config.Spec
	if err := decode(&spec); err != nil {
		return value, "", err
	}
	return registry.Build(spec)
}

func (i Initializer) check(shape Shape) error {
	if rule, ok := i.rule.(interface{ check(Shape) error }); ok {
		return rule.check(shape)
	}
	return nil
}

// withFans returns the initializer for a kernel that connects so many inputs and outputs, whatever its axes.
func (i Initializer) withFans(inputs, outputs int) Initializer {
	switch i.rule.(type) {
	case *varianceScaling, *preset:
		i.fans = Shape{inputs, outputs}
	}
	return i
}

// draw returns values for a weight. An initializer with its own seed ignores random.
func (i Initializer) draw(shape Shape, random *rand.Rand) []float32 {
	if rule, ok := i.rule.(interface{ ownSeed() *int64 }); ok && rule.ownSeed() != nil {
		random = rand.New(rand.NewPCG(uint64(*rule.ownSeed()), 0))
	}
	if i.fans != nil {
		shape = i.fans
	}
	next := i.rule.source(shape, random)
	values := make([]float32, shape.Size())
	for at := range values {
		values[at] = float32(next())
	}
	return values
}

// seeded is the seed argument of the random initializers.
type seeded struct {
	Seed *int64 `yaml:"seed"`
}

func (s seeded) ownSeed() *int64 { return s.Seed }

type fixed struct{ value float64 }

func (f *fixed) source(Shape, *rand.Rand) func() float64 { return func() float64 { return f.value } }

type constant struct {
	Value float64 `yaml:"value"`
}

func (c *constant) source(Shape, *rand.Rand) func() float64 { return func() float64 { return c.Value } }

type normal struct {
	Mean      float64 `yaml:"mean"`
	StdDev    float64 `yaml:"stddev" min:"0"`
	seeded    `yaml:",inline"`
	truncated bool // at two standard deviations
}

func (n *normal) source(_ Shape, random *rand.Rand) func() float64 {
	return func() float64 {
		draw := random.NormFloat64()
		for n.truncated && math.Abs(draw) > 2 {
			draw = random.NormFloat64()
		}
		return n.Mean + n.StdDev*draw
	}
}

type uniform struct {
	Min    float64 `yaml:"minval"`
	Max    float64 `yaml:"maxval"`
	seeded `yaml:",inline"`
}

func (u *uniform) source(_ Shape, random *rand.Rand) func() float64 {
	return func() float64 { return u.Min + (u.Max-u.Min)*random.Float64() }
}

type varianceScaling struct {
	Scale        float64 `yaml:"scale" above:"0"`
	Mode         string  `yaml:"mode" choices:"fan_in fan_out fan_avg"`
	Distribution string  `yaml:"distribution" choices:"truncated_normal untruncated_normal normal uniform"`
	seeded       `yaml:",inline"`
}

// truncatedDeviation is the standard deviation of a unit normal cut at plus and minus 2.
const truncatedDeviation = 0.87962566103423978

func (v *varianceScaling) source(shape Shape, random *rand.Rand) func() float64 {
	fanIn, fanOut := float64(shape.Size()), float64(shape.Size())
	if rank := len(shape); rank > 1 {
		fanIn, fanOut = fanIn/float64(shape[rank-1]), fanOut/float64(shape[rank-2])
	}
	fan := map[string]float64{"fan_in": fanIn, "fan_out": fanOut, "fan_avg": (fanIn + fanOut) / 2}[v.Mode]
	deviation := math.Sqrt(v.Scale / fan)
	switch v.Distribution {
	case "uniform":
		limit := deviation * math.Sqrt(3)
		return (&uniform{Min: -limit, Max: limit}).source(shape, random)
	case "untruncated_normal":
		return (&normal{StdDev: deviation}).source(shape, random)
	default:
		return (&normal{StdDev: deviation / truncatedDeviation, truncated: true}).source(shape, random)
	}
}

// preset is a VarianceScaling under its author's name, which takes only a seed.
type preset struct {
	seeded  `yaml:",inline"`
	scaling varianceScaling
}

func scaledPreset(scale float64, mode, distribution string) func() initialRule {
	return func() initialRule {
		return &preset{scaling: varianceScaling{Scale: scale, Mode: mode, Distribution: distribution}}
	}
}

func (p *preset) source(shape Shape, random *rand.Rand) func() float64 {
	return p.scaling.source(shape, random)
}

type orthogonal struct {
	Gain   float64 `yaml:"gain"`
	seeded `yaml:",inline"`
}

func (*orthogonal) check(shape Shape) error {
	if len(shape) < 2 {
		return fmt.Errorf("the Orthogonal initializer needs two or more dimensions, got shape %v", []int(shape))
	}
	return nil
}

// source orthonormalizes the rows or the columns, whichever are fewer, by Gram-Schmidt.
func (o *orthogonal) source(shape Shape, random *rand.Rand) func() float64 {
	columns := shape[len(shape)-1]
	rows := shape.Size() / columns
	vectors := make([][]float64, min(rows, columns))
	for i := range vectors {
		vector := make([]float64, max(rows, columns))
		for j := range vector {
			vector[j] = random.NormFloat64()
		}
		for _, earlier := range vectors[:i] {
			floats.AddScaled(vector, -floats.Dot(vector, earlier), earlier)
		}
		floats.Scale(1/floats.Norm(vector, 2), vector)
		vectors[i] = vector
	}
	at := -1
	return func() float64 {
		if at++; rows < columns {
			return o.Gain * vectors[at/columns][at%columns]
		}
		return o.Gain * vectors[at%columns][at/columns]
	}
}
