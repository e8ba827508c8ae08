package layers

import (
	"maps"
	"reflect"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// With is a layer with the arguments that every layer takes.
type With struct {
	Layer               `yaml:"-"`
	Name                string       `yaml:"name"`
	Inputs              []string     `yaml:"inputs"`
	Trainable           *bool        `yaml:"trainable"`
	Training            *bool        `yaml:"training"` // false runs the layer as in prediction; nil: as the model runs
	ActivityRegularizer *Regularizer `yaml:"activity_regularizer"`
	InputShape          []int        `yaml:"input_shape"`
	DType               string       `yaml:"dtype" choices:"float32"`
}

// Specs returns layers in the form that a config's Model.Layers and [Model.Add] take. A field that is
// left at its zero value gets Keras' default. Where zero could be meant and is not the default, the
// field is a pointer: UseBias: new(false).
func Specs(list ...Layer) []config.Spec {
	specs := make([]config.Spec, len(list))
	for i, layer := range list {
		specs[i] = specOf(layer)
	}
	return specs
}

// Base returns what stands for a whole architecture among the layers of [Specs], given a struct with
// its arguments. Package applications has a typed function for each architecture, which calls this.
func Base(name string, arguments any) Layer { return base{name: name, arguments: arguments} }

type base struct {
	Layer
	name      string
	arguments any
}

func specOf(layer Layer) config.Spec {
	value := reflect.Indirect(reflect.ValueOf(layer))
	if !value.IsValid() {
		return config.Named("nil", config.Args{})
	}
	switch layer := value.Interface().(type) {
	case base:
		return config.Named(layer.name, statedArguments(layer.arguments))
	case With:
		spec := specOf(layer.Layer)
		maps.Copy(spec.Args, statedArguments(layer))
		return spec
	default:
		return config.Named(value.Type().Name(), statedArguments(layer))
	}
}

func statedArguments(settings any) config.Args {
	args := config.Args{}
	if reflect.Indirect(reflect.ValueOf(settings)).Kind() != reflect.Struct {
		given, _ := settings.(config.Args)
		maps.Copy(args, given)
		return args
	}
	for _, key := range schema.Keys(settings) {
		if key.Required || !key.Value.IsZero() {
			args[key.Name] = reflect.Indirect(key.Value).Interface()
		}
	}
	return args
}

// restoreDefaults gives back its default to each pointer that a stated null has cleared, unless null
// has a meaning of its own there.
func restoreDefaults(layer, defaults Layer) {
	value, from := reflect.ValueOf(layer).Elem(), reflect.ValueOf(defaults).Elem()
	for i := range value.NumField() {
		if field := value.Field(i); field.Kind() == reflect.Pointer && field.IsNil() && value.Type().Field(i).Tag.Get("nullable") == "" {
			field.Set(from.Field(i))
		}
	}
}
