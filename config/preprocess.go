package config

// Preprocess is what happens to every image, in training and in prediction.
type Preprocess struct {
	TargetSize    [2]int  `yaml:"target_size,flow" min:"1" max:"8192"` // height, width
	Interpolation string  `yaml:"interpolation" choices:"nearest"`
	ColorMode     string  `yaml:"color_mode" choices:"rgb grayscale"`
	Rescale       float64 `yaml:"rescale,omitempty" above:"0"` // 0: not stated, pixels stay 0 to 255
}

// DefaultPreprocess returns the defaults of Keras' flow_from_directory.
func DefaultPreprocess() Preprocess {
	return Preprocess{TargetSize: [2]int{256, 256}, Interpolation: "nearest", ColorMode: "rgb"}
}
