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
