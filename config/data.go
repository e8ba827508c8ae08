package config

import (
	"path/filepath"

	"github.com/staghorn-ml/staghorn/internal/schema"
)

// Data says where the images are and how they are split. A source is a folder, a zip or tar
// archive, or a table of paths and labels. What is not stated is worked out from the files.
type Data struct {
	Train           string   `yaml:"train,omitempty" path:"true"`
	Validation      string   `yaml:"validation,omitempty" path:"true"`
	Test            string   `yaml:"test,omitempty" path:"true"`
	ValidationSplit float64  `yaml:"validation_split,omitempty" min:"0" below:"1"`
	TestSplit       float64  `yaml:"test_split,omitempty" min:"0" below:"1"`
	Classes         []string `yaml:"classes,omitempty,flow"`
	ClassMode       string   `yaml:"class_mode,omitempty" choices:"categorical sparse binary multi_label"`

	// Folds cross-validates over the training images. With Fold, from 1, the run is one of those: it
	// holds that fold out in place of the test images. ReserveTest draws those but never uses them.
	Folds       int  `yaml:"folds,omitempty" min:"0" max:"1000"`
	Fold        int  `yaml:"fold,omitempty" min:"0"`
	ReserveTest bool `yaml:"reserve_test,omitempty"`

	// Dataset stands for Train and Test: a public set's name, or the path of its published files.
	Dataset PublicSet `yaml:"dataset,omitempty" path:"true"`

	Layout string `yaml:"layout,omitempty"` // what each level of folders stands for, as in class or group/class; or filename

	// For tables: the columns of paths, labels and splits, and the folder under which the images are.
	XCol      string `yaml:"x_col,omitempty"`
	YCol      string `yaml:"y_col,omitempty"`     // or several, with commas: of 0 and 1, or each with a label
	SplitCol  string `yaml:"split_col,omitempty"` // or none
	Directory string `yaml:"directory,omitempty" path:"true"`

	LabelSeparator string `yaml:"label_separator,omitempty"` // between the labels in a cell: comma, semicolon, pipe, space, newline, other text, or none
	Encoding       string `yaml:"encoding,omitempty"`        // of a table or of class folders' names that are not UTF-8, such as gbk

	Exclude []Exclusion `yaml:"exclude,omitempty" path:"true"`
	GroupBy string      `yaml:"group_by,omitempty"`         // "subfolder", a table's column, or none
	CacheMB *int        `yaml:"cache_mb,omitempty" min:"0"` // memory for decoded images; nil: 128

	// DivideScenes draws splits without regard to scenes. A score that shares some is still marked.
	DivideScenes bool `yaml:"divide_scenes,omitempty"`
}

// MultiLabel is the [Data.ClassMode] of images that each have any number of the classes.
const MultiLabel = "multi_label"

// Exclusion is a glob of images to leave out, or the path of a list of them.
type Exclusion string

// DecodeConfig resolves a list's path, and leaves a glob as it is.
func (e *Exclusion) DecodeConfig(decode func(into any) error) error {
	return decodeTextOrPath(decode, (*string)(e), schema.NamesList)
}

// PublicSet is a name such as cifar10, or a path.
type PublicSet string

// DecodeConfig resolves a path, and leaves a name as it is.
func (p *PublicSet) DecodeConfig(decode func(into any) error) error {
	return decodeTextOrPath(decode, (*string)(p), schema.NamesPath)
}

// decodeTextOrPath fills a string of a field with the path tag, resolved only if isPath says so.
func decodeTextOrPath(decode func(into any) error, into *string, isPath func(text string) bool) error {
	var path string
	if err := decode(&path); err != nil {
		return err
	}
	var written any
	if err := decode(&written); err != nil {
		return err
	}
	text, isText := written.(string)
	switch {
	case !isText: // a folder called 2024
		*into = filepath.Base(path)
	case isPath(text):
		*into = path
	default:
		*into = text
	}
	return nil
}
