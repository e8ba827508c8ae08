package port

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

var layerNames = layers.Spellings()

// signatures names each class's positional arguments.
var signatures = map[string]string{
	"Dense": "units activation use_bias", "Conv2D": "filters kernel_size strides padding",
	"SeparableConv2D": "filters kernel_size strides padding", "DepthwiseConv2D": "kernel_size strides padding depth_multiplier",
	"MaxPooling2D": "pool_size strides padding", "AveragePooling2D": "pool_size strides padding",
	"BatchNormalization": "axis momentum epsilon", "LayerNormalization": "axis epsilon", "Normalization": "axis mean variance",
	"Activation": "activation", "ReLU": "max_value negative_slope threshold", "LeakyReLU": "negative_slope", "ELU": "alpha", "Softmax": "axis",
	"Dropout": "rate noise_shape seed", "SpatialDropout2D": "rate", "GaussianNoise": "stddev", "GaussianDropout": "rate",
	"Reshape": "target_shape", "Permute": "dims", "ZeroPadding2D": "padding", "Cropping2D": "cropping", "UpSampling2D": "size",
	"Rescaling": "scale offset", "Resizing": "height width interpolation", "CenterCrop": "height width", "Concatenate": "axis",
	"RandomFlip": "mode seed", "RandomRotation": "factor fill_mode", "RandomZoom": "height_factor width_factor fill_mode",
	"RandomTranslation": "height_factor width_factor fill_mode", "RandomContrast": "factor", "RandomBrightness": "factor value_range",
	"Input": "shape", "InputLayer": "shape", "Lambda": "function",

	"SGD": "learning_rate momentum", "Adam": "learning_rate beta_1 beta_2 epsilon", "AdamW": "learning_rate weight_decay", "RMSprop": "learning_rate rho",
	"ExponentialDecay": "initial_learning_rate decay_steps decay_rate staircase", "PiecewiseConstantDecay": "boundaries values",
	"CosineDecay": "initial_learning_rate decay_steps alpha", "TopKCategoricalAccuracy": "k",
	"CategoricalCrossentropy": "from_logits label_smoothing", "BinaryCrossentropy": "from_logits label_smoothing", "SparseCategoricalCrossentropy": "from_logits",

	"EarlyStopping": "monitor min_delta patience verbose mode", "ReduceLROnPlateau": "monitor factor patience verbose mode",
	"ModelCheckpoint": "filepath monitor verbose save_best_only save_weights_only mode", "CSVLogger": "filename separator append",
	"TensorBoard": "log_dir histogram_freq", "LearningRateScheduler": "schedule verbose",

	"L1": "l1", "L2": "l2", "L1L2": "l1 l2", "MaxNorm": "max_value axis", "Constant": "value",
	"RandomNormal": "mean stddev seed", "TruncatedNormal": "mean stddev seed", "RandomUniform": "minval maxval seed",
}

// currentName returns today's name for an older or shorter one.
func currentName(name string) string {
	return cmp.Or(map[string]string{
		"Convolution2D": "Conv2D", "SeparableConvolution2D": "SeparableConv2D", "MaxPool2D": "MaxPooling2D", "AvgPool2D": "AveragePooling2D",
		"GlobalAvgPool2D": "GlobalAveragePooling2D", "GlobalMaxPool2D": "GlobalMaxPooling2D",
		"l1": "L1", "l2": "L2", "l1_l2": "L1L2", "maxnorm": "MaxNorm", "max_norm": "MaxNorm", "unit_norm": "UnitNorm", "non_neg": "NonNeg",
		"adam": "Adam", "sgd": "SGD", "rmsprop": "RMSprop", "adamw": "AdamW", "muon": "Muon",
	}[name], name)
}

var oldArguments = map[value]string{
	"lr": "learning_rate", "border_mode": "padding", "subsample": "strides", "nb_filter": "filters", "output_dim": "units",
	"init": "kernel_initializer", "W_regularizer": "kernel_regularizer", "b_regularizer": "bias_regularizer", "W_constraint": "kernel_constraint",
	"bias": "use_bias", "p": "rate", "nb_epoch": "epochs", "generator": "x", "input": "inputs", "output": "outputs",
	"dim_ordering": "data_format", "nb_worker": "workers", "pickle_safe": "use_multiprocessing", "max_q_size": "max_queue_size", "show_accuracy": "verbose",
}

func renamed(args *dict) *dict {
	current := &dict{open: args.open}
	for _, key := range args.keys {
		if name, old := oldArguments[key]; old {
			current.set(name, args.get(key))
		} else {
			current.set(key, args.get(key))
		}
	}
	return current
}

