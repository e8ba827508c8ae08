package search

import (
	"strings"

	"github.com/staghorn-ml/staghorn/internal/schema"
)

// Setting is a value for a dotted key, as one line of YAML.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// newSetting returns the Setting of any value that YAML can hold.
func newSetting(key string, value any) (Setting, error) {
	node, err := schema.FlowNode(value)
	if err != nil {
		return Setting{}, err
	}
	text, err := schema.MarshalYAML(node)
	return Setting{key, strings.TrimSpace(string(text))}, err
}
