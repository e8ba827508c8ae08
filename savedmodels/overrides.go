package savedmodels

import (
	"cmp"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/keras"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// overrides are the parsed [Options.Set].
type overrides struct {
	keys       []string // all but outputs and thresholds, which are no keys of a config
	config     *config.Config
	outputKind outputKind
	thresholds []float64
}

func parseOverrides(set []string) (overrides, error) {
	o := overrides{config: &config.Config{}}
	for _, override := range set {
		key, value, _ := strings.Cut(strings.ToLower(strings.TrimSpace(override)), "=")
		switch section, _, _ := strings.Cut(key, "."); {
		case key == "outputs":
			if o.outputKind = outputKind(value); o.outputKind != probabilities && o.outputKind != logits {
				return o, fmt.Errorf("outputs must be probabilities or logits, got %q", value)
			}
		case key == "thresholds":
			var err error
			if o.thresholds, err = parseThresholds(strings.TrimSpace(value)); err != nil {
				return o, err
			}
		case section == "preprocess" || key == "data.classes" || key == "data.class_mode":
			o.keys = append(o.keys, override)
		default:
			return o, fmt.Errorf("only preprocess.*, data.classes, data.class_mode, thresholds and outputs apply to a saved model, got %q", override)
		}
	}
	return o, o.config.Set(o.keys...)
}

// image returns the size that is stated, for a model that takes any.
func (o overrides) image() keras.Image {
	p := o.config.Preprocess
	return keras.Image{p.TargetSize[0], p.TargetSize[1], channelsOf(p)}
}

// override applies overrides. A model without a recipe gets one only if its scaling is then known.
func (d *Description) override(o overrides) (err error) {
	if classes := o.config.Data.Classes; len(classes) == 1 && strings.EqualFold(filepath.Ext(classes[0]), ".txt") {
		if d.Classes, err = readLabels(classes[0]); err != nil {
			return schema.Errorf("data.classes", "%w", err)
		}
	} else if classes != nil {
		d.Classes = classes
	}
	d.outputKind = cmp.Or(o.outputKind, d.outputKind)
	if err := cmp.Or(d.checkStatedKind(), d.stateTask(o.config.Data.ClassMode, o.thresholds)); err != nil {
		return err
	}
	beneath := d.defaultPreprocess()
	if d.Preprocess != nil {
		beneath = *d.Preprocess
	}
	settings := o.config.PreprocessOver(beneath)
	switch {
	case reflect.DeepEqual(settings, beneath) && reflect.ValueOf(o.config.Preprocess).IsZero():
	case d.TakesFiles():
		if unused := "the model prepares image files itself, so preprocess has no effect"; !slices.Contains(d.Warnings, unused) {
			d.Warnings = append(slices.Clip(d.Warnings), unused)
		}
	case d.Preprocess != nil || settings.StatesScaling() || d.takesRawPixels():
		if settings.TargetSize[0] == 0 {
			return d.sizeUnknown()
		}
		if err := d.checkScaling(settings); err != nil {
			return err
		}
		d.Preprocess = &settings
	}
	return nil
}
