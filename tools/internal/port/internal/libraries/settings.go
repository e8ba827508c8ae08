package libraries

import (
	"slices"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
	"go.yaml.in/yaml/v3"
)

// opened is a file that the script opens.
type opened struct{ path python.Value }

// callSettings knows the holders of settings, and reads JSON and YAML files in the script's folder.
func (in *tracer) callSettings(name python.External, c python.Call) (python.Value, bool) {
	switch {
	case python.Among(string(name), "argparse.Namespace types.SimpleNamespace") && len(c.Positional) == 0:
		c.Keywords.Born = in.Steps
		return &python.Instance{Attributes: c.Keywords, Origin: c.Origin}, true
	case !python.Among(string(name), "json.load yaml.load yaml.safe_load yaml.full_load"):
		return nil, false
	}
	file, _ := c.First().(opened)
	where, _ := file.path.(string)
	content, _ := in.Read(where, c.Origin)
	var document yaml.Node
	if yaml.Unmarshal(content, &document) != nil || len(document.Content) == 0 {
		return nil, false
	}
	in.note(c.Origin, "settings are read from %s as it is now", where)
	return in.settingValue(document.Content[0], c.Origin, 0), true
}

func (in *tracer) settingValue(item *yaml.Node, n *python.Node, depth int) python.Value {
	if depth > python.MaxNesting || !in.Spend(n, 1) {
		return python.Unknown{Origin: n}
	}
	switch item.Kind {
	case yaml.SequenceNode:
		return in.ListOf(python.Each(item.Content, func(child *yaml.Node) python.Value { return in.settingValue(child, n, depth+1) })...)
	case yaml.MappingNode:
		entries := &python.Dict{Born: in.Steps}
		for pair := range slices.Chunk(item.Content, 2) {
			if entries.Set(in.settingValue(pair[0], n, depth+1), in.settingValue(pair[1], n, depth+1)); pair[0].Tag == "!!merge" {
				entries.Open = n
			}
		}
		return entries
	case yaml.AliasNode:
		return in.settingValue(item.Alias, n, depth+1)
	}
	var scalar any
	if item.Decode(&scalar) != nil || !python.IsScalar(scalar) {
		return python.Unknown{Origin: n}
	} else if _, isNumber := python.Number(scalar); isNumber {
		return in.Binary("+", scalar, 0, n) // which keeps it in range
	}
	return scalar
}
