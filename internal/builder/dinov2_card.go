package builder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tfgraph/applications"
)

const (
	processorFile = "preprocessor_config.json"
	// Limits on a transformer's sizes, far above real use.
	maxTransformerDepth, maxTransformerSize = 256, 1 << 16
)

// dinov2Card is what the JSON files beside DINOv2's weights say about them.
type dinov2Card struct {
	timmCard // for the preprocessing, in either layout
	size     applications.Transformer
	timm     bool
	classes  int // of the top; 0 if there is none
}

var errSwiGLU = errors.New("DINOv2 must be small, base or large; the giant one, with its SwiGLU layers, is not supported")

// parseDINOv2Card reads a config.json of Hugging Face's Transformers or of timm.
func parseDINOv2Card(text []byte) (card dinov2Card, err error) {
	var layout struct{ Architecture string }
	if err := json.Unmarshal(text, &layout); err != nil {
		return card, err
	}
	if layout.Architecture != "" {
		card, err = parseTimmDINOv2(text)
	} else {
		card, err = parseTransformersDINOv2(text)
	}
	if err != nil {
		return card, err
	}
	s := card.size
	sizes := []int{s.Patch, s.Width, s.Depth, s.Heads, s.Hidden, 1 + s.Registers}
	if slices.Min(sizes) < 1 || slices.Max(sizes) > maxTransformerSize || s.Depth > maxTransformerDepth || s.Width%s.Heads != 0 {
		return card, fmt.Errorf("each size must be 1 to %d, the depth at most %d and the width a multiple of the heads, got %+v",
			maxTransformerSize, maxTransformerDepth, s)
	}
	return card, nil
}

// parseTransformersDINOv2 gives absent keys that library's defaults, and the images DINOv2's own preprocessing.
func parseTransformersDINOv2(text []byte) (card dinov2Card, err error) {
	stated := struct {
		Type          string            `json:"model_type"`
		Architectures []string          `json:"architectures"`
		Labels        map[string]string `json:"id2label"`
		Patch         int               `json:"patch_size"`
		Width         int               `json:"hidden_size"`
		Depth         int               `json:"num_hidden_layers"`
		Heads         int               `json:"num_attention_heads"`
		Registers     int               `json:"num_register_tokens"`
		Ratio         float64           `json:"mlp_ratio"`
		Epsilon       float64           `json:"layer_norm_eps"`
		Activation    string            `json:"hidden_act"`
		Channels      int               `json:"num_channels"`
		Bias          bool              `json:"qkv_bias"`
		SwiGLU        bool              `json:"use_swiglu_ffn"`
	}{Width: 768, Depth: 12, Heads: 12, Registers: 4, Ratio: 4, Epsilon: 1e-6, Activation: "gelu", Channels: 3, Bias: true}
	if err := json.Unmarshal(text, &stated); err != nil {
		return card, err
	}
	defaultPatch := map[string]int{"dinov2": 14, "dinov2_with_registers": 16}[stated.Type]
	switch {
	case defaultPatch == 0:
		return card, fmt.Errorf("model_type must be dinov2 or dinov2_with_registers, got %q", stated.Type)
	case stated.SwiGLU:
		return card, errSwiGLU
	case stated.Activation != "gelu" || stated.Channels != 3 || !stated.Bias:
		return card, fmt.Errorf("hidden_act must be gelu, num_channels 3 and qkv_bias true, got %s, %d and %v", stated.Activation, stated.Channels, stated.Bias)
	case stated.Type == "dinov2":
		stated.Registers = 0
	}
	card.size = applications.Transformer{Patch: cmp.Or(stated.Patch, defaultPatch), Width: stated.Width, Depth: stated.Depth, Heads: stated.Heads,
		Registers: stated.Registers, Hidden: int(float64(stated.Width) * stated.Ratio), Epsilon: stated.Epsilon}
	if slices.ContainsFunc(stated.Architectures, func(class string) bool { return strings.HasSuffix(class, "ForImageClassification") }) {
		card.classes = cmp.Or(len(stated.Labels), 2)
	}
	card.timmCard, err = parseTimmCard([]byte("{}")) // timm's defaults are DINOv2's
	return card, err
}

