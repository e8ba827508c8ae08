package config

// Augment is what happens at random to training images, under ImageDataGenerator's names.
type Augment struct {
	RotationRange  float64 `yaml:"rotation_range,omitempty" min:"0" max:"360"`
	HorizontalFlip bool    `yaml:"horizontal_flip,omitempty"`
}
