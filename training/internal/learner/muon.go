package learner

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// muon steps each matrix along its momentum, made nearly orthogonal, and every other weight as AdamW does.
type muon struct {
	Tuning          `yaml:",inline"`
	Momentum        float64  `yaml:"momentum" min:"0" max:"1"`
	Nesterov        bool     `yaml:"nesterov"`
	Iterations      int      `yaml:"ns_steps" min:"1" max:"100"`
	RMSRate         float64  `yaml:"rms_rate" above:"0"`
	ExcludeLayers   []string `yaml:"exclude_layers,omitempty,flow"` // regular expressions for layer/weight; these get AdamW
	Convolutions    bool     `yaml:"convolutions,omitempty"`        // not in Keras: a kernel is a matrix with a column for each filter
	AdamBeta1       float64  `yaml:"adam_beta_1" min:"0" below:"1"`
	AdamBeta2       float64  `yaml:"adam_beta_2" min:"0" below:"1"`
	AdamRateRatio   float64  `yaml:"adam_lr_ratio" min:"0"`
	AdamWeightDecay float64  `yaml:"adam_weight_decay" min:"0"`
	Epsilon         float64  `yaml:"epsilon" above:"0"`
}

func init() {
	Optimizers.Types["Muon"] = func() Optimizer {
		o := &muon{Tuning: tuningAt(0.001), Momentum: 0.95, Nesterov: true, Iterations: 5, RMSRate: 0.2,
			AdamBeta1: 0.9, AdamBeta2: 0.999, AdamRateRatio: 1, AdamWeightDecay: 0.004, Epsilon: 1e-7}
		o.WeightDecay = 0.004
		return o
	}
}

// Check refuses a pattern that does not compile.
func (o *muon) Check() error {
	for _, pattern := range o.ExcludeLayers {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("exclude_layers takes regular expressions, got %q: %w", pattern, err)
		}
	}
	return o.Tuning.Check()
}

func (o *muon) orthogonalizes(variable *tf.Variable) bool {
	rank := len(variable.Shape)
	return (rank == 2 || rank == 4 && o.Convolutions) && !slices.ContainsFunc(o.ExcludeLayers, func(pattern string) bool {
		return regexp.MustCompile(pattern).MatchString(variable.Handle.OpName())
	})
}

func (o *muon) weightDecay(variable *tf.Variable) float64 {
	if o.orthogonalizes(variable) {
		return o.WeightDecay
	}
	return o.AdamWeightDecay
}

func (o *muon) apply(u update) tf.Value {
	if !o.orthogonalizes(u.variable) {
		u.rate = u.Scale(u.rate, o.AdamRateRatio)
		return (&adam{Beta1: o.AdamBeta1, Beta2: o.AdamBeta2, Epsilon: o.Epsilon}).apply(u)
	}
	slot := u.slot("momentum")
	momentum := u.Add(u.Scale(u.Op("ReadVariableOp", tf.Attrs{"dtype": tf.Float}, slot), o.Momentum), u.gradient)
	direction := momentum
	if o.Nesterov {
		direction = u.Add(u.gradient, u.Scale(momentum, o.Momentum))
	}
	shape := u.variable.Shape
	rows, columns := 1, shape[len(shape)-1]
	for _, size := range shape[:len(shape)-1] {
		rows *= size
	}
	direction = u.Reshape(o.orthogonal(u.Graph, u.Reshape(direction, rows, columns), rows > columns), shape...)
	rate := u.Scale(u.rate, o.RMSRate*math.Sqrt(float64(max(rows, columns))))
	return u.Group(u.Op("AssignVariableOp", nil, slot, momentum), u.Op("ResourceApplyGradientDescent", nil, u.variable.Handle, rate, direction))
}

// orthogonal moves a matrix's singular values towards 1, by a quintic Newton-Schulz iteration on its shorter side.
func (o *muon) orthogonal(g *tf.Graph, x tf.Value, tall bool) tf.Value {
	const linear, cubic, quintic = 3.4445, -4.7750, 2.0315
	x = g.Div(x, g.Add(g.Op("Sqrt", nil, g.Scale(g.Op("L2Loss", nil, x), 2)), g.Scalar(1e-7)))
	for range o.Iterations {
		gram := g.Op("MatMul", tf.Attrs{"transpose_a": tall, "transpose_b": !tall}, x, x)
		left, right := g.Add(g.Scale(gram, cubic), g.Scale(g.Op("MatMul", nil, gram, gram), quintic)), x
		if tall {
			left, right = right, left
		}
		x = g.Add(g.Scale(x, linear), g.Op("MatMul", nil, left, right))
	}
	return x
}
