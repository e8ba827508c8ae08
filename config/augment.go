package config

import (
	"fmt"
	"slices"
)

// Augment is what happens at random to training images, under ImageDataGenerator's names where it
// has them. The zero value changes nothing. Levels are of pixels from 0 to 255, before normalizing.
type Augment struct {
	RotationRange     float64      `yaml:"rotation_range,omitempty" min:"0" max:"360"` // degrees
	WidthShiftRange   Shift        `yaml:"width_shift_range,omitempty" min:"-8192" max:"8192"`
	HeightShiftRange  Shift        `yaml:"height_shift_range,omitempty" min:"-8192" max:"8192"`
	ShearRange        float64      `yaml:"shear_range,omitempty" min:"0" max:"90"` // degrees
	ZoomRange         Factors      `yaml:"zoom_range,omitempty,flow" min:"0" max:"100"`
	HorizontalFlip    bool         `yaml:"horizontal_flip,omitempty"`
	VerticalFlip      bool         `yaml:"vertical_flip,omitempty"`
	AlternateFlips    bool         `yaml:"alternate_flips,omitempty"` // horizontal_flip mirrors each image in every other epoch
	RandomResizedCrop *ResizedCrop `yaml:"random_resized_crop,omitempty,flow"`
	FillMode          string       `yaml:"fill_mode,omitempty" choices:"nearest constant reflect wrap"` // "": nearest
	Cval              float64      `yaml:"cval,omitempty" min:"0" max:"255"`

	ChannelShiftRange float64 `yaml:"channel_shift_range,omitempty" min:"0" max:"255"` // levels
	BrightnessRange   Factors `yaml:"brightness_range,omitempty,flow" min:"0" max:"100"`
	ContrastRange     Factors `yaml:"contrast_range,omitempty,flow" min:"0" max:"100"`
	SaturationRange   Factors `yaml:"saturation_range,omitempty,flow" min:"0" max:"100"`
	HueRange          float64 `yaml:"hue_range,omitempty" min:"0" max:"0.5"`      // turns of the colour wheel
	GaussianNoise     float64 `yaml:"gaussian_noise,omitempty" min:"0" max:"255"` // standard deviation, in levels

	PaddedCrop int     `yaml:"padded_crop,omitempty" min:"0" max:"8192"` // pixels of padding on each side
	Cutout     float64 `yaml:"cutout,omitempty" min:"0" max:"8192"`      // a side: a fraction below 1, else pixels
	MixUp      float64 `yaml:"mixup,omitempty" min:"0" max:"100"`        // alpha of the beta distribution
}

// Factors are the lowest and the highest value of a random multiplier. A single number x is read
// as 1-x to 1+x. The zero value is no change.
type Factors [2]float64

// IsZero reports whether f is not stated.
func (f Factors) IsZero() bool { return f == Factors{} }

// DecodeConfig reads each form that a config may use.
func (f *Factors) DecodeConfig(decode func(into any) error) error {
	var values []float64
	if err := decode(&values); err != nil {
		return err
	}
	switch {
	case len(values) == 1 && values[0] <= 1:
		*f = Factors{1 - values[0], 1 + values[0]}
	case len(values) == 2 && values[0] <= values[1] && values[1] > 0:
		*f = Factors(values)
	default:
		return fmt.Errorf("must be [lowest, highest] such as [0.8, 1.2], or one number up to 1 such as 0.2, got %v", values)
	}
	return nil
}

// Shift is how far an image moves along one axis, in either direction: up to Range, or by one of
// Choices. Distances below 1 are fractions of the side, and others are pixels.
type Shift struct {
	Range   float64
	Choices []float64
}

// MarshalYAML writes the number or the list.
func (s Shift) MarshalYAML() (any, error) {
	if len(s.Choices) > 0 {
		return s.Choices, nil
	}
	return s.Range, nil
}

// DecodeConfig reads each form that a config may use.
func (s *Shift) DecodeConfig(decode func(into any) error) error {
	*s = Shift{}
	if decode(&s.Range) != nil {
		return decode(&s.Choices)
	}
	if s.Range < 0 {
		return fmt.Errorf("must be at least 0, got %v", s.Range)
	}
	return nil
}

// ResizedCrop picks a random part of an image and stretches it over the whole. A zero field has
// torchvision's default.
type ResizedCrop struct {
	Scale []float64 `yaml:"scale,omitempty" above:"0" max:"1"`    // lowest and highest share of the area
	Ratio []float64 `yaml:"ratio,omitempty" min:"0.01" max:"100"` // lowest and highest width over height
}

// DecodeConfig fills in the defaults, and reads `true` as all of them and
// `false` as a crop that keeps the whole image.
func (c *ResizedCrop) DecodeConfig(decode func(into any) error) error {
	type fields ResizedCrop
	*c = ResizedCrop{Scale: []float64{0.08, 1}, Ratio: []float64{3.0 / 4, 4.0 / 3}}
	if on := false; decode(&on) == nil {
		if !on {
			*c = ResizedCrop{Scale: []float64{1, 1}, Ratio: []float64{1, 1}}
		}
		return nil
	}
	if err := decode((*fields)(c)); err != nil {
		return err
	}
	for _, bounds := range [][]float64{c.Scale, c.Ratio} {
		if len(bounds) != 2 || !slices.IsSorted(bounds) {
			return fmt.Errorf("scale and ratio must each be [lowest, highest], got %v", bounds)
		}
	}
	return nil
}
