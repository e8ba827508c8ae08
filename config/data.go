package config

// Data says where the images are and how they are split.
type Data struct {
	Train           string   `yaml:"train,omitempty" path:"true"`
	Validation      string   `yaml:"validation,omitempty" path:"true"`
	Test            string   `yaml:"test,omitempty" path:"true"`
	ValidationSplit float64  `yaml:"validation_split,omitempty" min:"0" below:"1"`
	TestSplit       float64  `yaml:"test_split,omitempty" min:"0" below:"1"`
	Classes         []string `yaml:"classes,omitempty,flow"`
	ClassMode       string   `yaml:"class_mode,omitempty" choices:"categorical sparse binary"`
}

// DefaultData returns the data section's defaults.
func DefaultData() Data { return Data{} }
