// Package applications holds the architectures of well-known image models, written as layers. Their
// layers have the names and the order that Keras gives them, or timm's names in timm's variants.
package applications

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Options choose among the forms of an architecture.
type Options struct {
	// Classes adds the top, with so many softmax outputs. 0 leaves it out.
	Classes int
	// Timm asks for timm's variant where it differs from Keras'.
	Timm bool
	// Alpha scales MobileNetV2's width. 0 means 1.
	Alpha float64
}

var architectures = map[string]func(*builder, Options){
	"VGG16":       func(b *builder, o Options) { vgg(b, o, 2, 2, 3, 3, 3) },
	"VGG19":       func(b *builder, o Options) { vgg(b, o, 2, 2, 4, 4, 4) },
	"ResNet18":    func(b *builder, o Options) { timmResNet(b, o, false, 2, 2, 2, 2) },
	"ResNet50":    resNet50,
	"Xception":    xception,
	"MobileNetV2": mobileNetV2,
}

// Names returns the names of the architectures.
func Names() []string { return slices.Sorted(maps.Keys(architectures)) }

// New returns an architecture for an input of shape (height, width, channels), without weight values.
func New(name string, input layers.Shape, options Options) (*layers.Model, error) {
	name, err := config.Choose("application", name, Names())
	if err != nil {
		return nil, err
	}
	if len(input) != 3 {
		return nil, fmt.Errorf("%s takes images, got an input of shape %v", name, input)
	}
	model, err := layers.NewModel(name, input)
	if err != nil {
		return nil, err
	}
	b := &builder{model: model}
	architectures[name](b, options)
	if b.err != nil {
		return nil, fmt.Errorf("does not fit an input of shape %v: %w", input, errors.Unwrap(b.err))
	}
	return model, nil
}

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
