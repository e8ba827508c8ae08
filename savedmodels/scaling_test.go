package savedmodels

import (
	"path/filepath"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestScalingTwiceIsRefusedUnlessMeant(t *testing.T) {
	model, path := newModel(t, `[{Rescaling: 1/255}, Flatten, {Dense: 2}]`, 2, 2, 3), filepath.Join(t.TempDir(), "model.h5")
	testkit.Must(t, (&Description{Model: model}).Save(path, false))
	for _, stated := range []string{"rescale=1/255", "preprocess_input=tf", "std=64", "samplewise_std_normalization=true"} {
		_, err := Load(path, Options{Set: []string{"preprocess." + stated}})
		wantError(t, err, "twice")
	}
	load(t, path, rawPixels)
	load(t, path, Options{Set: []string{"preprocess.rescale=1/255", "preprocess.preprocess_input=none"}})

	testkit.Must(t, describe(model).Save(path, true)) // a model that was trained that way stores it
	if c := load(t, path, Options{Set: []string{"preprocess.interpolation=bilinear"}}); c.Recipe.Rescale != 1.0/255 {
		t.Errorf("the stored rescale became %v", c.Recipe.Rescale)
	}
}

func TestFirstLayersShowWhetherPixelsAreRaw(t *testing.T) {
	const adapted = "Normalization"
	for first, raw := range map[string]bool{
		"{Normalization: {mean: [120, 115, 100], variance: 3600}}": true,
		"{Normalization: {mean: [120, 115, 100], variance: 1}}":    true,
		"{Normalization: {mean: 0, variance: 3600}}":               true,
		adapted:              true,
		"{Rescaling: 1/256}": true,
		"{Rescaling: {scale: 1/128, offset: -1}}":                        true,
		"{Rescaling: {scale: 1, offset: [-104, -117, -124]}}":            true,
		"{Normalization: {mean: 0.45, variance: 0.05}}":                  false,
		"{Normalization: {mean: 120, variance: 3600, invert: true}}":     false,
		"{Rescaling: 255}, {Normalization: {mean: 120, variance: 3600}}": false,
		"{Rescaling: {scale: 255, offset: -120}}":                        false,
		"{Rescaling: {scale: 2, offset: -1}}":                            false,
		"{Rescaling: 1/65535}":                                           false,
	} {
		t.Run(first, func(t *testing.T) {
			model, path := newModel(t, "["+first+", Flatten, {Dense: 2}]", 2, 2, 3), filepath.Join(t.TempDir(), "model.h5")
			if first == adapted {
				copy(model.Weights()[0].Values, []float32{120, 115, 100})
			}
			testkit.Must(t, (&Description{Model: model}).Save(path, false))
			scaled := Options{Set: []string{"preprocess.rescale=1/255"}}
			if !raw {
				_, err := Load(path, Options{})
				wantError(t, err, "does not say how")
				load(t, path, scaled)
				return
			}
			if key := scalingKey(load(t, path, Options{}).Recipe.Preprocess); key != "" {
				t.Errorf("raw pixels are scaled by %s", key)
			}
			_, err := Load(path, scaled)
			wantError(t, err, "twice")
			testkit.Must(t, describe(model).Save(path, true))
			if c := load(t, path, Options{}); c.Recipe.Rescale != 1.0/255 {
				t.Errorf("the stored rescale became %v", c.Recipe.Rescale)
			}
		})
	}
}
