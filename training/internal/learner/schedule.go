package learner

import (
	"fmt"
	"math"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// learningRate is a number, or a schedule that gives one for each step.
type learningRate struct {
	constant float64
	class    string
	schedule schedule
}

// schedule returns the rate at a step, counted from 0, of a stage with so many steps in all.
type schedule interface {
	at(step, steps float64) float64
}

// Schedules holds the learning rate schedules by their Keras names.
var Schedules = schema.Registry[schedule]{Kind: "schedule", Types: map[string]func() schedule{
	"ExponentialDecay":       func() schedule { return &exponentialDecay{} },
	"PiecewiseConstantDecay": func() schedule { return &piecewiseDecay{} },
	"CosineDecay":            func() schedule { return &cosineDecay{} },
	"OneCycle":               func() schedule { return &oneCycle{Rise: 0.3, StartDivisor: 25, FinalDivisor: 1e4} },
}}

func (r *learningRate) DecodeConfig(decode func(any) error) (err error) {
	*r = learningRate{}
	var text string
	if decode(&text) == nil {
		if err = decode(&r.constant); err == nil && r.constant < 0 {
			err = fmt.Errorf("must be at least 0, got %s", text)
		}
		return err
	}
	var spec config.Spec
	if err = decode(&spec); err == nil {
		r.schedule, r.class, err = Schedules.Build(spec)
	}
	return err
}

func (r learningRate) MarshalYAML() (any, error) {
	if r.schedule == nil {
		return r.constant, nil
	}
	return schema.SpecOf(r.class, r.schedule)
}

func (r learningRate) at(step, steps int) float64 {
	if r.schedule == nil {
		return r.constant
	}
	return r.schedule.at(float64(step), float64(steps))
}

type exponentialDecay struct {
	Initial   float64 `yaml:"initial_learning_rate" required:"true" min:"0"`
	Steps     float64 `yaml:"decay_steps" required:"true" above:"0"`
	Rate      float64 `yaml:"decay_rate" required:"true" min:"0"`
	Staircase bool    `yaml:"staircase"`
}

func (s *exponentialDecay) at(step, _ float64) float64 {
	periods := step / s.Steps
	if s.Staircase {
		periods = math.Floor(periods)
	}
	return s.Initial * math.Pow(s.Rate, periods)
}

type piecewiseDecay struct {
	Boundaries []float64 `yaml:"boundaries" required:"true" min:"0"`
	Values     []float64 `yaml:"values" required:"true" min:"0"`
}

func (s *piecewiseDecay) Check() error {
	if len(s.Values) != len(s.Boundaries)+1 || !slices.IsSorted(s.Boundaries) {
		return fmt.Errorf("takes rising boundaries and one more value than boundaries, got %v and %v", s.Boundaries, s.Values)
	}
	return nil
}

func (s *piecewiseDecay) at(step, _ float64) float64 {
	piece, _ := slices.BinarySearch(s.Boundaries, step)
	return s.Values[piece]
}

type cosineDecay struct {
	Initial      float64  `yaml:"initial_learning_rate" required:"true" min:"0"`
	Steps        float64  `yaml:"decay_steps,omitempty" above:"0"` // 0: the rest of the stage
	Alpha        float64  `yaml:"alpha" min:"0"`
	WarmupTarget *float64 `yaml:"warmup_target,omitempty" min:"0"`
	WarmupSteps  float64  `yaml:"warmup_steps" min:"0"`
}

func (s *cosineDecay) at(step, steps float64) float64 {
	peak := s.Initial
	if s.WarmupTarget != nil {
		if peak = *s.WarmupTarget; step < s.WarmupSteps {
			return s.Initial + (peak-s.Initial)*step/s.WarmupSteps
		}
		step, steps = step-s.WarmupSteps, steps-s.WarmupSteps
	}
	if s.Steps > 0 {
		steps = s.Steps
	}
	return alongCosine(peak, peak*s.Alpha, step/max(steps, 1))
}

// oneCycle rises to its peak and falls to nearly nothing within the stage, along two cosines.
type oneCycle struct {
	Peak         float64 `yaml:"max_learning_rate" alias:"max_lr" required:"true" min:"0"`
	Rise         float64 `yaml:"pct_start" above:"0" below:"1"`
	StartDivisor float64 `yaml:"div_factor" min:"1"`
	FinalDivisor float64 `yaml:"final_div_factor" min:"1"`
}

func (s *oneCycle) at(step, steps float64) float64 {
	start, progress := s.Peak/s.StartDivisor, step/max(steps, 1)
	if progress < s.Rise {
		return alongCosine(start, s.Peak, progress/s.Rise)
	}
	return alongCosine(s.Peak, start/s.FinalDivisor, (progress-s.Rise)/(1-s.Rise))
}

func alongCosine(from, to, progress float64) float64 {
	return to + (from-to)*(1+math.Cos(math.Pi*min(progress, 1)))/2
}
