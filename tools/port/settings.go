package port

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// opened is a file that the script opens.
type opened struct{ path value }

// callSettings knows the holders of settings, and reads JSON and YAML files in the script's folder.
func (in *interpreter) callSettings(name external, c call) (value, bool) {
	switch {
	case among(string(name), "argparse.Namespace types.SimpleNamespace") && len(c.positional) == 0:
		c.keywords.born = in.steps
		return &instance{attributes: c.keywords, origin: c.origin}, true
	case !among(string(name), "json.load yaml.load yaml.safe_load yaml.full_load"):
		return nil, false
	}
	file, _ := c.first().(opened)
	where, _ := file.path.(string)
	content, _ := in.read(where, c.origin)
	var document yaml.Node
	if yaml.Unmarshal(content, &document) != nil || len(document.Content) == 0 {
		return nil, false
	}
	in.note(c.origin, "settings are read from %s as it is now", where)
	return in.settingValue(document.Content[0], c.origin, 0), true
}

func (in *interpreter) settingValue(item *yaml.Node, n *node, depth int) value {
	if depth > maxNesting || !in.spend(n, 1) {
		return unknown{n}
	}
	switch item.Kind {
	case yaml.SequenceNode:
		items := in.listOf()
		for _, child := range item.Content {
			items.items = append(items.items, in.settingValue(child, n, depth+1))
		}
		return items
	case yaml.MappingNode:
		entries := &dict{born: in.steps}
		for pair := range slices.Chunk(item.Content, 2) {
			if entries.set(in.settingValue(pair[0], n, depth+1), in.settingValue(pair[1], n, depth+1)); pair[0].Tag == "!!merge" {
				entries.open = n
			}
		}
		return entries
	case yaml.AliasNode:
		return in.settingValue(item.Alias, n, depth+1)
	}
	var scalar any
	if item.Decode(&scalar) != nil || !isScalar(scalar) {
		return unknown{n}
	} else if _, isNumber := number(scalar); isNumber {
		return arithmetic("+", scalar, 0, n) // which keeps it in range
	}
	return scalar
}
