package builder_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training"
)

// tinyDINOv2 is a folder with a random classifier in each layout, and what each computes for an image.
type tinyDINOv2 struct {
	dir    string
	Image  []float32
	Logits map[string][]float32
}

func (d tinyDINOv2) weights(layout string) string {
	return filepath.Join(d.dir, layout, "model.safetensors")
}

func TestDINOv2(t *testing.T) {
	d := tinyDINOv2{dir: t.TempDir()}
	testkit.Python(t, "testdata/dinov2.py", d.dir, &d)
	t.Run("layouts", d.testLayouts)
	t.Run("pooling", d.testPooling)
	t.Run("training", d.testTraining)
	t.Run("tensors", d.testTensors)
}

func (d tinyDINOv2) testLayouts(t *testing.T) {
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, filepath.Join(d.dir, strings.NewReplacer("/owner", "", "/resolve/main", "").Replace(r.URL.Path)))
	}))
	defer hub.Close()
	for name, value := range map[string]string{"HF_ENDPOINT": hub.URL, "HF_HOME": t.TempDir(), "HF_HUB_CACHE": "", "STAGHORN_CACHE": t.TempDir(), "HF_HUB_OFFLINE": ""} {
		t.Setenv(name, value)
	}
	if len(d.Logits) != 4 {
		t.Fatalf("got %d layouts", len(d.Logits))
	}
	for layout, want := range d.Logits {
		for weights, stockOps := range map[string]bool{d.weights(layout): true, "hf:owner/" + layout: false} {
			built, err := load(t, fmt.Sprintf("{preprocess: {target_size: [42, 84]}, model: {layers: [DINOv2: {weights: %q, classes: 5}]}}", weights))
			testkit.Must(t, err)
			testkit.Close(t, weights, logitsOf(t, built.Model, d.Image, network.Options{StockOps: stockOps}), want, 1e-4)
		}
	}
}

func (d tinyDINOv2) testPooling(t *testing.T) {
	output := func(pooling string) []float32 {
		built, err := load(t, fmt.Sprintf("{preprocess: {target_size: [42, 84]}, model: {layers: [DINOv2: {weights: %q, pooling: %s}, Flatten]}}",
			d.weights("timm_registers"), pooling))
		testkit.Must(t, err)
		return logitsOf(t, built.Model, d.Image, network.Options{})
	}
	const width, patches = 12, 18
	tokens := slices.Collect(slices.Chunk(output("none"), width))
	mean, most := make([]float32, width), slices.Clone(tokens[len(tokens)-1])
	for _, patch := range tokens[len(tokens)-patches:] {
		for i, value := range patch {
			mean[i], most[i] = mean[i]+value/patches, max(most[i], value)
		}
	}
	for pooling, want := range map[string][]float32{"token": tokens[0], "avg": mean, "max": most} {
		testkit.Close(t, pooling, output(pooling), want, 1e-5)
	}
}

// testTraining trains the last block, and then goes on from that run with the whole model.
func (d tinyDINOv2) testTraining(t *testing.T) {
	images := t.TempDir()
	testkit.Must(t, shapes.Draw(images, 2, 28, 1))
	base := fmt.Sprintf("{layers: [DINOv2: {weights: %q, pooling: token, train_from: block2_norm1}, Dense: {units: 4, activation: softmax}]}", d.weights("transformers"))
	start, err := load(t, "{preprocess: {target_size: 28}, model: "+base+"}")
	testkit.Must(t, err)
	before, model := start.Model, base
	for _, first := range []string{"block2_norm1", "patch_embedding"} {
		cfg, err := config.Parse([]byte("model: "+model), "data.train="+images, "preprocess.target_size=28", "fit.epochs=1")
		testkit.Must(t, err)
		result, err := training.Train(t.Context(), cfg, training.Options{Dir: t.TempDir()})
		testkit.Must(t, err)
		after, err := savedmodels.Read(result.Dir, savedmodels.Options{})
		testkit.Must(t, err)
		for i, node := range before.Nodes {
			if len(node.Weights) == 0 {
				continue
			}
			changed := !slices.Equal(node.Weights[0].Values, after.Model.Node(node.Name).Weights[0].Values)
			if want := i >= slices.Index(before.Nodes, before.Node(first)); changed != want {
				t.Errorf("training from %s: %s changed is %v", first, node.Name, changed)
			}
		}
		before, model = after.Model, fmt.Sprintf("{from: %q, trainable: true}", result.Dir)
	}
}

