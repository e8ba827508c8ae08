package config

// Model lists the layers. With From, they go on top of a saved model, which CutAt can shorten and
// Freezing can freeze.
type Model struct {
	From string `yaml:"from,omitempty" path:"true"`
	// Architecture is Keras' JSON or a config, for a From that holds weights only.
	Architecture string `yaml:"architecture,omitempty" path:"true"`
	CutAt        string `yaml:"cut_at,omitempty"`
	Freezing     `yaml:",inline"`
	Layers       []Spec `yaml:"layers,omitempty"`
}

// Freezing says which layers of a base train. Once any of TrainFrom, TrainLast or a true
// TrainBatchNorm is stated, only the layers that they pick do.
type Freezing struct {
	Trainable *bool  `yaml:"trainable,omitempty"`
	TrainFrom string `yaml:"train_from,omitempty"`         // this layer and all after it
	TrainLast int    `yaml:"train_last,omitempty" min:"0"` // so many layers at the end
	// TrainBatchNorm trains or freezes every BatchNormalization, whatever the other keys say.
	TrainBatchNorm *bool `yaml:"train_batch_norm,omitempty"`
}