// readProcessor takes the preprocessing from a preprocessor_config.json of Transformers.
func (c *dinov2Card) readProcessor(text []byte) error {
	type size struct {
		Height, Width int
		ShortestEdge  int `json:"shortest_edge"`
	}
	t := &c.Training
	stated := struct {
		Size       size
		Crop       size      `json:"crop_size"`
		Resample   int       `json:"resample"`
		Mean       []float64 `json:"image_mean"`
		Std        []float64 `json:"image_std"`
		Factor     float32   `json:"rescale_factor"`
		Crops      bool      `json:"do_center_crop"`
		Resizes    bool      `json:"do_resize"`
		Rescales   bool      `json:"do_rescale"`
		Normalizes bool      `json:"do_normalize"`
	}{Resample: 3, Factor: 1.0 / 255, Crops: true, Resizes: true, Rescales: true, Normalizes: true}
	if err := json.Unmarshal(text, &stated); err != nil {
		return err
	}
	if !stated.Resizes || !stated.Rescales || !stated.Normalizes || stated.Factor != 1.0/255 || len(stated.Mean) != 3 || len(stated.Std) != 3 {
		return errors.New("must resize, rescale by 1/255 and normalize by an image_mean and image_std of three numbers each")
	}
	t.Mean, t.Std = stated.Mean, stated.Std
	if t.Interpolation = map[int]string{0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}[stated.Resample]; t.Interpolation == "" {
		return fmt.Errorf("resample must be 0 to 3, got %d", stated.Resample)
	}
	switch resized, crop := stated.Size, stated.Crop; {
	case stated.Crops && crop.Height > 0 && crop.Height == crop.Width && resized.ShortestEdge >= crop.Height:
		t.InputSize, t.CropFraction = [3]int{3, crop.Height, crop.Width}, float64(crop.Height)/float64(resized.ShortestEdge)
	case resized.Height > 0 && resized.Width > 0 && (!stated.Crops || crop == resized):
		t.InputSize, t.CropFraction, t.CropMode = [3]int{3, resized.Height, resized.Width}, 1, "squash"
	default:
		return fmt.Errorf("must resize to a height and width, or to a shortest_edge and then crop a square, got size %+v and crop_size %+v", resized, crop)
	}
	return nil
}

var (
	timmDINOv2Name = regexp.MustCompile(`^vit_(small|base|large|giant)_patch14(_reg4)?_dinov2$`)
	// timmDINOv2Arguments are the model_args that are read, or that the tensors' shapes tell.
	timmDINOv2Arguments = strings.Fields("embed_dim depth num_heads mlp_ratio global_pool img_size dynamic_img_size")
)

func parseTimmDINOv2(text []byte) (card dinov2Card, err error) {
	if card.timmCard, err = parseTimmCard(text); err != nil {
		return card, err
	}
	name := timmDINOv2Name.FindStringSubmatch(card.Architecture)
	switch {
	case name == nil:
		return card, fmt.Errorf("architecture must be one of timm's for DINOv2, such as vit_small_patch14_dinov2, got %q", card.Architecture)
	case name[1] == "giant":
		return card, errSwiGLU
	}
	type arguments struct {
		Width int     `json:"embed_dim"`
		Depth int     `json:"depth"`
		Heads int     `json:"num_heads"`
		Ratio float64 `json:"mlp_ratio"`
	}
	stated := struct {
		Arguments arguments `json:"model_args"`
		Pool      string    `json:"global_pool"`
		Classes   int       `json:"num_classes"`
	}{Arguments: map[string]arguments{"small": {384, 12, 6, 4}, "base": {768, 12, 12, 4}, "large": {1024, 24, 16, 4}}[name[1]]}
	if err := json.Unmarshal(text, &stated); err != nil {
		return card, err
	}
	if pool := cmp.Or(stated.Pool, "token"); pool != "token" || card.Arguments["global_pool"] != nil && card.Arguments["global_pool"] != pool {
		return card, fmt.Errorf("global_pool must be token, got %v", cmp.Or(card.Arguments["global_pool"], any(pool)))
	}
	for _, key := range slices.Sorted(maps.Keys(card.Arguments)) {
		if !slices.Contains(timmFreeArguments, key) && !slices.Contains(timmDINOv2Arguments, key) {
			return card, fmt.Errorf("model_args may change only DINOv2's sizes, got %s: %v", key, card.Arguments[key])
		}
	}
	sizes := stated.Arguments
	card.timm, card.classes = true, stated.Classes
	card.size = applications.Transformer{Patch: 14, Width: sizes.Width, Depth: sizes.Depth, Heads: sizes.Heads, Hidden: int(float64(sizes.Width) * sizes.Ratio), Epsilon: 1e-6}
	if name[2] != "" {
		card.size.Registers = 4
	}
	if side := applications.Describe(dinov2Name).InputSize; card.classes == 0 { // timm's 518 pixels take seven times the work
		card.Training.InputSize = [3]int{3, side, side}
	}
	return card, nil
}
