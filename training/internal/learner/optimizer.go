package learner

import (
	"errors"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// Optimizer is one of Keras' update rules.
type Optimizer interface {
	Shared() *Tuning
	weightDecay(*tf.Variable) float64
	// apply adds the op that changes one variable.
	apply(u update) tf.Value
}

// update is what an optimizer needs to change one variable.
type update struct {
	*tf.Graph
	network  *network.Network
	variable *tf.Variable
	gradient tf.Value
	rate     tf.Value
	count    tf.Value // the number of this step, from 1, as a float
	// slot adds a variable of the same shape that starts at zero, and returns its handle.
	slot func(name string) tf.Value
	// scratch is slot for a variable whose values need not be kept in a checkpoint.
	scratch func(name string) tf.Value
}

// Tuning holds the arguments that all optimizers take.
type Tuning struct {
	LearningRate   learningRate `yaml:"learning_rate" alias:"lr"`
	WeightDecay    float64      `yaml:"weight_decay,omitempty" min:"0"`
	ClipNorm       float64      `yaml:"clipnorm,omitempty" min:"0"`
	ClipValue      float64      `yaml:"clipvalue,omitempty" min:"0"`
	GlobalClipNorm float64      `yaml:"global_clipnorm,omitempty" min:"0"`
	Decay          float64      `yaml:"decay,omitempty" min:"0"` // Keras 2's: the rate is divided by 1 + decay * step
	UseEMA         bool         `yaml:"use_ema,omitempty"`
	EMAMomentum    float64      `yaml:"ema_momentum" min:"0" max:"1"`
}

func tuningAt(rate float64) Tuning {
	return Tuning{LearningRate: learningRate{constant: rate}, EMAMomentum: 0.99}
}

func (t *Tuning) Shared() *Tuning { return t }

// Rate returns the learning rate at a step, counted from 0, of a stage with so many steps, before Decay.
func (t *Tuning) Rate(step, steps int) float64 { return t.LearningRate.at(step, steps) }

// Schedule names the schedule that the learning rate follows, or is empty.
func (t *Tuning) Schedule() string { return t.LearningRate.class }

// SetRate replaces the learning rate or its schedule.
func (t *Tuning) SetRate(rate float64) { t.LearningRate = learningRate{constant: rate} }

func (t *Tuning) weightDecay(*tf.Variable) float64 { return t.WeightDecay }

// Check refuses more than one kind of clipping, as Keras does.
func (t *Tuning) Check() error {
	if t.ClipNorm*t.ClipValue+t.ClipNorm*t.GlobalClipNorm+t.ClipValue*t.GlobalClipNorm > 0 {
		return errors.New("takes only one of clipnorm, clipvalue and global_clipnorm")
	}
	return nil
}

func (t *Tuning) clip(g *tf.Graph, gradients []tf.Value) {
	shrinkage := func(limit float64, together ...tf.Value) tf.Value {
		var halves tf.Values
		for _, gradient := range together {
			halves = append(halves, g.Op("L2Loss", nil, gradient))
		}
		norm := g.Op("Sqrt", nil, g.Scale(g.Op("AddN", nil, halves), 2))
		return g.Div(g.Scalar(limit), g.Op("Maximum", nil, norm, g.Scalar(limit)))
	}
	var global tf.Value
	if t.GlobalClipNorm > 0 {
		global = shrinkage(t.GlobalClipNorm, gradients...)
	}
	for i, gradient := range gradients {
		switch {
		case t.ClipNorm > 0:
			gradients[i] = g.Mul(gradient, shrinkage(t.ClipNorm, gradient))
		case t.GlobalClipNorm > 0:
			gradients[i] = g.Mul(gradient, global)
		case t.ClipValue > 0:
			gradients[i] = g.Clip(gradient, -t.ClipValue, t.ClipValue)
		}
	}
}

// Optimizers holds the optimizers by their Keras names.
var Optimizers = schema.Registry[Optimizer]{Kind: "optimizer", Types: map[string]func() Optimizer{
	"SGD":     func() Optimizer { return &sgd{Tuning: tuningAt(0.01)} },
	"Adam":    func() Optimizer { return newAdam(0) },
	"AdamW":   func() Optimizer { return newAdam(0.004) },
	"RMSprop": func() Optimizer { return &rmsprop{Tuning: tuningAt(0.001), Rho: 0.9, Epsilon: 1e-7} },
}}

type sgd struct {
	Tuning   `yaml:",inline"`
	Momentum float64 `yaml:"momentum" min:"0" max:"1"`
	Nesterov bool    `yaml:"nesterov"`
}

func (o *sgd) apply(u update) tf.Value {
	if o.Momentum == 0 {
		return u.Op("ResourceApplyGradientDescent", nil, u.variable.Handle, u.rate, u.gradient)
	}
	return u.Op("ResourceApplyKerasMomentum", tf.Attrs{"use_nesterov": o.Nesterov},
		u.variable.Handle, u.slot("momentum"), u.rate, u.gradient, u.Scalar(o.Momentum))
}

type adam struct {
	Tuning  `yaml:",inline"`
	Beta1   float64 `yaml:"beta_1" min:"0" below:"1"`
	Beta2   float64 `yaml:"beta_2" min:"0" below:"1"`
	Epsilon float64 `yaml:"epsilon" above:"0"`
	AMSGrad bool    `yaml:"amsgrad"`
}

func newAdam(weightDecay float64) *adam {
	o := &adam{Tuning: tuningAt(0.001), Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-7}
	o.WeightDecay = weightDecay
	return o
}

func (o *adam) apply(u update) tf.Value {
	if u.network.Fast() && !o.AMSGrad {
		return u.network.Update(u.Graph, network.Adaptive{Variable: u.variable.Handle, Mean: u.slot("momentum"), Square: u.slot("velocity"),
			Gradient: u.gradient, Rate: u.rate, Count: u.count, MeanDecay: o.Beta1, SquareDecay: o.Beta2, Epsilon: o.Epsilon})
	}
	opType, inputs := "ResourceApplyAdam", []tf.Input{u.variable.Handle, u.slot("momentum"), u.slot("velocity")}
	if o.AMSGrad {
		opType, inputs = "ResourceApplyAdamWithAmsgrad", append(inputs, u.slot("largest_velocity"))
	}
	beta1, beta2 := u.Scalar(o.Beta1), u.Scalar(o.Beta2)
	return u.Op(opType, nil, append(inputs, u.Op("Pow", nil, beta1, u.count), u.Op("Pow", nil, beta2, u.count),
		u.rate, beta1, beta2, u.Scalar(o.Epsilon), u.gradient)...)
}

type rmsprop struct {
	Tuning   `yaml:",inline"`
	Rho      float64 `yaml:"rho" min:"0" below:"1"`
	Momentum float64 `yaml:"momentum" min:"0" max:"1"`
	Epsilon  float64 `yaml:"epsilon" above:"0"`
	Centered bool    `yaml:"centered"`
}

func (o *rmsprop) apply(u update) tf.Value {
	if u.network.Fast() && !o.Centered && o.Momentum == 0 {
		return u.network.Update(u.Graph, network.Adaptive{Variable: u.variable.Handle, Square: u.slot("velocity"),
			Gradient: u.gradient, Rate: u.rate, SquareDecay: o.Rho, Epsilon: o.Epsilon})
	}
	opType, inputs := "ResourceApplyRMSProp", []tf.Input{u.variable.Handle}
	if o.Centered {
		opType, inputs = "ResourceApplyCenteredRMSProp", append(inputs, u.slot("average_gradient"))
	}
	momentum := u.slot
	if o.Momentum == 0 {
		momentum = u.scratch
	}
	return u.Op(opType, nil, append(inputs, u.slot("velocity"), momentum("momentum"),
		u.rate, u.Scalar(o.Rho), u.Scalar(o.Momentum), u.Scalar(o.Epsilon), u.gradient)...)
}