func (d tinyDINOv2) testTensors(t *testing.T) {
	for want, sizes := range map[string]string{
		"no place for the tensor blocks.1.":       "embed_dim: 12, depth: 1, num_heads: 3",
		"tensor blocks.2.norm1.weight is missing": "embed_dim: 12, depth: 3, num_heads: 3",
		"patch_embed.proj.weight must fit":        "embed_dim: 6, depth: 2, num_heads: 3",
	} {
		card := `{"architecture": "vit_small_patch14_dinov2", "model_args": {"` + strings.NewReplacer(":", `":`, ", ", `, "`).Replace(sizes) + "}}"
		testkit.Must(t, os.WriteFile(filepath.Join(d.dir, "timm", "config.json"), []byte(card), 0o666))
		if _, err := load(t, fmt.Sprintf("model: {layers: [DINOv2: {weights: %q}, Flatten]}", d.weights("timm"))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// dinov2With returns a config whose weights have these files beside them.
func dinov2With(t *testing.T, card, processor string) string {
	dir := t.TempDir()
	for name, text := range map[string]string{"model.safetensors": "unread", "config.json": card, "preprocessor_config.json": processor} {
		if text != "" {
			testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
		}
	}
	return fmt.Sprintf("model: {layers: [DINOv2: {weights: %q}, Flatten]}", filepath.Join(dir, "model.safetensors"))
}

const (
	smallCard  = `{"model_type": "dinov2", "hidden_size": 12, "num_hidden_layers": 1}`
	statistics = `"image_mean": [0.5, 0.5, 0.5], "image_std": [0.25, 0.25, 0.25]`
)

func TestDINOv2ImpliesItsPreprocessing(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1") // the pinned repositories need no download for this
	for text, want := range map[string]string{
		"model: {layers: [DINOv2, Flatten]}": "[224 224] bicubic crop 0.875 torch []",
		"model: {layers: [DINOv2: {weights: 'hf:timm/vit_small_patch14_dinov2.lvd142m'}, Flatten]}":                                            "[224 224] bicubic crop 1 torch []",
		dinov2With(t, smallCard, `{"size": {"shortest_edge": 56}, "crop_size": {"height": 28, "width": 28}, `+statistics+`}`):                  "[28 28] bicubic crop 0.5 none [0.5 0.5 0.5]",
		dinov2With(t, smallCard, `{"size": {"height": 28, "width": 42}, "do_center_crop": false, "resample": 2, `+statistics+`}`):              "[28 42] bilinear stretch 1 none [0.5 0.5 0.5]",
		dinov2With(t, `{"architecture": "vit_base_patch14_dinov2", "num_classes": 3, "input_size": [3, 518, 518], "crop_pct": 1}`, "not read"): "[518 518] bicubic crop 1 torch []",
	} {
		_, resolved, err := build(t, text)
		testkit.Must(t, err)
		p := resolved.Preprocess
		if got := strings.TrimSpace(fmt.Sprintln(p.TargetSize, p.Interpolation, p.ResizeMode, p.CropFraction, p.PreprocessInput, p.Mean)); got != want {
			t.Errorf("%s implies %s, want %s", text, got, want)
		}
	}
}

func TestDINOv2Refusals(t *testing.T) {
	for want, text := range map[string]string{
		"use preprocess.target_size: [224, 196]": "{preprocess: {target_size: [225, 200]}, model: {layers: [DINOv2, Flatten]}}",
		"these weights have no top":              "model: {layers: [DINOv2]}",
		"no class token":                         "model: {layers: [ResNet18: {pooling: token}, Flatten]}",
		"config.json beside it":                  dinov2With(t, "", ""),
		`got "vit"`:                              dinov2With(t, `{"model_type": "vit"}`, ""),
		`got "resnet18"`:                         dinov2With(t, `{"architecture": "resnet18"}`, ""),
		"SwiGLU":                                 dinov2With(t, `{"model_type": "dinov2", "use_swiglu_ffn": true}`, ""),
		"giant":                                  dinov2With(t, `{"architecture": "vit_giant_patch14_dinov2"}`, ""),
		"got relu":                               dinov2With(t, `{"model_type": "dinov2", "hidden_act": "relu"}`, ""),
		"a multiple of the heads":                dinov2With(t, `{"model_type": "dinov2", "num_attention_heads": 7}`, ""),
		"Heads:0":                                dinov2With(t, `{"model_type": "dinov2", "num_attention_heads": 0}`, ""),
		"global_pool must be token":              dinov2With(t, `{"architecture": "vit_small_patch14_dinov2", "global_pool": "avg"}`, ""),
		"got qk_norm":                            dinov2With(t, `{"architecture": "vit_small_patch14_dinov2", "model_args": {"qk_norm": true}}`, ""),
		"must resize, rescale":                   dinov2With(t, smallCard, `{"do_normalize": false, `+statistics+`}`),
		"crop a square":                          dinov2With(t, smallCard, `{"size": {"shortest_edge": 56}, "do_center_crop": false, `+statistics+`}`),
	} {
		if _, _, err := build(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
