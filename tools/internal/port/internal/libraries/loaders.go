package libraries

import (
	"cmp"
	"path"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// generator is an ImageDataGenerator.
type generator struct {
	args   *python.Dict
	origin *python.Node
	fitted bool
}

var publicSets = map[string]struct{ side, channels, classes, train, test int }{
	"cifar10": {32, 3, 10, 50000, 10000}, "cifar100": {32, 3, 100, 50000, 10000},
	"mnist": {28, 1, 10, 60000, 10000}, "fashion_mnist": {28, 1, 10, 60000, 10000},
}

// callData knows the functions that load sets of images.
func (in *tracer) callData(name python.External, c python.Call) (python.Value, bool) {
	switch last := name.Last(); {
	case !IsKeras(name):
	case last == "ImageDataGenerator":
		return &generator{args: c.Named("featurewise_center"), origin: c.Origin}, true
	case last == "image_dataset_from_directory":
		return in.datasetFromDirectory(c), true
	case last == "from_tensor_slices":
		if items, _ := python.ItemsOf(c.First()); len(items) == 2 {
			x := in.labelled(in.filesAsImages(items[0], c.Origin), items[1], c.Origin)
			x.Ordered = true
			return x, true
		}
	case last == "list_files":
		return in.labelled(in.filesAsImages(in.listing(c.First(), "", c.Origin), c.Origin), python.Unknown{Origin: c.Origin}, c.Origin), true
	case last == "load_data":
		return in.publicSet(python.External(strings.TrimSuffix(string(name), ".load_data")).Last(), c)
	}
	return nil, false
}

func (in *tracer) publicSet(name string, c python.Call) (python.Value, bool) {
	set, known := publicSets[name]
	halves := in.ListOf()
	for i, total := range []int{set.train, set.test} {
		x := in.newImages(source{Public: name, Test: i == 1})
		x.Size, x.Channels, x.Classes, x.total = [2]int{set.side, set.side}, set.channels, set.classes, total
		if set.channels == 1 {
			x.Dimensions = []python.Value{set.side, set.side}
		}
		in.Extend(halves, in.ListOf(x, publicLabels))
	}
	return halves, known && (name != "cifar100" || c.Named("label_mode").Or("label_mode", "fine") == "fine")
}

// folderImages starts a stream of images from the arguments that Keras' loaders share.
func (in *tracer) folderImages(from source, args *python.Dict, sizeKey string, n *python.Node) *Images {
	x := in.newImages(from)
	if part, made := in.splits[path.Clean(from.Path)]; made {
		x.Source, x.Share = part.from, part.share
	}
	var sized bool
	x.Size, sized = PairOf(args.Or(sizeKey, in.ListOf(256, 256)))
	x.Channels = map[python.Value]int{"rgb": 3, "grayscale": 1}[args.Or("color_mode", "rgb")]
	if !sized || x.Channels == 0 {
		origin := python.OriginOf(args.Get(sizeKey), n)
		x.Problems = append(x.Problems, python.Remarkf(origin, "the size or colours of the images depend on %s; state preprocess.target_size and color_mode", origin.Excerpt()))
	}
	if classes := args.Or("classes", args.Get("class_names")); classes != nil {
		x.Keys.Set("classes", classes)
		names, _ := python.ItemsOf(classes)
		x.Classes = len(names)
	}
	return x
}

func sourceOf(directory python.Value, n *python.Node) source {
	if path, ok := directory.(string); ok && path != "" {
		return source{Path: path}
	}
	return source{Origin: python.OriginOf(directory, n)}
}

// streamed applies a loader's batch_size, shuffle, seed and subset, and reports arguments other than the handled ones.
func (in *tracer) streamed(x *Images, args *python.Dict, split python.Value, n *python.Node, handled ...python.Value) *Images {
	x = x.copy()
	x.Batch, x.Ordered = args.Or("batch_size", 32), !python.IsOn(args.Or("shuffle", true))
	in.seedFrom(args.Get("seed"))
	rest := args.Without(append(handled, "batch_size", "shuffle", "seed", "subset", "directory", "color_mode", "interpolation",
		"save_to_dir", "save_prefix", "save_format", "follow_links", "verbose", "validate_filenames")...)
	x.Problems = append(x.Problems, WithoutKey(rest, n)...)
	held, known := python.Number(cmp.Or(split, 0))
	switch subset := args.Get("subset"); {
	case args.Open != nil || subset != nil && !known:
		return x.failed(n)
	case subset == "training":
		return x.part(1 - held)
	case subset == "validation":
		return x.part(held)
	case subset != nil:
		return x.failed(n)
	}
	return x
}

func (in *tracer) datasetFromDirectory(c python.Call) python.Value {
	args := c.Named("directory labels label_mode class_names color_mode batch_size image_size shuffle seed validation_split subset interpolation")
	if args.Get("subset") == "both" {
		halves := in.ListOf()
		for _, subset := range []string{"training", "validation"} {
			args.Set("subset", subset)
			in.Extend(halves, in.datasetFromDirectory(python.Call{Positional: nil, Keywords: args, Origin: c.Origin}))
		}
		return halves
	}
	x := in.folderImages(sourceOf(args.Get("directory"), c.Origin), args, "image_size", c.Origin)
	x.Interpolation = map[python.Value]string{"bilinear": "tf_bilinear", "nearest": "nearest"}[args.Or("interpolation", "bilinear")]
	if x.Interpolation == "" || args.Or("labels", "inferred") != "inferred" {
		x = x.failed(c.Origin)
	}
	return in.streamed(x, args, args.Get("validation_split"), c.Origin, "labels", "label_mode", "class_names", "image_size", "validation_split")
}

func (in *tracer) generatorMethod(g *generator, name string, c python.Call) python.Value {
	var x *Images
	var args *python.Dict
	switch name {
	case "fit":
		g.fitted = true
		return nil
	case "flow":
		args = c.Named("x y batch_size shuffle")
		x = in.labelled(args.Get("x"), args.Get("y"), c.Origin)
	case "flow_from_directory":
		args = c.Named("directory target_size color_mode classes class_mode batch_size shuffle seed")
		x = in.folderImages(sourceOf(args.Get("directory"), c.Origin), args, "target_size", c.Origin)
	case "flow_from_dataframe":
		args = c.Named("dataframe directory x_col y_col weight_col target_size color_mode classes class_mode batch_size shuffle seed")
		x = in.tableImages(args, c.Origin)
	default:
		return python.Unknown{Origin: c.Origin}
	}
	if name != "flow" {
		x.Interpolation, _ = args.Or("interpolation", "nearest").(string)
		if mode, _ := args.Or("class_mode", "categorical").(string); !python.Among(mode, "categorical binary sparse") || !python.Among(x.Interpolation, "nearest bilinear bicubic") {
			x = x.failed(c.Origin)
		}
	}
	return in.streamed(in.generated(g, x), args, g.args.Get("validation_split"), c.Origin,
		"x", "y", "dataframe", "x_col", "y_col", "target_size", "classes", "class_mode")
}

// labelled returns an array of images, and checks that they have their own labels.
func (in *tracer) labelled(array, labels python.Value, n *python.Node) *Images {
	x := in.asImages(array, n)
	if x == nil {
		origin := python.OriginOf(array, n)
		x = in.newImages(source{Origin: origin})
		x.Problems = []python.Remark{python.Remarkf(origin, "the images come from %s, which cannot be followed; state their scaling under preprocess", origin.Excerpt())}
	} else if x = x.copy(); x.Source.Public != "" && x.Batch == nil && labels != publicLabels {
		origin := python.OriginOf(labels, n)
		x.Problems = append(x.Problems, python.Remarkf(origin, "the labels pass through %s; make sure that they are the set's own", origin.Excerpt()))
	} else if x.Reader != nil && x.Batch == nil {
		x = x.withLabels(labels, n)
	}
	return x
}

// generated applies an ImageDataGenerator's arguments in Keras' order.
func (in *tracer) generated(g *generator, x *Images) *Images {
	n := g.origin
	if prepare := g.args.Get("preprocessing_function"); prepare != nil {
		prepared, ok := in.Call(prepare, python.CallWith(n, x.one().converted("float32", n))).(*Images)
		if !ok {
			prepared = x.failed(python.OriginOf(prepare, n))
		} else if len(prepared.Filters) > len(x.Filters) {
			prepared = prepared.noted(n, "Keras runs these filters after augmentation; Staghorn runs them before it, once for each image")
		}
		x = prepared
	}
	if rescale := g.args.Get("rescale"); python.IsOn(rescale) {
		x = x.arithmetic("*", rescale, n)
	}
	x = x.copy()
	normalized := len(x.Normalizing.Keys) > 0
	x.Augment, x.Normalizing, x.single = &python.Dict{}, x.Normalizing.Without(), false
	rest := g.args.Without("preprocessing_function", "rescale", "validation_split", "zca_epsilon", "dtype")
	for _, key := range rest.Keys {
		name, _ := key.(string)
		switch v := rest.Get(key); {
		case !python.IsOn(v) || name == "fill_mode" && v == "nearest" || name == "data_format":
		case strings.HasPrefix(name, "featurewise_") && !g.fitted:
			x = x.noted(n, name+" is left out, as Keras skips it for a generator that was not fitted")
		case !normalized && (strings.HasPrefix(name, "featurewise_") || strings.HasPrefix(name, "samplewise_")):
			x.Normalizing.Set(name, v)
		case python.Among(name, "rotation_range width_shift_range height_shift_range shear_range zoom_range horizontal_flip vertical_flip "+
			"fill_mode cval channel_shift_range brightness_range"):
			x.Augment.Set(name, v)
		default:
			x.Problems = append(x.Problems, python.Remarkf(n, "ImageDataGenerator's %v has no key; do without it", key))
		}
	}
	if rest.Open != nil || x.Offset != 0 && len(x.Normalizing.Keys) > 0 {
		return x.failed(n)
	}
	return x
}

// filesAsImages reads a list of files as the images that a Dataset will load from them.
func (in *tracer) filesAsImages(v python.Value, n *python.Node) python.Value {
	files, ok := v.(*python.List)
	if !ok || !all(files.Items, isEntry) {
		return v
	}
	return &python.List{Items: python.Each(files.Items, func(file python.Value) python.Value { return in.newImages(source{}).readFrom(file, n) }), Open: n}
}
