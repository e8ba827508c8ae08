package main

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"go.yaml.in/yaml/v3"
)

// ownForms says how each type that implements [schema.Decoder] is written.
var ownForms = map[string]string{
	"config.Candidates":     "a list of values, or a range `{min, max, step, log}`",
	"config.ClassWeight":    "`balanced`, `none`, or weights by class name or index",
	"config.Device":         "`auto`, `cpu`, `gpu`, `gpu:N`",
	"config.Exclusion":      "a glob, or the path of a .csv or .txt list",
	"config.Factors":        "`[lowest, highest]`, or x for `[1 - x, 1 + x]`",
	"config.PublicSet":      "a public set's name, or the path of its files",
	"config.ResizedCrop":    "`true`, or `{scale: [0.08, 1], ratio: [3/4, 4/3]}`, which are its defaults",
	"config.Shift":          "number, or a list to choose from",
	"layers.ActivationName": "[activation](#activations)",
	"layers.Constraint":     "[constraint](#constraints)",
	"layers.Initializer":    "[initializer](#initializers)",
	"layers.Regularizer":    "[regularizer](#regularizers)",
	"layers.Span":           "`[lowest, highest]`, or x for `[-x, x]`",
	"learner.learningRate":  "number, or [schedule](#schedules)",
}

// specKinds says what each key of the type [config.Spec] names.
var specKinds = map[string]string{
	"callbacks": "[callback](#callbacks)",
	"filters":   "[filter](#filters)",
	"layers":    "[layer](#layers) or [base](#bases)",
	"loss":      "[loss](#losses)",
	"metrics":   "[metric](#metrics)",
	"optimizer": "[optimizer](#optimizers)",
}

// dependentDefaults are those that follow from other things, by the field's struct and name.
var dependentDefaults = map[string]string{
	"Compile.Loss":             "what suits the output",
	"Config.Device":            "`auto`",
	"Config.Name":              "the file's name",
	"Tune.Strategy":            "`random` if a key has a range, else `grid`",
	"Arguments.IncludeTop":     "`true` if no layer follows",
	"With.Inputs":              "the layer before",
	"With.Name":                "Keras' name",
	"AveragePooling2D.Strides": "pool_size",
}

var specType = reflect.TypeFor[config.Spec]()

func hasOwnForm(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[schema.Decoder]())
}

// sectionOf returns the defaults of a key that holds further keys, or a list of such.
func sectionOf(key schema.Key) (defaults any, ok bool) {
	value := key.Value
	if kind := value.Kind(); kind == reflect.Pointer || kind == reflect.Slice {
		value = reflect.Zero(value.Type().Elem())
	}
	return value.Interface(), value.Kind() == reflect.Struct && value.Type() != specType && !hasOwnForm(value.Type())
}

// defaultOf writes a key's default as YAML. whenUnset is what the field's comment says of its zero value.
func defaultOf(key schema.Key, whenUnset string) (string, error) {
	_, isSection := sectionOf(key)
	switch dependent, ok := dependentDefaults[key.Owner.Name()+"."+key.Field]; {
	case ok:
		return dependent, nil
	case key.Required:
		return "required", nil
	case key.Value.IsZero() && whenUnset != "":
		return whenUnset, nil
	case isSection, key.Value.IsZero() && !zeroIsAValue(key):
		return "", nil
	}
	var node yaml.Node
	if err := node.Encode(key.Value.Interface()); err != nil {
		return "", err
	}
	if len(node.Content) > 1 && node.Content[0].Value == "class_name" {
		node = *node.Content[1]
	}
	node.Style |= yaml.FlowStyle
	text, err := yaml.Marshal(&node)
	return "`" + strings.TrimSpace(string(text)) + "`", err
}

// zeroIsAValue tells a false or a 0 that a user could write from the mark of a key that is not stated.
func zeroIsAValue(key schema.Key) bool {
	if key.Value.CanInt() || key.Value.CanFloat() {
		return key.AllowsZero
	}
	return key.Value.Kind() == reflect.Bool
}

// valuesOf says what a key takes. section is the heading of the key's own section, if it is one.
func valuesOf(key schema.Key, section string) (string, error) {
	text, err := typeOf(key.Value.Type(), key, section)
	if bounds := strings.Join(key.Bounds, " and "); bounds != "" {
		text += ", " + closedRange.ReplaceAllString(bounds, "$1 to $2")
	}
	return text, err
}

var closedRange = regexp.MustCompile(`^at least (\S+) and at most (\S+)$`)

func typeOf(t reflect.Type, key schema.Key, section string) (string, error) {
	described := func(text, table string) (string, error) {
		if text == "" {
			return "", fmt.Errorf("the key %s has the type %s; describe it in %s of tools/reference", key.Name, t, table)
		}
		return text, nil
	}
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return typeOf(t.Elem(), key, section)
	case t == specType:
		return described(specKinds[key.Name], "specKinds")
	case hasOwnForm(t):
		return described(ownForms[t.String()], "ownForms")
	case kind == reflect.Struct && section != "":
		return fmt.Sprintf("the keys of [%s](#%s)", section, strings.ReplaceAll(section, ".", "")), nil
	case kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		item, err := typeOf(t.Elem(), key, section)
		whole := kind.String() + ": "
		switch kind {
		case reflect.Slice:
			whole = "list: "
		case reflect.Array:
			whole = fmt.Sprintf("%d × ", t.Len())
		}
		return whole + item, err
	case len(key.Choices) > 0:
		return codeList(key.Choices), nil
	case key.IsPath:
		return "path", nil
	}
	return described(map[reflect.Kind]string{reflect.String: "text", reflect.Bool: "true or false", reflect.Interface: "any value",
		reflect.Int: "integer", reflect.Int64: "integer", reflect.Float32: "number", reflect.Float64: "number"}[t.Kind()], "typeOf")
}
