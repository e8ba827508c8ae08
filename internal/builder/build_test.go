package builder_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

func TestFreezing(t *testing.T) {
	for arguments, want := range map[string]string{
		"VGG16: {trainable: false}":                                                      "",
		"VGG16: {train_from: block5_conv2}":                                              "block5_conv2 block5_conv3",
		"VGG16: {train_last: 2, trainable: false}":                                       "block5_conv3",
		"VGG16: {cut_at: block2_conv1}":                                                  "block1_conv1 block1_conv2 block2_conv1",
		"ResNet50: {cut_at: conv2_block1_1_relu, train_batch_norm: true}":                "conv1_bn conv2_block1_1_bn",
		"ResNet50: {cut_at: conv2_block1_1_relu, train_batch_norm: false}":               "conv1_conv conv2_block1_1_conv",
		"ResNet50: {cut_at: conv2_block1_1_relu, train_batch_norm: true, train_last: 3}": "conv1_bn conv2_block1_1_conv conv2_block1_1_bn",
	} {
		built, _, err := build(t, "model: {layers: ["+arguments+", Flatten]}")
		testkit.Must(t, err)
		var trained []string
		for _, node := range built.Base {
			if len(node.TrainedWeights()) > 0 {
				trained = append(trained, node.Name)
			}
		}
		if got := strings.Join(trained, " "); got != want {
			t.Errorf("%s trains %q, want %q", arguments, got, want)
		}
	}
}

func TestPreprocessingFollowsFromTheWeights(t *testing.T) {
	for text, want := range map[string]string{
		"model: {layers: [Xception]}": "{target_size: 299, preprocess_input: xception}",
		`{preprocess: {preprocess_input: efficientnet}, model: {layers: [EfficientNetB0: {weights: "hf:timm/efficientnet_b0.ra_in1k"}]}}`: "{target_size: 224, " +
			"interpolation: bicubic, resize_mode: crop, crop_fraction: 0.875, preprocess_input: torch}",

		"model: {layers: [EfficientNetB3]}":                                                "{target_size: 300, preprocess_input: efficientnet}",
		"model: {layers: [ConvNeXtTiny: {include_preprocessing: false}]}":                  "{target_size: 224, preprocess_input: torch}",
		"model: {layers: [EfficientNetV2S: {include_preprocessing: false}]}":               "{target_size: 384, preprocess_input: none, rescale: 1/128, mean: [1]}",
		"model: {layers: [VGG19: {weights: null}]}":                                        "{}",
		"model: {layers: [VGG19: {weights: None}]}":                                        "{}",
		"model: {layers: [VGG19: {input_shape: [64, 48, 3]}, Flatten]}":                    "{target_size: [64, 48], preprocess_input: vgg19}",
		"{preprocess: {preprocess_input: none, rescale: 1/255}, model: {layers: [VGG19]}}": "{target_size: 224, preprocess_input: none, rescale: 1/255}",
		"{preprocess: {target_size: 256}, model: {layers: [ResNet18]}}":                    "{target_size: 256, interpolation: bicubic, resize_mode: crop, crop_fraction: 0.95, preprocess_input: torch}",
	} {
		_, cfg, err := build(t, text)
		testkit.Must(t, err)
		wanted := config.Preprocess{}.WithDefaults()
		testkit.Must(t, schema.Unmarshal([]byte(want), &wanted))
		if !reflect.DeepEqual(cfg.Preprocess, wanted) {
			t.Errorf("%s: got %+v, want %+v", text, cfg.Preprocess, wanted)
		}
		resolved, err := schema.MarshalYAML(cfg)
		testkit.Must(t, err)
		if _, again, err := build(t, string(resolved)); err != nil || !reflect.DeepEqual(again.Preprocess, wanted) {
			t.Errorf("%s, resolved and built again: got %+v, %v", text, again.Preprocess, err)
		}
	}
}

func TestMistakesAboutABase(t *testing.T) {
	for text, want := range map[string]string{
		"{preprocess: {rescale: 1/255}, model: {layers: [VGG19]}}":           "scale the pixels twice",
		"{preprocess: {featurewise_center: true}, model: {layers: [VGG19]}}": "scale the pixels twice",
		"model: {layers: [Rescaling: 1/255, MobileNetV2]}":                   "Rescaling: the weights of MobileNetV2 bring their own scaling",
		"{preprocess: {target_size: 16}, model: {layers: [VGG19]}}":          "VGG19: does not fit an input of shape (None, 16, 16, 3)",
		"model: {layers: [VGG19: {train_from: block5_conv}]}":                `did you mean one of block5_conv1, block5_conv2,`,
		"model: {layers: [VGG19: {weights: imagnet}]}":                       "must be imagenet, none, hf:OWNER/NAME[@REVISION] or the path of a file",
		`model: {layers: [ResNet50: {weights: "hf:timm/resnet18.a1_in1k"}]}`: `config.json says "resnet18"`,
		`model: {layers: [ResNet50: {weights: "hf:../x"}]}`:                  "is named OWNER/NAME",
		"{preprocess: {rescale: 1/255}, model: {layers: [EfficientNetB0]}}":  "scale the pixels twice",
		"model: {layers: [EfficientNetB0: {include_preprocessing: false}]}":  "takes no include_preprocessing",
		"model: {layers: [ConvNeXtTiny: {minimalistic: true}]}":              "takes no minimalistic, got true",
		"model: {trainable: false, layers: [VGG19]}":                         "belong to model.from",
	} {
		if _, _, err := build(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestASizeSetInGoIsKept(t *testing.T) {
	cfg := config.Default()
	cfg.Preprocess.TargetSize, cfg.Model.Layers = [2]int{256, 256}, []config.Spec{config.Named("VGG16", nil), config.Named("Flatten", nil)}
	built, err := savedmodels.Build(t.Context(), cfg)
	if testkit.Must(t, err); built.Recipe.TargetSize != [2]int{256, 256} {
		t.Errorf("got %v, want 256 x 256 as in YAML", built.Recipe.TargetSize)
	}
}
