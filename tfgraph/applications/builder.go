package applications

import (
	"maps"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// builder adds layers and keeps the first error.
type builder struct {
	model *layers.Model
	err   error
}

// add appends a layer on the last one, or on the given inputs. An empty name leaves it to Keras' rule.
func (b *builder) add(class, name string, args config.Args, inputs ...*layers.Node) *layers.Node {
	all := config.Args{"name": name}
	maps.Copy(all, args)
	if len(inputs) > 0 {
		var names []string
		for _, input := range inputs {
			names = append(names, input.Name)
		}
		all["inputs"] = names
	}
	if b.err == nil {
		_, b.err = b.model.Add(config.Named(class, all))
	}
	return b.last()
}

func (b *builder) last() *layers.Node { return b.model.Output() }

func (b *builder) relu(name string) *layers.Node {
	return b.add("Activation", name, config.Args{"activation": "relu"})
}

// pooledTop adds the top that all but VGG have.
func (b *builder) pooledTop(options Options, poolName, denseName string) {
	if options.Classes > 0 {
		b.add("GlobalAveragePooling2D", poolName, nil)
		b.add("Dense", denseName, config.Args{"units": options.Classes, "activation": "softmax"})
	}
}

func convolution(filters, size, strides int, padding string, useBias bool) config.Args {
	return config.Args{"filters": filters, "kernel_size": size, "strides": strides, "padding": padding, "use_bias": useBias}
}
