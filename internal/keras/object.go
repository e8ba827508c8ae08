package keras

import (
	"encoding/json"
	"fmt"
	"strings"
)

// object is a JSON object of Keras'. Its getters return zero values for what is absent or mistyped.
type object map[string]any

func asObject(value any) object {
	fields, _ := value.(map[string]any)
	return fields
}

func asList(value any) []any {
	items, _ := value.([]any)
	return items
}

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o object) child(key string) object { return asObject(o[key]) }
func (o object) class() string           { return o.text("class_name") }
func (o object) config() object          { return o.child("config") }

// name returns what a layer is called within its model.
func (o object) name() string {
	if name := o.text("name"); name != "" {
		return name
	}
	return o.config().text("name")
}

// isCustom reports whether the object's class is not one of Keras' own, whatever it is called.
func (o object) isCustom() bool {
	library, _, _ := strings.Cut(o.text("module"), ".")
	return o.text("registered_name") != "" && library != "keras" && library != "tf_keras" && library != "tensorflow"
}

func parseObject(what string, text []byte) (object, error) {
	var parsed map[string]any
	if err := json.Unmarshal(text, &parsed); err != nil {
		return nil, fmt.Errorf("%s is not valid JSON: %w", what, err)
	}
	return asObject(unwrap(parsed)), nil
}

// unwrap replaces the wrappers in which Keras stores tuples, shapes and arrays with their values.
func unwrap(value any) any {
	for i, item := range asList(value) {
		asList(value)[i] = unwrap(item)
	}
	fields := asObject(value)
	for key, item := range fields {
		fields[key] = unwrap(item)
	}
	switch fields.class() {
	case "__tuple__", "TensorShape", "__numpy__", "__tensor__":
		for _, held := range []any{fields["items"], fields.config()["value"], fields["config"]} {
			if held != nil {
				return held
			}
		}
	}
	if fields.text("type") == "ndarray" {
		return fields["value"]
	}
	return value
}

// numbers returns a number, or a vector however deeply it is wrapped in lists of one, and else nil.
func numbers(value any) []float64 {
	for len(asList(value)) == 1 {
		value = asList(value)[0]
	}
	items := asList(value)
	if items == nil {
		items = []any{value}
	}
	var found []float64
	for _, item := range items {
		number, isNumber := item.(float64)
		if !isNumber {
			return nil
		}
		found = append(found, number)
	}
	return found
}
