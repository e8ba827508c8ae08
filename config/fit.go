package config

import "github.com/staghorn-ml/staghorn/internal/schema"

// Fit holds the arguments of Keras' fit.
type Fit struct {
	Epochs          int         `yaml:"epochs" min:"1" max:"1000000"`
	BatchSize       int         `yaml:"batch_size" min:"1" max:"65536"`
	StepsPerEpoch   int         `yaml:"steps_per_epoch,omitempty" min:"0" max:"1000000000"` // 0: the whole split
	ValidationSteps int         `yaml:"validation_steps,omitempty" min:"0"`                 // 0: the whole split
	Shuffle         bool        `yaml:"shuffle"`
	Verbose         int         `yaml:"verbose" min:"0" max:"2"`
	ClassWeight     ClassWeight `yaml:"class_weight,omitempty"`
	Callbacks       []Spec      `yaml:"callbacks,omitempty"`
	// LinearProbe takes the place of the first Epochs.
	LinearProbe *LinearProbe `yaml:"linear_probe,omitempty"`
	// Stages follow the first Epochs, each like a new compile and fit in Keras.
	Stages []Stage `yaml:"stages,omitempty"`
	// FeatureCacheMB is the memory for the output of a frozen base, which is then computed only once.
	FeatureCacheMB int `yaml:"feature_cache_mb" min:"0" max:"1073741824"`
}

// LinearProbe solves for the last Dense layer on the features of a frozen base, with the settings that
// cross-validation on the training images prefers.
type LinearProbe struct {
	// Features lists the sets to choose from. Each names inputs of the Concatenate before that layer.
	Features       [][]string `yaml:"features,omitempty,flow"`                              // nil: one set of all
	Regularization []float64  `yaml:"regularization,omitempty,flow" min:"0.001" max:"1000"` // nil: a range of strengths
}

// Stage is a further stretch of training, usually with more of the base unfrozen and a lower rate.
type Stage struct {
	Epochs       int     `yaml:"epochs" required:"true" min:"1" max:"1000000"`
	LearningRate float64 `yaml:"learning_rate,omitempty" alias:"lr" above:"0"` // 0: the optimizer's
	Optimizer    *Spec   `yaml:"optimizer,omitempty"`                          // nil: compile's
	Freezing     `yaml:",inline"`
	// KeepIfBetter returns to the LinearProbe's model unless the stage raises the validation accuracy.
	KeepIfBetter bool `yaml:"keep_if_better,omitempty"`
}

// ClassWeight is `balanced`, or weights by class name or index; classes left out weigh 1.
type ClassWeight struct {
	Balanced bool
	ByClass  map[string]float64
}

// DecodeConfig reads each form that a config may use.
func (w *ClassWeight) DecodeConfig(decode func(any) error) error {
	*w = ClassWeight{}
	var word string
	if decode(&word) != nil {
		return decode(&w.ByClass)
	}
	word, err := schema.Choose("class weighting", word, []string{"balanced", "none"})
	w.Balanced = word == "balanced"
	return err
}

// MarshalYAML writes the form that DecodeConfig reads.
func (w ClassWeight) MarshalYAML() (any, error) {
	if w.Balanced {
		return "balanced", nil
	}
	return w.ByClass, nil
}
