package builder

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
)

const maxCardBytes = 64 << 20

var (
	imagenetMean = []float64{0.485, 0.456, 0.406}
	imagenetStd  = []float64{0.229, 0.224, 0.225}
)

// timmCard is what a timm model's config.json says about it.
type timmCard struct {
	Architecture string         `json:"architecture"`
	Arguments    map[string]any `json:"model_args"`
	Training     timmTraining   `json:"pretrained_cfg"`
}

// timmTraining is timm's PretrainedCfg.
type timmTraining struct {
	InputSize     [3]int    `json:"input_size"`
	Interpolation string    `json:"interpolation"`
	CropFraction  float64   `json:"crop_pct"`
	CropMode      string    `json:"crop_mode"`
	Mean          []float64 `json:"mean"`
	Std           []float64 `json:"std"`
	LabelOffset   int       `json:"label_offset"`
	WeightsFile   string    `json:"hf_hub_filename"`
}

// timmDefaults holds, as JSON, the one value that each of model_args may have: timm's default. They
// are listed by how the names of the architectures that have them begin.
var timmDefaults = map[string]map[string]string{
	"":    {"in_chans": `3`, "output_stride": `32`, "global_pool": `"avg"`},
	"vgg": {"act_layer": `"relu"`, "mlp_ratio": `1`},
	"resnet": {"act_layer": `"relu"`, "cardinality": `1`, "base_width": `64`, "stem_width": `64`, "stem_type": `""`, "replace_stem_pool": `false`,
		"block_reduce_first": `1`, "down_kernel_size": `1`, "avg_down": `false`, "channels": `[64,128,256,512]`, "block_args": `{}`},
}

// isDefault reports whether timm builds the card's architecture with that argument anyway.
func (c timmCard) isDefault(key, value string) bool {
	for prefix, defaults := range timmDefaults {
		if strings.HasPrefix(c.Architecture, prefix) && defaults[key] == value {
			return true
		}
	}
	return false
}

// timmModels returns the [applications.Timm.Models] of the application of that name.
func timmModels(name string) map[string]applications.Options {
	if models := applications.Describe(name).Timm.Models; models != nil {
		return models
	}
	return map[string]applications.Options{strings.ToLower(name): {}}
}

// timmFreeArguments may have any value. The tensors' shapes are checked against the number of
// classes, and the others only served timm's own training.
var timmFreeArguments = []string{"num_classes", "drop_rate", "drop_path_rate", "drop_block_rate", "zero_init_last"}

// readTimmCard reads the config.json of weights for the application of that name.
func readTimmCard(path, name string) (timmCard, error) {
	text, err := bounded.ReadFile(path, maxCardBytes)
	if err != nil {
		return timmCard{}, err
	}
	card, err := parseTimmCard(text)
	if err != nil {
		return card, fmt.Errorf("%s: %w", path, err)
	}
	return card, card.check(name)
}

// parseTimmCard gives absent keys timm's defaults. An older, flat file has those of pretrained_cfg at its top.
func parseTimmCard(text []byte) (card timmCard, err error) {
	card.Training = timmTraining{InputSize: [3]int{3, 224, 224}, Interpolation: "bicubic", CropFraction: 0.875, CropMode: "center"}
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(text, &keys); err != nil {
		return card, err
	}
	if err = json.Unmarshal(text, &card); err == nil && keys["pretrained_cfg"] == nil {
		err = json.Unmarshal(text, &card.Training)
	}
	if len(card.Training.Mean) == 0 {
		card.Training.Mean = imagenetMean
	}
	if len(card.Training.Std) == 0 {
		card.Training.Std = imagenetStd
	}
	return card, err
}

// check refuses a card from which timm would build another model than the application of that name.
func (c timmCard) check(name string) error {
	supported := slices.DeleteFunc(applications.Names(), func(name string) bool { return applications.Describe(name).Timm == nil })
	if !slices.Contains(supported, name) {
		return fmt.Errorf("timm's weights load into %s, got %s", strings.Join(supported, ", "), name)
	}
	switch t, known := c.Training, slices.Sorted(maps.Keys(timmModels(name))); {
	case !slices.Contains(known, c.Architecture):
		return fmt.Errorf(`must be a timm model of the architecture "%s", got one whose config.json says %q`, strings.Join(known, `" or "`), c.Architecture)
	case t.InputSize[0] != 3:
		return fmt.Errorf("input_size in timm's config.json must have 3 channels, got %v", t.InputSize)
	case t.LabelOffset != 0:
		return fmt.Errorf("label_offset in timm's config.json must be 0, got %d", t.LabelOffset)
	case t.WeightsFile != "" && t.WeightsFile != weightsFile:
		return fmt.Errorf("hf_hub_filename in timm's config.json must be %s, got %q", weightsFile, t.WeightsFile)
	}
	for _, key := range slices.Sorted(maps.Keys(c.Arguments)) {
		value, _ := json.Marshal(c.Arguments[key])
		if c.Arguments[key] != nil && !c.isDefault(key, string(value)) && !slices.Contains(timmFreeArguments, key) {
			return fmt.Errorf("model_args in timm's config.json must leave %s as timm builds it by default, got %s: %s", name, key, value)
		}
	}
	return nil
}

// stretches reports whether timm resizes the whole image to the input, whatever its proportions.
func (t timmTraining) stretches() bool { return t.CropMode == "squash" && t.CropFraction == 1 }

// checkResizing refuses a crop_mode that no resize_mode equals, unless the config has chosen one.
func (c timmCard) checkResizing(stated config.Preprocess) error {
	if t := c.Training; stated.ResizeMode == "" && !t.stretches() && (t.CropMode == "squash" || t.CropMode == "border") {
		return fmt.Errorf("crop_mode in timm's config.json must be center, or squash with a crop_pct of 1, got %s with %v; "+
			"state preprocess.resize_mode to resize in another way than timm does", t.CropMode, t.CropFraction)
	}
	return nil
}

func (c timmCard) preprocess() config.Preprocess {
	t, p := c.Training, config.Preprocess{}.WithDefaults()
	p.TargetSize, p.Interpolation = [2]int(t.InputSize[1:]), t.Interpolation
	p.ResizeMode, p.CropFraction, p.PreprocessInput = "crop", t.CropFraction, "torch"
	if t.stretches() {
		p.ResizeMode = "stretch"
	}
	if !slices.Equal(t.Mean, imagenetMean) || !slices.Equal(t.Std, imagenetStd) {
		p.PreprocessInput, p.Rescale, p.Mean, p.Std = "none", 1.0/255, t.Mean, t.Std
	}
	return p
}
