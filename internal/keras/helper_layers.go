package keras

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
)

// helperLayer is a custom layer that one of Keras' applications defines for itself. An H5 file names only
// its class, as it would name a user's, so it must also have the arguments and the place that Keras gives it.
type helperLayer struct {
	module    string   // below keras.applications
	arguments []string // sorted
	inputs    int
	follows   *regexp.Regexp // the name of its last input
}

var (
	scaledSum = helperLayer{"inception_resnet_v2", []string{"scale"}, 2, regexp.MustCompile(`block(35|17|8)_\d+_conv`)}

	helperLayers = map[string]helperLayer{
		"CustomScaleLayer": scaledSum, "Custom>CustomScaleLayer": scaledSum,
		"Lambda":          scaledSum, // up to Keras 2.11
		"LayerScale":      {"convnext", []string{"init_values", "projection_dim"}, 1, regexp.MustCompile(`_block_\d+_pointwise_conv_2`)},
		"StochasticDepth": {"convnext", []string{"drop_path_rate"}, 1, regexp.MustCompile(`_block_\d+_(layer_scale|pointwise_conv_2)`)},
	}
	applicationModule = regexp.MustCompile(`^(keras|tf_keras|tensorflow|keras_applications)\b(.*\bapplications)?\.(\w+)$`)
)

// helperArguments returns the arguments of one of the [helperLayers], and nil for any other layer.
func helperArguments(layer object, use call) object {
	helper, known := helperLayers[layer.class()]
	if !known || len(use.operands) != helper.inputs {
		return nil
	}
	args, module := maps.Clone(layer.config()), layer.text("module")
	maps.DeleteFunc(args, func(key string, _ any) bool { return slices.Contains(unused, key) })
	if layer.class() == "Lambda" {
		args, module = layer.config().child("arguments"), layer.config().text("module")
	}
	if parts := applicationModule.FindStringSubmatch(module); layer.isCustom() || module != "" && (parts == nil || parts[3] != helper.module) {
		return nil
	}
	last := use.operands[helper.inputs-1].node
	if last == nil || !helper.follows.MatchString(last.Name) || !slices.Equal(slices.Sorted(maps.Keys(args)), helper.arguments) {
		return nil
	}
	return args
}

// replaceHelper returns the stock layer and the call that equal one of the [helperLayers], and adds
// what must come before them. It returns any other layer and its call as they are.
func (b *builder) replaceHelper(layer object, use call) (object, call, error) {
	args := helperArguments(layer, use)
	if args == nil {
		return layer, use, nil
	}
	stock := func(class string, settings map[string]any) object {
		settings["trainable"] = layer.config()["trainable"]
		return object{"class_name": class, "name": layer.name(), "config": settings}
	}
	switch layer.class() {
	case "LayerScale":
		return stock("EinsumDense", object{"equation": "...c,c->...c", "output_shape": []any{args["projection_dim"]}}), use, nil
	case "StochasticDepth":
		return stock("Dropout", object{"rate": args["drop_path_rate"], "noise_shape": []any{nil, 1, 1, 1}}), use, nil
	}
	scaled, err := b.add("Rescaling", layer.name()+"_scale", config.Args{"scale": args["scale"]}, use.operands[1])
	return stock("Add", object{}), call{operands: []operand{use.operands[0], scaled}}, err
}

// convNeXtNested matches the layers that Keras' ConvNeXt keeps in Sequentials of two.
var convNeXtNested = regexp.MustCompile(`_(stem_(conv|layernorm)|downsampling_(conv|layernorm)_\d)$`)

// unnestConvNeXt files the weights of Keras' ConvNeXt, if stored has them, under the keys that they have in a flat
// model. A .weights.h5 file does not tell where nested models stand among the other layers, but here the names do.
func unnestConvNeXt(leaves []*part, stored map[string]StoredLayer) {
	keys := slices.Sorted(maps.Keys(stored))
	at := slices.IndexFunc(keys, func(key string) bool { return path.Base(key) == "layer_scale" })
	if at < 0 {
		return
	}
	model, moved, counts, nested := path.Dir(keys[at]), map[string]StoredLayer{}, map[string]int{}, 0
	for _, leaf := range leaves {
		class, _ := splitNumber(leaf.key)
		if class == "einsum_dense" && strings.HasSuffix(leaf.name, "_layer_scale") {
			class = "layer_scale"
		}
		key := numbered(class, counts[class])
		if convNeXtNested.MatchString(leaf.name) {
			key = path.Join(numbered("sequential", nested/2), class)
			nested++
		} else {
			counts[class]++
		}
		if layer, found := stored[path.Join(model, key)]; found {
			moved[path.Join(model, leaf.key)] = layer
			delete(stored, path.Join(model, key))
		}
	}
	maps.Copy(stored, moved)
}
