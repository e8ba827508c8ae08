// Package applications holds the architectures of well-known image models, written as layers. Their
// layers have the names and the order that Keras gives them, or timm's names in timm's ResNets.
//
// Each file registers all that other packages need to know about its architectures.
package applications

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Arguments are those of an application among a model's layers.
type Arguments struct {
	Weights              string                `yaml:"weights"`                                        // imagenet, none, hf:REPO or a path
	IncludeTop           *bool                 `yaml:"include_top"`                                    // nil: true if no layer follows
	Classes              int                   `yaml:"classes,omitempty" min:"1" max:"1000000"`        // 0: 1000
	Pooling              string                `yaml:"pooling,omitempty" choices:"avg max token none"` // token: a transformer's class token
	Alpha                float64               `yaml:"alpha,omitempty" min:"0.1" max:"4"`              // a MobileNet's width; 0: 1
	DepthMultiplier      int                   `yaml:"depth_multiplier,omitempty" min:"1" max:"16"`    // only for MobileNet; 0: 1
	Dropout              *float64              `yaml:"dropout,omitempty" min:"0" below:"1"`            // in MobileNet's top; nil: 0.001
	Minimalistic         bool                  `yaml:"minimalistic,omitempty"`                         // only for MobileNetV3
	DropoutRate          *float64              `yaml:"dropout_rate,omitempty" min:"0" below:"1"`       // in MobileNetV3's top; nil: 0.2
	DropConnectRate      *float64              `yaml:"drop_connect_rate,omitempty" min:"0" max:"0.6"`  // an EfficientNet's stochastic depth; nil: 0.2, or 0 with timm's weights
	IncludePreprocessing *bool                 `yaml:"include_preprocessing,omitempty"`                // for EfficientNetV2, MobileNetV3 and ConvNeXt; nil: true
	ClassifierActivation layers.ActivationName `yaml:"classifier_activation,omitempty"`                // of the top; "": softmax
	InputShape           []int                 `yaml:"input_shape,omitempty,flow"`
	CutAt                string                `yaml:"cut_at,omitempty"`
	config.Freezing      `yaml:",inline"`
}

// Options choose among the forms of an architecture.
type Options struct {
	// Classes adds the top, with so many outputs. 0 leaves it out.
	Classes int
	// ClassifierActivation ends the top. "" means softmax.
	ClassifierActivation layers.ActivationName
	// Pooling is the class of the pooling layer of an architecture that PoolsWithin, or "".
	Pooling string
	// ImageNet asks for the layers that Keras adds only for its ImageNet weights.
	ImageNet bool
	// Timm asks for timm's variant where it differs from Keras'. With FromTensorFlow it is that of timm's
	// tf_ models, which pad and normalize as Keras does.
	Timm, FromTensorFlow bool
	// Transformer sizes DINOv2. The zero value means the small one.
	Transformer Transformer
	// These are the [Arguments] that only some architectures take. The zero value means Keras' default.
	Alpha                                 float64
	DepthMultiplier                       int
	Dropout, DropoutRate, DropConnectRate *float64
	Minimalistic, NoPreprocessing         bool
}

// checkTaken refuses an option that is set and is not among those that an architecture takes.
func (o Options) checkTaken(takes []string) error {
	for _, option := range []struct {
		name  string
		value any
	}{
		{"alpha", o.Alpha}, {"depth_multiplier", o.DepthMultiplier}, {"minimalistic", o.Minimalistic},
		{"dropout", o.Dropout}, {"dropout_rate", o.DropoutRate}, {"drop_connect_rate", o.DropConnectRate},
	} {
		if value := reflect.ValueOf(option.value); !value.IsZero() && !slices.Contains(takes, option.name) {
			return fmt.Errorf("takes no %s, got %v", option.name, reflect.Indirect(value))
		}
	}
	if o.NoPreprocessing && !slices.Contains(takes, "include_preprocessing") {
		return errors.New("takes no include_preprocessing, got false")
	}
	return nil
}

