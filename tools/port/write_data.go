package port

import (
	"cmp"
	"math"
	"strings"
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
		data.set(key, cmp.Or(x.source.path, placeholder))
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
	case validation.source == train.source && (train.source.origin == nil || validation.share < 1): // one loop may load two folders
		held = validation.share
	case validation.source.test && validation.source.public == train.source.public:
		d.note(f.origin, "Keras validates on the test images; here they are scored once, after training")
	default:
		if path("validation", validation); validation.share < 1 {
			d.note(f.origin, "Keras validates on %.3g of data.validation; here all of it is used", validation.share)
		}
	}
	if test := f.test; test != nil && test.source.path != "" && (validation == nil || test.source != validation.source) {
		data.set("test", test.source.path)
	}
	switch rest := 1 - train.share - held; {
	case rest < -tolerance:
		d.problem(f.origin, "the validation images are also trained on; state a data.validation_split, or do without")
		held = 0
	case train.source.test || rest > tolerance && (train.source.public != "" || data.has("test")) || train.share < tolerance:
		d.problem(f.origin, "only a part of the set is trained on; narrow data to it, or train on all")
	case rest > tolerance:
		data.set("test_split", rest)
	}
	if held > 0 {
		data.set("validation_split", held/(held+train.share))
	}
	if data.has("validation_split") || data.has("test_split") {
		d.note(nil, "Splits have the script's sizes, but other images: they are seeded and stratified.")
	}
	for _, key := range train.keys.keys {
		data.set(key, d.plain(train.keys.get(key), key, f.origin))
	}
}

// writePreprocess says how images are prepared. shape is that of the model's input.
func (d *draft) writePreprocess(f *fit, shape value) {
	x, section := f.train, d.section("preprocess")
	d.problems, d.notes = append(d.problems, x.problems...), append(d.notes, x.notes...)
	size, channels := x.size, x.channels
	dimensions, _ := itemsOf(shape)
	if stated, ok := pairOf(shape); ok {
		depth := 1
		if len(dimensions) > 2 {
			depth, _ = dimensions[2].(int)
		}
		if size[0] > 0 && stated != size || channels > 0 && depth > 0 && depth != channels || depth == 2 || depth > 3 {
			d.problem(f.origin, "the model takes %s, which is not the shape of the images, channels last; check target_size and color_mode", flowText(shape))
		}
		size, channels = cmp.Or(size, stated), cmp.Or(channels, depth)
	}
	if size[0] == 0 {
		d.problem(f.origin, "the size of the images is not known; write it as preprocess.target_size")
		section.set("target_size", placeholder)
	} else {
		section.set("target_size", &list{items: []value{size[0], size[1]}})
	}
	if channels == 1 {
		section.set("color_mode", "grayscale")
	}
	if x.interpolation != "" && x.interpolation != "nearest" {
		section.set("interpolation", x.interpolation)
	}
	if len(x.filters) > 0 {
		filters := &list{}
		for _, filter := range x.filters {
			filters.items = append(filters.items, d.plain(filter, "a filter", f.origin))
		}
		section.set("filters", filters)
	}
	if x.order == "YCrCb" || x.planes != [3]*dict{} || x.order == "BGR" && (x.mode != "" || baseOf(f) != nil) {
		d.problem(f.origin, "the images are not RGB, or only some channels are filtered; check the filters and preprocess_input")
	} else if x.order == "BGR" {
		d.note(x.source.origin, "OpenCV reads BGR; here the model learns from RGB")
	}
	if x.mode != "" {
		section.set("preprocess_input", x.mode)
	}
	if math.Abs(x.scale-1) > tolerance {
		section.set("rescale", x.scale)
	}
	if x.offset != 0 {
		section.set("mean", &list{items: []value{-x.offset}})
	}
	for _, key := range x.normalizing.keys {
		section.set(key, d.plain(x.normalizing.get(key), key, f.origin))
	}
	d.sections.set("augment", d.arguments(x.augment, f.origin))
	if x.isScaled() && (x.augment.has("cval") || x.augment.has("channel_shift_range") || x.augment.has("brightness_range")) {
		d.note(nil, "Augmentation works on levels from 0 to 255, before any scaling.")
	}
	if flowText(x.augment.get("width_shift_range")) != flowText(x.augment.get("height_shift_range")) {
		d.note(nil, "Each shift moves along its own axis; in Keras, each moves along the other's.")
	}
	if strings.Contains(flowText(x.normalizing), "featurewise") {
		d.note(nil, "Feature-wise statistics are fitted on the training images, after filters and scaling.")
	}
	if v := f.validation; v != nil {
		d.problems = append(d.problems, v.problems...)
		if v.recipe() != x.recipe() && len(v.problems)+len(x.problems) == 0 {
			d.problem(f.origin, "validation images are prepared unlike training images, and here both follow preprocess; check it")
		}
		if len(v.augment.keys)+len(v.layers) > 0 {
			d.note(f.origin, "Keras augments these validation images; Staghorn never does")
		}
	}
}
