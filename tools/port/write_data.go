package port

import (
	"cmp"
	"os"
	"path/filepath"
)

const tolerance = 1e-9

// writeData says where the images are. Parts of one source become splits, by their shares of it.
func (d *draft) writeData(f *fit, override string) {
	data, train, validation := d.section("data"), f.train, f.validation
	path := func(key string, x *images) {
		if x.source.path == "" {
			origin := cmp.Or(x.source.origin, f.origin)
			d.problem(origin, "the %s images come from %s; name their class folders or CSV file as data.%[1]s", key, origin.excerpt())
		}
		data.set(key, cmp.Or(d.beside(override, train.source.path, x.source.path), placeholder))
	}
	switch public := train.source.public; {
	case public == "" && override != "":
		data.set("train", override)
	case public == "":
		path("train", train)
	case public == "fashion_mnist" && override == "":
		d.problem(f.origin, "Fashion-MNIST is not downloaded; name the folder of its IDX files as data.dataset")
		data.set("dataset", placeholder)
	default:
		data.set("dataset", cmp.Or(override, public))
	}
	held := 0.0
	switch {
	case validation == nil:
	case validation.heldOut && validation.folds == train.folds && validation.source == train.source:
		d.note(f.origin, "Keras validates on each fold in turn; here a fold is scored once, after training")
	case validation.source == train.source && (train.source.origin == nil || validation.share < 1): // one loop may load two folders
		held = validation.share
	case validation.source.test && validation.source.public == train.source.public:
		d.note(f.origin, "Keras validates on the test images; here they are scored once, after training")
	default:
		if path("validation", validation); flowText(validation.keys.get("classes")) != flowText(train.keys.get("classes")) {
			d.note(f.origin, "the script lists other classes for validation than for training; here they are matched by name")
		}
		if validation.share < 1 {
			d.note(f.origin, "Keras validates on %.3g of data.validation; here all of it is used", validation.share)
		}
	}
	if test := f.test; test != nil && test.source.path != "" && (validation == nil || test.source != validation.source) {
		path("test", test)
	}
	switch rest := 1 - train.share - held; {
	case rest < -tolerance:
		d.note(f.origin, "Keras validates on images that it trains on; here there is no validation unless you state a data.validation_split")
		held = 0
	case train.source.test || rest > tolerance && (train.source.public != "" || data.has("test")) || train.share < tolerance:
		d.problem(f.origin, "only a part of the set is trained on; narrow data to it, or train on all")
	case rest > tolerance:
		data.set("test_split", rest)
	}
	if held > 0 {
		data.set("validation_split", held/(held+train.share))
	}
	if train.folds > 0 {
		data.set("folds", train.folds)
	}
	if data.has("validation_split") || data.has("test_split") || data.has("folds") {
		d.note(nil, "Splits have the script's sizes, but other images: they are seeded and stratified.")
	}
	for _, key := range train.keys.keys {
		data.set(key, d.plain(train.keys.get(key), key, f.origin))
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
