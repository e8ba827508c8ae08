package port

import (
	"cmp"
	"math"
	"strings"
)

// writePreprocess says how images are prepared. shape is that of the model's input.
func (d *draft) writePreprocess(f *fit, shape value) {
	x, section := f.train, d.section("preprocess")
	d.problems, d.notes = append(d.problems, x.problems...), append(d.notes, x.notes...)
	size, channels := x.size, x.channels
	dimensions, _ := itemsOf(shape)
	if len(dimensions) == 3 && (dimensions[0] == 1 || dimensions[0] == 3) && dimensions[2] != 1 && dimensions[2] != 3 {
		dimensions, f.channelsFirst = []value{dimensions[1], dimensions[2], dimensions[0]}, true
		shape = &list{items: dimensions}
	}
	if f.channelsFirst {
		d.note(nil, "The script has its channels first; here they are last, with the same layers and parameters.")
	}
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
	if x.resizeMode != "" {
		section.set("resize_mode", x.resizeMode)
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
		d.note(x.reader, "OpenCV reads BGR; here the model learns from RGB")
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
		switch {
		case v.recipe() == x.recipe() || len(v.problems)+len(x.problems) > 0:
		case f.hasCallback("EarlyStopping ReduceLROnPlateau ModelCheckpoint"):
			d.problem(f.origin, "validation images are prepared unlike training images and steer a callback, and here both follow preprocess; check it")
		default:
			d.note(f.origin, "Keras prepares the validation images unlike the training images; here both follow preprocess, which changes only the validation scores")
		}
		if len(v.augment.keys)+len(v.layers) > 0 {
			d.note(f.origin, "Keras augments these validation images; Staghorn never does")
		}
	}
}
