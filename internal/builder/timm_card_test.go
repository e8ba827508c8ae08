package builder

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// cards holds keys of a ResNet18's config.json, and the recipe that follows or a part of the error.
var cards = []struct{ keys, set, want string }{
	{keys: `"input_size": [3, 64, 64], "interpolation": "bilinear", "crop_pct": 0.9, "mean": [0.5, 0.5, 0.5], "std": [0.2, 0.2, 0.2]`,
		want: "[64 64] bilinear crop 0.9 none [0.5 0.5 0.5]"},
	{keys: `"pretrained_cfg": {"mean": null}, "crop_pct": 0.5`, want: "[224 224] bicubic crop 0.875 torch []"},
	{keys: `"pretrained_cfg": {"crop_mode": "squash", "crop_pct": 1.0}`, want: "[224 224] bicubic stretch 1 torch []"},
	{keys: `"pretrained_cfg": {"crop_mode": "squash", "crop_pct": 0.9}`, want: "got squash with 0.9"},
	{keys: `"pretrained_cfg": {"crop_mode": "border", "crop_pct": 1.0}`, want: "got border"},
	{keys: `"pretrained_cfg": {"crop_mode": "border"}`, set: "pad", want: "[224 224] bicubic pad 0 torch []"},
	{keys: `"model_args": {"output_stride": 32, "act_layer": "relu", "aa_layer": null, "drop_path_rate": 0.1}`, want: "[224 224] bicubic crop"},
	{keys: `"model_args": {"output_stride": 8}`, want: "got output_stride: 8"},
	{keys: `"model_args": {"act_layer": "silu"}`, want: `got act_layer: "silu"`},
	{keys: `"model_args": {"norm_layer": "groupnorm"}`, want: `got norm_layer: "groupnorm"`},
	{keys: `"input_size": [1, 28, 28]`, want: "must have 3 channels"},
	{keys: `"label_offset": 1`, want: "label_offset in timm's config.json must be 0"},
	{keys: `"hf_hub_filename": "ema.safetensors"`, want: `got "ema.safetensors"`},
}

func cardWith(keys string) []byte { return []byte(`{"architecture": "resnet18", ` + keys + `}`) }

func TestACardIsAppliedOrRefused(t *testing.T) {
	dir := t.TempDir()
	weights := filepath.Join(dir, weightsFile)
	testkit.Must(t, os.WriteFile(weights, nil, 0o666))
	for _, c := range cards {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, cardFile), cardWith(c.keys), 0o666))
		text := fmt.Sprintf("model: {layers: [ResNet18: {weights: %q}]}", weights)
		if c.set != "" {
			text += "\npreprocess: {resize_mode: " + c.set + "}"
		}
		cfg, err := config.Parse([]byte(text))
		testkit.Must(t, err)
		built, err := Build(t.Context(), cfg, nil)
		got := fmt.Sprint(err)
		if err == nil {
			p := built.Recipe.Preprocess
			got = fmt.Sprintln(p.TargetSize, p.Interpolation, p.ResizeMode, p.CropFraction, p.PreprocessInput, p.Mean)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.keys, got, c.want)
		}
	}
}

func TestACardChoosesTheVariantOrIsRefused(t *testing.T) {
	dir := t.TempDir()
	weights := filepath.Join(dir, weightsFile)
	testkit.Must(t, os.WriteFile(weights, nil, 0o666))
	for _, c := range []struct{ base, arguments, card, want string }{
		{"EfficientNetB0", "", `"efficientnet_b0"`, "from TensorFlow false, alpha 0"},
		{"EfficientNetB0", "", `"tf_efficientnet_b0"`, "from TensorFlow true, alpha 0"},
		{"EfficientNetB0", "", `"efficientnet_b0_gn"`, `"efficientnet_b0" or "tf_efficientnet_b0", got one whose config.json says "efficientnet_b0_gn"`},
		{"EfficientNetB0", "", `"efficientnet_b0", "model_args": {"act_layer": "relu"}`, `got act_layer: "relu"`},
		{"EfficientNetB0", "", `"efficientnet_b0", "model_args": {"bn_eps": 0.001}`, "got bn_eps: 0.001"},
		{"ConvNeXtTiny", "", `"convnext_tiny", "model_args": {"head_norm_first": true}`, "got head_norm_first: true"},
		{"MobileNetV3Small", "", `"mobilenetv3_small_050"`, "from TensorFlow false, alpha 0.5"},
		{"MobileNetV3Small", "alpha: 1", `"mobilenetv3_small_100"`, "from TensorFlow false, alpha 1"},
		{"MobileNetV3Small", "alpha: 1", `"mobilenetv3_small_075"`, "must be left out or agree with the weights"},
		{"MobileNetV3Small", "minimalistic: true", `"mobilenetv3_small_100"`, "must be left out or agree with the weights"},
	} {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, cardFile), []byte(`{"architecture": `+c.card+`}`), 0o666))
		cfg, err := config.Parse(fmt.Appendf(nil, "model: {layers: [%s: {weights: %q, %s}]}", c.base, weights, c.arguments))
		testkit.Must(t, err)
		built, err := Build(t.Context(), cfg, nil)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("from TensorFlow %v, alpha %v", built.application.options.FromTensorFlow, built.application.options.Alpha)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.card, got, c.want)
		}
	}
}

func FuzzTimmCard(f *testing.F) {
	for _, c := range cards {
		f.Add(cardWith(c.keys))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		card, err := parseTimmCard(text)
		if err != nil || card.check("ResNet18") != nil {
			return
		}
		if p := card.preprocess(); p.PreprocessInput != "torch" && (len(p.Mean) == 0 || len(p.Std) == 0) {
			t.Errorf("the recipe %+v does not normalize", p)
		}
	})
}
