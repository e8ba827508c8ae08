package builder

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// source is where an application's weights come from. They decide the variant of the architecture
// and the preprocessing together with it.
type source interface {
	configure(options *applications.Options) error
	preprocess() config.Preprocess
	load(ctx context.Context, base *layers.Model, options applications.Options, notify func(string)) error
}

// application is a well-known architecture as the base of a model.
type application struct {
	applications.Arguments
	name    string
	spec    config.Spec
	source  source        // nil: random weights
	whole   *layers.Model // before it is cut
	options applications.Options
}

func newApplication(ctx context.Context, files Files, spec config.Spec, isLast bool) (*application, error) {
	a := &application{Weights: "imagenet", spec: spec}
	a.name, _ = schema.Choose("", spec.Name, applications.Names())
	if stated, _ := spec.Split("weights"); len(stated.Args) > 0 {
		a.Weights = "none" // stays so for a null
	}
	if stated, _ := spec.Split("classifier_activation"); len(stated.Args) > 0 {
		a.ClassifierActivation = layers.ActivationLinear // likewise
	}
	if err := spec.Decode(&a.Arguments); err != nil {
		return nil, err
	}
	if a.IncludeTop = cmp.Or(a.IncludeTop, &isLast); *a.IncludeTop && a.Pooling != "" && a.Pooling != "none" {
		return nil, spec.Errorf("pooling needs include_top: false")
	}
	if err := a.findSource(ctx, files); err != nil {
		return nil, spec.Errorf("weights: %w", err)
	}
	return a, nil
}

func (a *application) findSource(ctx context.Context, files Files) (err error) {
	word, release := strings.ToLower(a.Weights), kerasRelease{a.name, files, a.noPreprocessing()}
	switch {
	case word == "none":
		a.Weights = word
	case word == "imagenet" && applications.Describe(a.name).KerasFile == nil:
		a.Weights = applications.Describe(a.name).HubWeights
		return a.findSource(ctx, files)
	case word == "imagenet":
		a.Weights, a.source = word, release
	case strings.HasPrefix(word, "hf:") && a.name == dinov2Name:
		dinov2, err := dinov2FromHub(ctx, strings.TrimSpace(a.Weights[len("hf:"):]))
		a.source, a.Weights = dinov2, dinov2.hub.String()
		return err
	case strings.HasPrefix(word, "hf:"):
		timm, err := timmFromHub(ctx, a.name, strings.TrimSpace(a.Weights[len("hf:"):]))
		a.source, a.Weights = timm, timm.hub.String()
		return err
	default:
		a.Weights = a.spec.ResolvePath("weights", a.Weights)
		if _, err := os.Stat(a.Weights); err != nil {
			return fmt.Errorf("must be imagenet, none, hf:OWNER/NAME[@REVISION] or the path of a file: %w", err)
		}
		switch {
		case !strings.EqualFold(filepath.Ext(a.Weights), ".safetensors"):
			a.source = newKerasFile(release, a.Weights)
		case a.name == dinov2Name:
			a.source, err = dinov2FromFile(a.Weights)
		default:
			a.source, err = timmFromFile(a.name, a.Weights)
		}
	}
	return err
}

func (a *application) noPreprocessing() bool {
	return a.IncludePreprocessing != nil && !*a.IncludePreprocessing
}

var poolingClasses = map[string]string{"avg": "GlobalAveragePooling2D", "max": "GlobalMaxPooling2D"}

// chooseOptions works out the form of the architecture from the arguments and the weights.
func (a *application) chooseOptions() error {
	a.options = applications.Options{ClassifierActivation: a.ClassifierActivation, NoPreprocessing: a.noPreprocessing(),
		Alpha: a.Alpha, DepthMultiplier: a.DepthMultiplier, Minimalistic: a.Minimalistic,
		Dropout: a.Dropout, DropoutRate: a.DropoutRate, DropConnectRate: a.DropConnectRate}
	if *a.IncludeTop {
		a.options.Classes = cmp.Or(a.Classes, 1000)
	} else if applications.Describe(a.name).PoolsWithin && a.CutAt == "" {
		a.options.Pooling = poolingClasses[a.Pooling]
	}
	if a.source == nil {
		return nil
	}
	return a.source.configure(&a.options)
}

// appendTo builds the architecture on the model's output, and returns its nodes.
func (a *application) appendTo(model *layers.Model) ([]*layers.Node, error) {
	input := model.Output().Shape
	if a.InputShape != nil && layers.Shape(a.InputShape).String() != input.String() {
		return nil, fmt.Errorf("input_shape is %v, but its input has %v; change it or preprocess.target_size", layers.Shape(a.InputShape), input)
	}
	if a.source != nil && input[len(input)-1] != 3 {
		return nil, fmt.Errorf("pretrained weights take 3 channels, got shape %v; use preprocess.color_mode: rgb", input)
	}
	err := a.chooseOptions()
	if err != nil {
		return nil, err
	}
	if a.whole, err = applications.New(a.name, input, a.options); err != nil {
		return nil, err
	}
	base, err := cut(a.whole, a.CutAt)
	if err != nil {
		return nil, fmt.Errorf("cut_at: %w", err)
	}
	nodes, err := model.Append(base)
	if err != nil {
		return nil, err
	}
	pooling, err := a.poolingLayers(model.Output().Shape)
	if err != nil {
		return nil, err
	}
	for _, spec := range pooling {
		pool, err := model.Add(spec)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, pool)
	}
	return nodes, Freeze(nodes, a.Freezing)
}

func (a *application) poolingLayers(output layers.Shape) ([]config.Spec, error) {
	switch own := applications.Describe(a.name).Pool; {
	case a.Pooling == "" || a.Pooling == "none" || a.options.Pooling != "":
		return nil, nil
	case own != nil:
		return own(a.Pooling, output, a.options), nil
	case a.Pooling == "token":
		return nil, fmt.Errorf("pooling must be avg, max or none, since %s has no class token, got token", a.name)
	}
	return []config.Spec{config.Named(poolingClasses[a.Pooling], nil)}, nil
}

func (a *application) load(ctx context.Context, notify func(string)) error {
	if a.source == nil {
		return nil
	}
	if err := a.source.load(ctx, a.whole, a.options, notify); err != nil {
		return a.spec.Errorf("weights: %w", err)
	}
	return nil
}

func (a *application) resolved() (config.Spec, error) {
	spec, err := schema.SpecOf(a.name, a.Arguments)
	spec.Line = a.spec.Line
	return spec, err
}
