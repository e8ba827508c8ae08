package applications

import (
	"cmp"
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

func (o Options) classifierActivation() layers.ActivationName {
	return cmp.Or(o.ClassifierActivation, layers.ActivationSoftmax)
}

// classifier returns the arguments of the top's last Dense layer.
func (o Options) classifier() config.Args {
	return config.Args{"units": o.Classes, "activation": o.classifierActivation()}
}

// pooledTop adds the top that most architectures have.
func (b *builder) pooledTop(options Options, poolName, denseName string) {
	if options.Classes > 0 {
		b.add("GlobalAveragePooling2D", poolName, nil)
		b.add("Dense", denseName, options.classifier())
	}
}

func convolution(filters, size, strides int, padding string, useBias bool) config.Args {
	return config.Args{"filters": filters, "kernel_size": size, "strides": strides, "padding": padding, "use_bias": useBias}
}

// depthwiseConvolution returns the arguments of a DepthwiseConv2D without a bias.
func depthwiseConvolution(size, strides int, padding string) config.Args {
	return config.Args{"kernel_size": size, "strides": strides, "padding": padding, "use_bias": false}
}
