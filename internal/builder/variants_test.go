package builder_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/builder"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/keras"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func newBase(t *testing.T, name string, options applications.Options) *layers.Model {
	t.Helper()
	model, err := applications.New(name, layers.Shape{32, 32, 3}, options)
	testkit.Must(t, err)
	return model
}

func architectureOf(t *testing.T, model *layers.Model) string {
	t.Helper()
	model.Name = "model"
	text, err := keras.ArchitectureJSON(model)
	testkit.Must(t, err)
	return string(text)
}

// savedWithRecipe stands for an export without writing its weights.
type savedWithRecipe struct {
	builder.Files
	model *layers.Model
}

func (s savedWithRecipe) Read(string, string, config.Preprocess) (*builder.Saved, error) {
	return &builder.Saved{Model: s.model, Stored: &config.Preprocess{TargetSize: [2]int{32, 32}}}, nil
}

func TestAnExportAsWeightsKeepsItsVariant(t *testing.T) {
	for name, variants := range map[string][]applications.Options{
		"EfficientNetB0":   {{}, {ImageNet: true}, {Timm: true}, {Timm: true, FromTensorFlow: true}},
		"EfficientNetV2B0": {{}, {NoPreprocessing: true}},
		"MobileNetV3Small": {{}, {NoPreprocessing: true}, {Timm: true}},
		"ConvNeXtTiny":     {{}, {NoPreprocessing: true}, {Timm: true}},
	} {
		cfg, err := config.Parse(fmt.Appendf(nil, "model: {layers: [%s: {weights: %q, include_top: false}]}", name, t.TempDir()))
		testkit.Must(t, err)
		for _, options := range variants {
			saved := newBase(t, name, options)
			built, err := builder.Build(t.Context(), cfg, savedWithRecipe{model: saved})
			testkit.Must(t, err)
			if architectureOf(t, built.Model) != architectureOf(t, saved) {
				t.Errorf("%s with %+v came back with other layers", name, options)
			}
		}
	}
}

func TestAnExportForRawPixelsIsRefusedAsWeights(t *testing.T) {
	model, path := newBase(t, "MobileNetV3Small", applications.Options{Timm: true}), filepath.Join(t.TempDir(), "raw.h5")
	model.Initialize(1)
	recipe := config.Preprocess{TargetSize: [2]int{32, 32}, PreprocessInput: "torch"}.WithDefaults()
	raw, err := (&savedmodels.Description{Model: model, Preprocess: &recipe}).ForRawPixels()
	testkit.Must(t, err)
	testkit.Must(t, raw.Save(path, false))
	if _, _, err := build(t, fmt.Sprintf("model: {layers: [MobileNetV3Small: {weights: %q}]}", path)); err == nil || !strings.Contains(err.Error(), "raw pixels") {
		t.Errorf("got %v", err)
	}
}

// publishedStatistics stands for a file of only weights, with the statistics of EfficientNet's release.
type publishedStatistics struct{ builder.Files }

func (publishedStatistics) Read(string, string, config.Preprocess) (*builder.Saved, error) {
	return nil, fmt.Errorf("holds only weights")
}

func (publishedStatistics) LoadWeights(model *layers.Model, _ string) error {
	weights := model.Node("normalization").Weights
	weights[0].Values, weights[1].Values = []float32{0.485, 0.456, 0.406}, []float32{0.229, 0.224, 0.225}
	return nil
}

