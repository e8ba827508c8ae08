package port

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/libraries"
)

const tolerance = 1e-9

// writeData says where the images are. Parts of one source become splits, by their shares of it.
func (d *draft) writeData(f *libraries.Fit, override string) {
	data, train, validation := d.section("data"), f.Train, f.Validation
	path := func(key string, x *libraries.Images) {
		if x.Source.Path == "" {
			origin := cmp.Or(x.Source.Origin, f.Origin)
			d.problem(origin, "the %s images come from %s; name their class folders or CSV file as data.%[1]s", key, origin.Excerpt())
		}
		data.Set(key, cmp.Or(d.beside(override, train.Source.Path, x.Source.Path), libraries.Placeholder))
	}
	switch public := train.Source.Public; {
	case public == "" && override != "":
		data.Set("train", override)
	case public == "":
		path("train", train)
	case public == "fashion_mnist" && override == "":
		d.problem(f.Origin, "Fashion-MNIST is not downloaded; name the folder of its IDX files as data.dataset")
		data.Set("dataset", libraries.Placeholder)
	default:
		data.Set("dataset", cmp.Or(override, public))
	}
	held := 0.0
	switch {
	case validation == nil:
	case validation.HeldOut && validation.Folds == train.Folds && validation.Source == train.Source:
		d.note(f.Origin, "Keras validates on each fold in turn; here a fold is scored once, after training")
	case validation.Source == train.Source && (train.Source.Origin == nil || validation.Share < 1): // one loop may load two folders
		held = validation.Share
	case validation.Source.Test && validation.Source.Public == train.Source.Public:
		d.note(f.Origin, "Keras validates on the test images; here they are scored once, after training")
	default:
		if path("validation", validation); libraries.FlowText(validation.Keys.Get("classes")) != libraries.FlowText(train.Keys.Get("classes")) {
			d.note(f.Origin, "the script lists other classes for validation than for training; here they are matched by name")
		}
		if validation.Share < 1 {
			d.note(f.Origin, "Keras validates on %.3g of data.validation; here all of it is used", validation.Share)
		}
	}
	if test := f.Test; test != nil && test.Source.Path != "" && (validation == nil || test.Source != validation.Source) {
		path("test", test)
	}
	switch rest := 1 - train.Share - held; {
	case rest < -tolerance:
		d.note(f.Origin, "Keras validates on images that it trains on; here there is no validation unless you state a data.validation_split")
		held = 0
	case train.Source.Test || rest > tolerance && (train.Source.Public != "" || data.Has("test")) || train.Share < tolerance:
		d.problem(f.Origin, "only a part of the set is trained on; narrow data to it, or train on all")
	case rest > tolerance:
		data.Set("test_split", rest)
	}
	if held > 0 {
		data.Set("validation_split", held/(held+train.Share))
	}
	if train.Folds > 0 {
		data.Set("folds", train.Folds)
	}
	if data.Has("validation_split") || data.Has("test_split") || data.Has("folds") {
		d.note(nil, "Splits have the script's sizes, but other images: they are seeded and stratified.")
	}
	for _, key := range train.Keys.Keys {
		data.Set(key, d.plain(train.Keys.Get(key), key, f.Origin))
	}
}

// beside returns where a folder is now that the training images have moved from the script's path to another.
func (d *draft) beside(moved, train, other string) string {
	step, err := filepath.Rel(train, other)
	if moved == "" || train == "" || other == "" || err != nil {
		return other
	}
	if _, err := os.Stat(filepath.Join(moved, step)); err != nil {
		d.note(nil, "--data replaces only the training path; %s is as in the script.", other)
		return other
	}
	return filepath.Join(moved, step)
}
