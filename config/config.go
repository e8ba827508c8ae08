package config

import "github.com/staghorn-ml/staghorn/internal/schema"

// Config is what a user states about one training run. In Preprocess and Device, a zero value is not
// stated: it is left to the model's base, or to the machine.
type Config struct {
	Name       string     `yaml:"name"`
	Seed       int64      `yaml:"seed"`
	Device     Device     `yaml:"device,omitempty"` // auto takes a GPU where one can be used
	Data       Data       `yaml:"data"`
	Preprocess Preprocess `yaml:"preprocess"`
	Augment    Augment    `yaml:"augment,omitempty"`
	Model      Model      `yaml:"model"`
	Compile    Compile    `yaml:"compile"`
	Fit        Fit        `yaml:"fit"`
	Tune       *Tune      `yaml:"tune,omitempty"`

	source    source
	turnedOff []string // keys of Preprocess
}

// Compile holds the arguments of Keras' compile. Without a loss, the model's output chooses it.
type Compile struct {
	Optimizer Spec   `yaml:"optimizer"`
	Loss      *Spec  `yaml:"loss,omitempty"`
	Metrics   []Spec `yaml:"metrics,flow"`
}

// Default returns the values that a config has where it says nothing.
func Default() *Config {
	return &Config{
		Name:    "model",
		Compile: Compile{Optimizer: Named("RMSprop", nil), Metrics: []Spec{Named("accuracy", nil)}},
		Fit:     Fit{Epochs: 1, BatchSize: 32, Shuffle: true, Verbose: 1, FeatureCacheMB: 1024},
	}
}

// Validate holds a config that was built or changed in Go to the rules for one read from a file.
func (c *Config) Validate() error {
	_, err := schema.Checked(*c, "")
	return c.Locate(err)
}
