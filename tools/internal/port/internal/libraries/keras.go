package libraries

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

var LayerNames = layers.Spellings()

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

var oldArguments = map[python.Value]python.Value{
	"lr": "learning_rate", "border_mode": "padding", "subsample": "strides", "nb_filter": "filters", "output_dim": "units",
	"init": "kernel_initializer", "W_regularizer": "kernel_regularizer", "b_regularizer": "bias_regularizer", "W_constraint": "kernel_constraint",
	"bias": "use_bias", "p": "rate", "nb_epoch": "epochs", "generator": "x", "input": "inputs", "output": "outputs",
	"dim_ordering": "data_format", "nb_worker": "workers", "pickle_safe": "use_multiprocessing", "max_q_size": "max_queue_size", "show_accuracy": "verbose",
}

func renamed(args *python.Dict) *python.Dict {
	current := &python.Dict{Open: args.Open}
	for _, key := range args.Keys {
		current.Set(cmp.Or(oldArguments[key], key), args.Get(key))
	}
	return current
}

func (in *tracer) callKeras(name python.External, c python.Call) (python.Value, bool) {
	last := currentName(name.Last())
	if python.Among(last, "set_seed set_random_seed") && IsKeras(name) || name == "numpy.random.seed" && in.seed == nil {
		if seed, ok := c.First().(int); ok {
			in.seed = seed
		}
		return nil, true
	}
	switch {
	case !IsKeras(name) || last == "":
		return nil, false
	case last == "image_data_format":
		return "channels_last", true
	case last == "image_dim_ordering":
		return "tf", true
	case python.Among(last, "set_image_data_format set_image_dim_ordering"):
		in.channelsFirst = c.First() != "channels_last" && c.First() != "tf"
		return nil, true
	case python.Among(last, "set_value set_global_policy set_floatx"):
		in.Unfollowed(c.Origin)
		return nil, true
	case python.Among(last, "plot_model save_model model_to_dot"):
		return nil, true
	case python.Among(last, "Sequential Model clone_model load_model model_from_json"):
		return in.makeModel(last, c), true
	case slices.Contains(applications.Names(), last):
		return in.application(last, c), true
	case python.Among(last, "add subtract multiply average maximum minimum concatenate") && strings.Contains(string(name), "layers"):
		args := c.Named("inputs axis")
		merging := &Object{Class: strings.ToUpper(last[:1]) + last[1:], Args: args.Without("inputs"), Origin: c.Origin}
		return in.applyCall(merging, python.CallWith(c.Origin, args.Get("inputs"))), true
	case last == "Input":
		return &Tensor{Shape: c.Named("shape").Get("shape"), Origin: c.Origin}, true
	case unicode.IsUpper(rune(last[0])) && strings.Contains(string(name), "applications"):
		m := in.newModel(c.Origin)
		m.input.Shape = c.Keywords.Get("input_shape")
		m.problems = []python.Remark{python.Remarkf(c.Origin, "%s is not among Staghorn's bases (%s); put one of them first among the layers", last, strings.Join(applications.Names(), ", "))}
		m.output = in.apply(&Object{Class: last, Args: &python.Dict{}, Origin: c.Origin, Problems: m.problems}, c.Origin, m.input).(*Tensor)
		return m, true
	case unicode.IsUpper(rune(last[0])) || strings.Contains(string(name), "initializers"):
		return in.newObject(name, c), true
	}
	return nil, false
}

const oldKernel = "Convolution2D(n, 3, 3) is read as in Keras 1, a kernel of 3 by 3; today's Keras takes the last number for the stride"

func (in *tracer) newObject(name python.External, c python.Call) *Object {
	class := currentName(name.Last())
	o := &Object{Class: class, Origin: c.Origin, born: in.Steps}
	if class == "Conv2D" && len(c.Positional) == 3 && name.In("keras") && python.IsScalar(c.Positional[2]) && c.Positional[1] == c.Positional[2] {
		c.Positional = []python.Value{c.Positional[0], c.Positional[1]}
		if name.Last() == class {
			o.Problems = []python.Remark{python.Remarkf(c.Origin, "the third number is the kernel's width up to Keras 2.3, and the stride since; add strides if you meant those")}
		} else {
			in.note(c.Origin, oldKernel)
		}
	}
	o.Args = renamed(c.Named(signatures[class]))
	if name.Last() == "l1_l2" && strings.HasPrefix(string(name), "tensorflow") {
		o.Args = python.DictOf("l1", o.Args.Or("l1", 0.01), "l2", o.Args.Or("l2", 0.01))
	}
	if o.Args.Has("trainable") {
		in.setLayerAttribute(o, "trainable", o.Args.Get("trainable"), c.Origin)
	}
	return o
}

func (in *tracer) objectMethod(o *Object, name string, c python.Call) python.Value {
	switch {
	case o.Class == "CLAHE" && name == "apply":
		return equalized(c.First(), python.DictOf("clahe", o.Args), c.Origin)
	case !strings.HasPrefix(name, "get_") && name != "count_params":
		o.Problems = append(o.Problems, changedBy(c.Origin))
	}
	return python.Unknown{Origin: c.Origin}
}

func changedBy(n *python.Node) python.Remark {
	return python.Remarkf(n, "%s may change the model and was not followed; state what it does (model.from starts from saved weights)", n.Excerpt())
}

// OnUnknownCall records that code which is not followed was handed a model or a layer.
func (in *tracer) OnUnknownCall(c python.Call) {
	for _, argument := range append(slices.Clone(c.Positional), c.Keywords.Get("model")) {
		if self, ok := argument.(*python.Instance); ok && in.subclassed[self] != nil {
			argument = in.subclassed[self]
		}
		if m, ok := argument.(*Model); ok {
			m.problems = append(m.problems, changedBy(c.Origin))
		}
	}
}

func IsKeras(e python.External) bool {
	return e.In("keras", "tensorflow", "tf_keras", "keras_preprocessing")
}

// Object is a library's class with its arguments by name: a layer, an optimizer, a callback.
type Object struct {
	Class  string
	Args   *python.Dict
	Origin *python.Node
	born   int

	Frozen    bool
	Thawed    bool // its trainable was set to True
	trainedBy *Model
	Problems  []python.Remark
	output    *Tensor   // of its first call
	Parts     []*Object // a base's layers, in Keras' order
	ByName    bool      // get_layer found it by its name
	isStack   bool      // the base has no branches
	Base      *Model    // the application or saved model that this is a part of
}

// WithoutKey returns a problem for each argument that is on.
func WithoutKey(args *python.Dict, n *python.Node) []python.Remark {
	on := slices.DeleteFunc(slices.Clone(args.Keys), func(key python.Value) bool { return !python.IsOn(args.Get(key)) })
	return python.Each(on, func(key python.Value) python.Remark {
		return python.Remarkf(n, "the argument %v has no key; do without it", key)
	})
}
