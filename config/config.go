package config

import "reflect"

// Config describes one training run.
type Config struct {
	Name       string     `yaml:"name"`
	Seed       int64      `yaml:"seed"`
	Data       Data       `yaml:"data"`
	Preprocess Preprocess `yaml:"preprocess"`
	Augment    Augment    `yaml:"augment,omitempty"`
	Model      Model      `yaml:"model"`
	Compile    Compile    `yaml:"compile"`
	Fit        Fit        `yaml:"fit"`

	file  string
	lines map[string]int
}

// Model lists the layers, or names a saved model to start from.
type Model struct {
	Layers []Spec `yaml:"layers,omitempty"`
	From   string `yaml:"from,omitempty" path:"true"`
}

// Compile holds the arguments of Keras' compile. Without a loss, the model's output chooses it.
type Compile struct {
	Optimizer Spec     `yaml:"optimizer"`
	Loss      *Spec    `yaml:"loss,omitempty"`
	Metrics   []string `yaml:"metrics,flow"`
}

// Default returns the values that a config has where it says nothing.
func Default() *Config {
	return &Config{
		Name:       "model",
		Data:       DefaultData(),
		Preprocess: DefaultPreprocess(),
		Compile:    Compile{Optimizer: Named("RMSprop", nil), Metrics: []string{"accuracy"}},
		Fit:        Fit{Epochs: 1, BatchSize: 32, Shuffle: true, Verbose: 1},
	}
}

// Checked returns a copy of a config, or of one of its sections, after holding it to the rules that
// reading it from a file would: for values that were built in Go.
func Checked[T any](value T, key string) (T, error) {
	var checked T
	node, err := encodeNode(value)
	if err != nil {
		return checked, &Error{Key: key, Err: err}
	}
	setLines(node, 0)
	d := decoder{lines: map[string]int{}}
	return checked, d.decode(node, reflect.ValueOf(&checked).Elem(), key, "")
}