// Architecture is what is known about one application and its published weights.
type Architecture struct {
	// InputSize is the side of the images that Keras' ImageNet weights were trained on, and
	// PreprocessInput the preprocess_input that goes with them.
	InputSize       int
	PreprocessInput string
	// OwnScaling is the recipe that replaces the first layers when include_preprocessing is false.
	OwnScaling config.Preprocess
	// Positional lists the first parameters of Keras' function, in order and with spaces between them.
	Positional string
	// KerasFile returns the path of Keras' ImageNet weights on its server, and their MD5 or SHA-256 hash if
	// Keras publishes one. Where Keras has no weights, it is nil and `weights: imagenet` stands for HubWeights.
	KerasFile  func(input layers.Shape, options Options) (path, hash string, err error)
	HubWeights string
	// Timm is nil if timm's weights do not load into the architecture.
	Timm *Timm
	// Pool returns the layers for a pooling other than none, on an output of that shape. It is nil where
	// that is one global pooling of images.
	Pool func(pooling string, output layers.Shape, options Options) []config.Spec
	// PoolsWithin is true where a layer follows the pooling, which is then among the [Options].
	PoolsWithin bool
	// Recognize sets the options that choose the variant which a saved model holds. It is nil where
	// [Timm.OwnLayer] tells that.
	Recognize func(saved *layers.Model, options *Options)
	// StandIns is true where the layers are not Keras' one for one, since stock layers stand in for its
	// helper layers or ops. Those with weights still have Keras' names and order.
	StandIns bool

	// mode is what a PreprocessInput that is named after the architecture does: caffe, tf, torch or none.
	mode  string
	takes []string // the names of the options that it has beyond Classes and Timm
	build func(*builder, Options)
}

// Timm says how timm's weights map onto an architecture.
type Timm struct {
	// Models maps the architectures that a config.json may name to their width and variant. nil stands
	// for the application's name in lower case.
	Models map[string]Options
	// Modules returns timm's name for each layer.
	Modules func(base *layers.Model) map[*layers.Node]string
	// Top lists how the names of the top's tensors begin.
	Top []string
	// OwnLayer names a layer that only timm's variant has, or is "" if there is one variant.
	OwnLayer string
}

var architectures = map[string]Architecture{}

const usualPositional = "include_top weights input_tensor input_shape pooling classes"

// kerasFile is [Architecture.KerasFile] for weights that Keras publishes with and without the top.
func kerasFile(stem, md5, md5WithoutTop string) func(layers.Shape, Options) (string, string, error) {
	return shortKerasFile(stem+kerasFileInfix, md5, md5WithoutTop)
}

// shortKerasFile is [kerasFile] for the newer names, which say nothing of the kernels' order.
func shortKerasFile(stem, hash, hashWithoutTop string) func(layers.Shape, Options) (string, string, error) {
	return func(_ layers.Shape, options Options) (string, string, error) {
		if options.Classes == 0 {
			return stem + "_notop.h5", hashWithoutTop, nil
		}
		return stem + ".h5", hash, nil
	}
}

const kerasFileInfix = "_weights_tf_dim_ordering_tf_kernels"

// Names returns the names of the architectures.
func Names() []string { return slices.Sorted(maps.Keys(architectures)) }

// Describe returns the architecture that has one of the [Names].
func Describe(name string) Architecture { return architectures[name] }

// PreprocessModes maps each value of preprocess_input to what it does: none, caffe, tf or torch.
func PreprocessModes() map[string]string {
	modes := map[string]string{"none": "none", "caffe": "caffe", "tf": "tf", "torch": "torch"}
	for _, a := range architectures {
		if a.mode != "" {
			modes[a.PreprocessInput] = a.mode
		}
	}
	return modes
}

// New returns an architecture for an input of shape (height, width, channels), without weight values.
func New(name string, input layers.Shape, options Options) (*layers.Model, error) {
	name, err := schema.Choose("application", name, Names())
	if err != nil {
		return nil, err
	}
	if len(input) != 3 {
		return nil, fmt.Errorf("%s takes images, got an input of shape %v", name, input)
	}
	architecture := architectures[name]
	if err := options.checkTaken(architecture.takes); err != nil {
		return nil, err
	}
	model, err := layers.NewModel(name, input)
	if err != nil {
		return nil, err
	}
	b := &builder{model: model}
	architecture.build(b, options)
	if b.err != nil {
		return nil, fmt.Errorf("does not fit an input of shape %v: %w", input, errors.Unwrap(b.err))
	}
	if architecture.KerasFile != nil && !options.Timm {
		model.Nodes = model.InKerasOrder() // which train_from and train_last count in
	}
	return model, nil
}
