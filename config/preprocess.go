package config

import "cmp"

// Preprocess is what happens to every image, in training and in prediction, in the order of its fields.
type Preprocess struct {
	ValueRange []float64 `yaml:"value_range,omitempty,flow" min:"-1e30" max:"1e30"` // the 16-bit and floating-point values that become levels 0 and 255; nil: fitted on the training images
	Background string    `yaml:"background,omitempty" choices:"white black gray"`   // behind transparent pixels; "": fitted on the training images

	ColorMode     string  `yaml:"color_mode" choices:"rgb grayscale"`                                            // "": the base's, or rgb
	TargetSize    [2]int  `yaml:"target_size,flow" min:"1" max:"8192"`                                           // height, width; 0: the base's, or 256
	Interpolation string  `yaml:"interpolation" choices:"nearest bilinear bicubic tf_bilinear lanczos mitchell"` // "": the base's, or nearest
	ResizeMode    string  `yaml:"resize_mode,omitempty" choices:"stretch crop pad"`                              // "": stretch
	CropFraction  float64 `yaml:"crop_fraction,omitempty" alias:"crop_pct" min:"0.1" max:"1"`                    // 0: 1
	Filters       []Spec  `yaml:"filters,omitempty"`

	PreprocessInput string  `yaml:"preprocess_input,omitempty"`            // none, caffe, tf, torch, or a base's name in keras.applications, such as vgg16
	Rescale         float64 `yaml:"rescale,omitempty" above:"0" max:"1e6"` // 0: not stated, pixels stay 0 to 255

	SamplewiseCenter            bool `yaml:"samplewise_center,omitempty"`
	SamplewiseStdNormalization  bool `yaml:"samplewise_std_normalization,omitempty"`
	FeaturewiseCenter           bool `yaml:"featurewise_center,omitempty"`
	FeaturewiseStdNormalization bool `yaml:"featurewise_std_normalization,omitempty"`

	// Mean and Std hold one value, or one for each channel. They apply whenever they are given, and
	// are fitted when they are not and the feature-wise key asks for them.
	Mean []float64 `yaml:"mean,omitempty,flow" min:"-1e9" max:"1e9"`
	Std  []float64 `yaml:"std,omitempty,flow" min:"1e-9" max:"1e9"`
}

// WithDefaults returns p with the size, interpolation and colour mode of Keras' flow_from_directory,
// where it has none.
func (p Preprocess) WithDefaults() Preprocess {
	p.TargetSize = cmp.Or(p.TargetSize, [2]int{256, 256})
	p.Interpolation, p.ColorMode = cmp.Or(p.Interpolation, "nearest"), cmp.Or(p.ColorMode, "rgb")
	return p
}

// StatesScaling reports whether any normalizing key is stated, even one that changes nothing, such
// as `rescale: 1` or `preprocess_input: none`.
func (p Preprocess) StatesScaling() bool {
	return p.PreprocessInput != "" || p.Rescale != 0 || p.SamplewiseCenter || p.SamplewiseStdNormalization ||
		p.FeaturewiseCenter || p.FeaturewiseStdNormalization || len(p.Mean) > 0 || len(p.Std) > 0
}