func TestEfficientNetStandardizesWithItsPublishedStatistics(t *testing.T) {
	cfg, err := config.Parse(fmt.Appendf(nil, "model: {layers: [EfficientNetB0: {weights: %q, input_shape: [32, 32, 3]}]}", t.TempDir()))
	testkit.Must(t, err)
	byPath, err := builder.Build(t.Context(), cfg, publishedStatistics{})
	testkit.Must(t, err)
	testkit.Must(t, byPath.LoadWeights(t.Context(), nil))
	byName, _, err := build(t, "model: {layers: [EfficientNetB0: {weights: imagenet, input_shape: [32, 32, 3]}]}")
	testkit.Must(t, err)
	testkit.Must(t, publishedStatistics{}.LoadWeights(byName.Model, ""))

	var image, want []float32
	for i, random := 0, rand.New(rand.NewPCG(1, 1)); i < 32*32*3; i++ {
		image = append(image, 255*random.Float32())
		want = append(want, (image[i]/255-[]float32{0.485, 0.456, 0.406}[i%3])/[]float32{0.229, 0.224, 0.225}[i%3])
	}
	for source, model := range map[string]*layers.Model{"a path": byPath.Model, "imagenet": byName.Model} {
		scaling := model.Until(model.Node("stem_conv_pad").Inputs[0])
		scaling.Initialize(1)
		testkit.Close(t, source, logitsOf(t, scaling, image, network.Options{}), want, 1e-5)
	}
}

func TestArgumentsOfTheTopAndOfStochasticDepth(t *testing.T) {
	for arguments, want := range map[string]string{
		"EfficientNetB0: {weights: none}":                                    "softmax [0.025 0.05 0.075 0.088 0.113 0.125 0.15 0.163 0.175 0.2]",
		"EfficientNetB0: {weights: none, drop_connect_rate: 0}":              "softmax [0.2]",
		`EfficientNetB0: {weights: "hf:timm/efficientnet_b0.ra_in1k"}`:       "softmax [0.2]",
		"MobileNetV3Small: {dropout_rate: 0.5, classifier_activation: null}": "linear [0.5]",
		"VGG16: {classifier_activation: sigmoid}":                            "sigmoid []",
	} {
		built, _, err := build(t, "model: {layers: ["+arguments+"]}")
		testkit.Must(t, err)
		var rates []string
		for _, node := range built.Base {
			if dropout, is := node.Layer.(*layers.Dropout); is {
				rates = append(rates, fmt.Sprint(float64(int(1000*dropout.Rate+0.501))/1000))
			}
		}
		if got := fmt.Sprint(built.Model.FinalActivation(), " ", rates); got != want {
			t.Errorf("%s: got %s, want %s", arguments, got, want)
		}
	}
}

// tools/checks/timm_agreement.py holds the values against timm. These names are from its models.
func TestLayersHaveTimmsModules(t *testing.T) {
	for name, want := range map[string]map[string]string{
		"EfficientNetB1": {"block1b_project_conv": "blocks.0.1.conv_pw", "block1b_project_bn": "blocks.0.1.bn2",
			"block6e_project_conv": "blocks.5.4.conv_pwl", "block6e_se_expand": "blocks.5.4.se.conv_expand"},
		"EfficientNetV2B0": {"block1a_project_conv": "blocks.0.0.conv", "block2b_expand_conv": "blocks.1.1.conv_exp", "block4a_bn": "blocks.3.0.bn2"},
		"MobileNetV3Large": {"expanded_conv_depthwise": "blocks.0.0.conv_dw", "expanded_conv_11_expand": "blocks.4.1.conv_pw", "conv_1_bn": "blocks.6.0.bn1"},
		"ConvNeXtTiny": {"convnext_tiny_downsampling_conv_0": "stages.1.downsample.1", "layer_normalization": "head.norm",
			"convnext_tiny_stage_2_block_8_layer_scale": "stages.2.blocks.8.gamma"},
	} {
		base := newBase(t, name, applications.Options{Timm: true})
		modules, taken := applications.Describe(name).Timm.Modules(base), []string{""}
		for layer, module := range want {
			if got := modules[base.Node(layer)]; got != module {
				t.Errorf("%s: %s is %q, want %q", name, layer, got, module)
			}
		}
		for _, node := range base.Nodes {
			if len(node.Weights) > 0 && slices.Contains(taken, modules[node]) {
				t.Errorf("%s: %s has no module of its own, got %q", name, node.Name, modules[node])
			}
			taken = append(taken, modules[node])
		}
	}
}