func (in *interpreter) callKeras(name external, c call) (value, bool) {
	last := currentName(name.last())
	if among(last, "set_seed set_random_seed") && name.isKeras() || name == "numpy.random.seed" && in.seed == nil {
		if seed, ok := c.first().(int); ok {
			in.seed = seed
		}
		return nil, true
	}
	switch {
	case !name.isKeras() || last == "":
		return nil, false
	case last == "image_data_format":
		return "channels_last", true
	case last == "image_dim_ordering":
		return "tf", true
	case among(last, "set_image_data_format set_image_dim_ordering"):
		in.channelsFirst = c.first() != "channels_last" && c.first() != "tf"
		return nil, true
	case among(last, "set_value set_global_policy set_floatx"):
		in.unfollowed(c.origin)
		return nil, true
	case among(last, "plot_model save_model model_to_dot"):
		return nil, true
	case among(last, "Sequential Model clone_model load_model model_from_json"):
		return in.makeModel(last, c), true
	case slices.Contains(applications.Names(), last):
		return in.application(last, c), true
	case among(last, "add subtract multiply average maximum minimum concatenate") && strings.Contains(string(name), "layers"):
		args := c.named("inputs axis")
		merging := &object{class: strings.ToUpper(last[:1]) + last[1:], args: args.without("inputs"), origin: c.origin}
		return in.applyCall(merging, call{[]value{args.get("inputs")}, &dict{}, c.origin}), true
	case last == "Input":
		return in.input(c.named("shape").get("shape"), c.origin), true
	case unicode.IsUpper(rune(last[0])) && strings.Contains(string(name), "applications"):
		m := in.newModel(c.origin)
		m.input.shape = c.keywords.get("input_shape")
		m.problems = []remark{remarkf(c.origin, "%s is not among Staghorn's bases (%s); put one of them first among the layers", last, strings.Join(applications.Names(), ", "))}
		m.output = in.apply(&object{class: last, args: &dict{}, origin: c.origin, problems: m.problems}, c.origin, m.input).(*tensor)
		return m, true
	case unicode.IsUpper(rune(last[0])) || strings.Contains(string(name), "initializers"):
		return in.newObject(name, c), true
	}
	return nil, false
}

const oldKernel = "Convolution2D(n, 3, 3) is read as in Keras 1, a kernel of 3 by 3; today's Keras takes the last number for the stride"

func (in *interpreter) newObject(name external, c call) *object {
	class := currentName(name.last())
	o := &object{class: class, origin: c.origin, born: in.steps}
	if class == "Conv2D" && len(c.positional) == 3 && name.in("keras") && isScalar(c.positional[2]) && c.positional[1] == c.positional[2] {
		c.positional = []value{c.positional[0], c.positional[1]}
		if name.last() == class {
			o.problems = []remark{remarkf(c.origin, "the third number is the kernel's width up to Keras 2.3, and the stride since; add strides if you meant those")}
		} else {
			in.note(c.origin, oldKernel)
		}
	}
	o.args = renamed(c.named(signatures[class]))
	if name.last() == "l1_l2" && strings.HasPrefix(string(name), "tensorflow") {
		o.args = dictOf("l1", o.args.or("l1", 0.01), "l2", o.args.or("l2", 0.01))
	}
	if o.args.has("trainable") {
		in.setLayerAttribute(o, "trainable", o.args.get("trainable"), c.origin)
	}
	return o
}

func (in *interpreter) objectMethod(o *object, name string, c call) value {
	switch {
	case o.class == "CLAHE" && name == "apply":
		return equalized(c.first(), dictOf("clahe", o.args), c.origin)
	case !strings.HasPrefix(name, "get_") && name != "count_params":
		o.problems = append(o.problems, changedBy(c.origin))
	}
	return unknown{c.origin}
}

func changedBy(n *node) remark {
	return remarkf(n, "%s may change the model and was not followed; state what it does (model.from starts from saved weights)", n.excerpt())
}

// escape records that code which is not followed was handed a model or a layer.
func (in *interpreter) escape(c call) {
	for _, argument := range append(slices.Clone(c.positional), c.keywords.get("model")) {
		if subclassed, ok := argument.(*instance); ok && subclassed.model != nil {
			argument = subclassed.model
		}
		if m, ok := argument.(*model); ok {
			m.problems = append(m.problems, changedBy(c.origin))
		}
	}
}
