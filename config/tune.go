package config

import (
	"fmt"

	"github.com/staghorn-ml/staghorn/internal/schema"
)

// Tune describes a search over other keys of the config. Training alone ignores it.
type Tune struct {
	// Search holds what to try for each dotted key.
	Search map[string]Candidates `yaml:"search" required:"true"`
	// Strategy "" is random if any key has a range, and otherwise grid.
	Strategy  string `yaml:"strategy,omitempty" choices:"grid random"`
	MaxTrials int    `yaml:"max_trials,omitempty" alias:"trials" min:"1" max:"10000"`                                                     // 0: the whole grid, or 10 at random
	Objective string `yaml:"objective,omitempty" choices:"val_accuracy val_loss val_balanced_accuracy val_f1 val_mean_average_precision"` // "": val_accuracy, or with several labels the last
}

// Candidates is a list of values, or a range.
type Candidates struct {
	Values []any
	Range  *Range
}

// Range holds the numbers from Min to Max.
type Range struct {
	Min  float64 `yaml:"min" alias:"min_value" required:"true" min:"-1e15"`
	Max  float64 `yaml:"max" alias:"max_value" required:"true" max:"1e15"`
	Step float64 `yaml:"step,omitempty" min:"1e-12"` // only Min and whole steps from it; 0: any number
	Log  bool    `yaml:"log,omitempty"`              // each power of ten is as likely as the next
}

// DecodeConfig reads each form that a config may use.
func (c *Candidates) DecodeConfig(decode func(any) error) error {
	*c = Candidates{}
	var written any
	if err := decode(&written); err != nil {
		return err
	}
	if _, isRange := written.(map[string]any); !isRange {
		return decode(&c.Values)
	}
	if err := decode(&c.Range); err != nil {
		return err
	}
	if c.Range.Min >= c.Range.Max {
		return fmt.Errorf("min must be below max, got %v and %v", c.Range.Min, c.Range.Max)
	}
	if c.Range.Log && c.Range.Min <= 0 {
		return fmt.Errorf("min must be above 0 with log, got %v", c.Range.Min)
	}
	return nil
}

// MarshalYAML writes the form that DecodeConfig reads.
func (c Candidates) MarshalYAML() (any, error) {
	if c.Range != nil {
		return schema.FlowNode(c.Range)
	}
	return schema.FlowNode(c.Values)
}
