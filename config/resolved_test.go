package config

import (
	"reflect"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestStatedPreprocessingLiesOverTheBase(t *testing.T) {
	base := Preprocess{ColorMode: "grayscale", TargetSize: [2]int{224, 224}, Interpolation: "bicubic", ResizeMode: "crop", CropFraction: 0.9,
		Filters: []Spec{Named("clahe", nil)}, Rescale: 0.5, SamplewiseCenter: true, Mean: []float64{1}}
	for text, change := range map[string]func(*Preprocess){
		"{}":                         func(*Preprocess) {},
		"{target_size: null}":        func(*Preprocess) {},
		"{target_size: 256}":         func(p *Preprocess) { p.TargetSize = [2]int{256, 256} },
		"{interpolation: nearest}":   func(p *Preprocess) { p.Interpolation = "nearest" },
		"{resize_mode: stretch}":     func(p *Preprocess) { p.ResizeMode, p.CropFraction = "stretch", 0 },
		"{filters: []}":              func(p *Preprocess) { p.Filters = []Spec{} },
		"{samplewise_center: false}": func(p *Preprocess) { p.SamplewiseCenter = false },
		"{rescale: null}":            func(p *Preprocess) { p.Rescale = 0 },
		"{mean: []}":                 func(p *Preprocess) { p.Mean = []float64{} },
	} {
		want := base
		change(&want)
		stated, err := Parse([]byte("preprocess: " + text))
		testkit.Must(t, err)
		again, err := Parse([]byte(resolved(t, "preprocess: "+text)))
		testkit.Must(t, err)
		for _, c := range []*Config{stated, again} {
			if got := c.PreprocessOver(base); !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, want %+v", text, got, want)
			}
		}
	}
}

func TestJSONEscapesAreRead(t *testing.T) {
	c, err := Parse([]byte(`{"name": "a\/b \ud83d\udc20 \\/ \"c\"",` + "\n" + `"data": {"classes": ["\u00e9", "\/"]}}`))
	testkit.Must(t, err)
	if c.Name != `a/b 🐠 \/ "c"` || !reflect.DeepEqual(c.Data.Classes, []string{"é", "/"}) {
		t.Errorf("got %q and %q", c.Name, c.Data.Classes)
	}
	if _, err := Parse([]byte(`{"name": "\/",` + "\n" + `"seed": "x"}`)); err == nil || err.Error() != `line 2: seed: must be a whole number, got "x"` {
		t.Errorf("got %v", err)
	}
}
