package port

import (
	"cmp"
	"math"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/libraries"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// writePreprocess says how images are prepared. shape is that of the model's input.
func (d *draft) writePreprocess(f *libraries.Fit, shape python.Value) {
	x, section := f.Train, d.section("preprocess")
	d.problems, d.notes = append(d.problems, x.Problems...), append(d.notes, x.Notes...)
	size, channels := x.Size, x.Channels
	dimensions, _ := python.ItemsOf(shape)
	if len(dimensions) == 3 && (dimensions[0] == 1 || dimensions[0] == 3) && dimensions[2] != 1 && dimensions[2] != 3 {
		dimensions, f.ChannelsFirst = []python.Value{dimensions[1], dimensions[2], dimensions[0]}, true
		shape = &python.List{Items: dimensions}
	}
	if f.ChannelsFirst {
		d.note(nil, "The script has its channels first; here they are last, with the same layers and parameters.")
	}
	if stated, ok := libraries.PairOf(shape); ok {
		depth := 1
		if len(dimensions) > 2 {
			depth, _ = dimensions[2].(int)
		}
		if size[0] > 0 && stated != size || channels > 0 && depth > 0 && depth != channels || depth == 2 || depth > 3 {
			d.problem(f.Origin, "the model takes %s, which is not the shape of the images, channels last; check target_size and color_mode", libraries.FlowText(shape))
		}
		size, channels = cmp.Or(size, stated), cmp.Or(channels, depth)
	}
	if size[0] == 0 {
		d.problem(f.Origin, "the size of the images is not known; write it as preprocess.target_size")
		section.Set("target_size", libraries.Placeholder)
	} else {
		section.Set("target_size", &python.List{Items: []python.Value{size[0], size[1]}})
	}
	if channels == 1 {
		section.Set("color_mode", "grayscale")
	}
	if x.Interpolation != "" && x.Interpolation != "nearest" {
		section.Set("interpolation", x.Interpolation)
	}
	if x.ResizeMode != "" {
		section.Set("resize_mode", x.ResizeMode)
	}
	if len(x.Filters) > 0 {
		section.Set("filters", &python.List{Items: python.Each(x.Filters, func(filter *python.Dict) python.Value { return d.plain(filter, "a filter", f.Origin) })})
	}
	if x.Order == "YCrCb" || x.Planes != [3]*python.Dict{} || x.Order == "BGR" && (x.Mode != "" || baseOf(f) != nil) {
		d.problem(f.Origin, "the images are not RGB, or only some channels are filtered; check the filters and preprocess_input")
	} else if x.Order == "BGR" {
		d.note(x.Reader, "OpenCV reads BGR; here the model learns from RGB")
	}
	if x.Mode != "" {
		section.Set("preprocess_input", x.Mode)
	}
	if math.Abs(x.Scale-1) > tolerance {
		section.Set("rescale", x.Scale)
	}
	if x.Offset != 0 {
		section.Set("mean", &python.List{Items: []python.Value{-x.Offset}})
	}
	for _, key := range x.Normalizing.Keys {
		section.Set(key, d.plain(x.Normalizing.Get(key), key, f.Origin))
	}
	d.sections.Set("augment", d.arguments(x.Augment, f.Origin))
	if x.IsScaled() && (x.Augment.Has("cval") || x.Augment.Has("channel_shift_range") || x.Augment.Has("brightness_range")) {
		d.note(nil, "Augmentation works on levels from 0 to 255, before any scaling.")
	}
	if libraries.FlowText(x.Augment.Get("width_shift_range")) != libraries.FlowText(x.Augment.Get("height_shift_range")) {
		d.note(nil, "Each shift moves along its own axis; in Keras, each moves along the other's.")
	}
	if strings.Contains(libraries.FlowText(x.Normalizing), "featurewise") {
		d.note(nil, "Feature-wise statistics are fitted on the training images, after filters and scaling.")
	}
	if v := f.Validation; v != nil {
		d.problems = append(d.problems, v.Problems...)
		switch {
		case v.Recipe() == x.Recipe() || len(v.Problems)+len(x.Problems) > 0:
		case hasCallback(f, "EarlyStopping ReduceLROnPlateau ModelCheckpoint"):
			d.problem(f.Origin, "validation images are prepared unlike training images and steer a callback, and here both follow preprocess; check it")
		default:
			d.note(f.Origin, "Keras prepares the validation images unlike the training images; here both follow preprocess, which changes only the validation scores")
		}
		if len(v.Augment.Keys)+len(v.Layers) > 0 {
			d.note(f.Origin, "Keras augments these validation images; Staghorn never does")
		}
	}
}
