package port

import (
	"cmp"
	"path"
	"strings"
)

// generator is an ImageDataGenerator.
type generator struct {
	args   *dict
	origin *node
	fitted *images
}

var publicSets = map[string]struct{ side, channels, classes, train, test int }{
	"cifar10": {32, 3, 10, 50000, 10000}, "cifar100": {32, 3, 100, 50000, 10000},
	"mnist": {28, 1, 10, 60000, 10000}, "fashion_mnist": {28, 1, 10, 60000, 10000},
}

// callData knows the functions that load sets of images.
func (in *interpreter) callData(name external, c call) (value, bool) {
	switch last := name.last(); {
	case !name.isKeras():
	case last == "ImageDataGenerator":
		return &generator{args: c.named("featurewise_center"), origin: c.origin}, true
	case last == "image_dataset_from_directory":
		return in.datasetFromDirectory(c), true
	case last == "from_tensor_slices":
		if items, _ := itemsOf(c.first()); len(items) == 2 {
			x := in.labelled(in.filesAsImages(items[0], c.origin), items[1], c.origin)
			x.ordered = true
			return x, true
		}
	case last == "list_files":
		return in.labelled(in.filesAsImages(in.listing(c.first(), "", c.origin), c.origin), unknown{c.origin}, c.origin), true
	case last == "load_data":
		return in.publicSet(external(strings.TrimSuffix(string(name), ".load_data")).last(), c)
	}
	return nil, false
}

func (in *interpreter) publicSet(name string, c call) (value, bool) {
	set, known := publicSets[name]
	halves := in.listOf()
	for i, total := range []int{set.train, set.test} {
		x := in.newImages(source{public: name, test: i == 1})
		x.size, x.channels, x.classes, x.total = [2]int{set.side, set.side}, set.channels, set.classes, total
		if set.channels == 1 {
			x.dimensions = []value{set.side, set.side}
		}
		in.extend(halves, in.listOf(x, publicLabels))
	}
	return halves, known && (name != "cifar100" || c.named("label_mode").or("label_mode", "fine") == "fine")
}

// folderImages starts a stream of images from the arguments that Keras' loaders share.
func (in *interpreter) folderImages(from source, args *dict, sizeKey string, n *node) *images {
	x := in.newImages(from)
	if part, made := in.splits[path.Clean(from.path)]; made {
		x.source, x.share = part.from, part.share
	}
	var sized bool
	x.size, sized = pairOf(args.or(sizeKey, in.listOf(256, 256)))
	x.channels = map[value]int{"rgb": 3, "grayscale": 1}[args.or("color_mode", "rgb")]
	if !sized || x.channels == 0 {
		origin := originOf(args.get(sizeKey), n)
		x.problems = append(x.problems, remarkf(origin, "the size or colours of the images depend on %s; state preprocess.target_size and color_mode", origin.excerpt()))
	}
	if classes := args.or("classes", args.get("class_names")); classes != nil {
		x.keys.set("classes", classes)
		names, _ := itemsOf(classes)
		x.classes = len(names)
	}
	return x
}

func sourceOf(directory value, n *node) source {
	if path, ok := directory.(string); ok && path != "" {
		return source{path: path}
	}
	return source{origin: originOf(directory, n)}
}

// streamed applies a loader's batch_size, shuffle, seed and subset, and reports arguments other than the handled ones.
func (in *interpreter) streamed(x *images, args *dict, split value, n *node, handled ...value) *images {
	x = x.copy()
	x.batch, x.ordered = args.or("batch_size", 32), !isOn(args.or("shuffle", true))
	in.seedFrom(args.get("seed"))
	rest := args.without(append(handled, "batch_size", "shuffle", "seed", "subset", "directory", "color_mode", "interpolation",
		"save_to_dir", "save_prefix", "save_format", "follow_links", "verbose", "validate_filenames")...)
	for _, key := range rest.keys {
		if isOn(rest.get(key)) {
			x.problems = append(x.problems, remarkf(n, "the argument %v has no key; do without it", key))
		}
	}
	held, known := number(cmp.Or(split, 0))
	switch subset := args.get("subset"); {
	case args.open != nil || subset != nil && !known:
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

func (in *interpreter) datasetFromDirectory(c call) value {
	args := c.named("directory labels label_mode class_names color_mode batch_size image_size shuffle seed validation_split subset interpolation")
	if args.get("subset") == "both" {
		halves := in.listOf()
		for _, subset := range []string{"training", "validation"} {
			args.set("subset", subset)
			in.extend(halves, in.datasetFromDirectory(call{nil, args, c.origin}))
		}
		return halves
	}
	x := in.folderImages(sourceOf(args.get("directory"), c.origin), args, "image_size", c.origin)
	x.interpolation = map[value]string{"bilinear": "tf_bilinear", "nearest": "nearest"}[args.or("interpolation", "bilinear")]
	if x.interpolation == "" || args.or("labels", "inferred") != "inferred" {
		x = x.failed(c.origin)
	}
	return in.streamed(x, args, args.get("validation_split"), c.origin, "labels", "label_mode", "class_names", "image_size", "validation_split")
}

func (in *interpreter) generatorMethod(g *generator, name string, c call) value {
	var x *images
	var args *dict
	switch name {
	case "fit":
		g.fitted = in.asImages(c.first(), c.origin)
		if g.fitted == nil {
			g.fitted = in.newImages(source{})
		}
		return nil
	case "flow":
		args = c.named("x y batch_size shuffle")
		x = in.labelled(args.get("x"), args.get("y"), c.origin)
	case "flow_from_directory":
		args = c.named("directory target_size color_mode classes class_mode batch_size shuffle seed")
		x = in.folderImages(sourceOf(args.get("directory"), c.origin), args, "target_size", c.origin)
	case "flow_from_dataframe":
		args = c.named("dataframe directory x_col y_col weight_col target_size color_mode classes class_mode batch_size shuffle seed")
		x = in.tableImages(args, c.origin)
	default:
		return unknown{c.origin}
	}
	if name != "flow" {
		x.interpolation, _ = args.or("interpolation", "nearest").(string)
		if mode, _ := args.or("class_mode", "categorical").(string); !among(mode, "categorical binary sparse") || !among(x.interpolation, "nearest bilinear bicubic") {
			x = x.failed(c.origin)
		}
	}
	return in.streamed(in.generated(g, x), args, g.args.get("validation_split"), c.origin,
		"x", "y", "dataframe", "x_col", "y_col", "target_size", "classes", "class_mode")
}

// labelled returns an array of images, and checks that they have their own labels.
func (in *interpreter) labelled(array, labels value, n *node) *images {
	x := in.asImages(array, n)
	if x == nil {
		origin := originOf(array, n)
		x = in.newImages(source{origin: origin})
		x.problems = []remark{remarkf(origin, "the images come from %s, which cannot be followed; state their scaling under preprocess", origin.excerpt())}
	} else if x = x.copy(); x.source.public != "" && x.batch == nil && labels != publicLabels {
		origin := originOf(labels, n)
		x.problems = append(x.problems, remarkf(origin, "the labels pass through %s; make sure that they are the set's own", origin.excerpt()))
	} else if x.reader != nil && x.batch == nil {
		x = x.withLabels(labels, n)
	}
	return x
}

// generated applies an ImageDataGenerator's arguments in Keras' order.
func (in *interpreter) generated(g *generator, x *images) *images {
	n := g.origin
	if prepare := g.args.get("preprocessing_function"); prepare != nil {
		prepared, ok := in.call(prepare, call{[]value{x.one().converted("float32", n)}, &dict{}, n}).(*images)
		if !ok {
			prepared = x.failed(originOf(prepare, n))
		} else if len(prepared.filters) > len(x.filters) {
			prepared = prepared.noted(n, "Keras runs these filters after augmentation; Staghorn runs them before it, once for each image")
		}
		x = prepared
	}
	if rescale := g.args.get("rescale"); isOn(rescale) {
		x = x.arithmetic("*", rescale, n)
	}
	x = x.copy()
	normalized := len(x.normalizing.keys) > 0
	x.augment, x.normalizing, x.single = &dict{}, x.normalizing.without(), false
	rest := g.args.without("preprocessing_function", "rescale", "validation_split", "zca_epsilon", "dtype")
	for _, key := range rest.keys {
		name, _ := key.(string)
		switch v := rest.get(key); {
		case !isOn(v) || name == "fill_mode" && v == "nearest" || name == "data_format":
		case strings.HasPrefix(name, "featurewise_") && g.fitted == nil:
			x = x.noted(n, name+" is left out, as Keras skips it for a generator that was not fitted")
		case !normalized && (strings.HasPrefix(name, "featurewise_") || strings.HasPrefix(name, "samplewise_")):
			x.normalizing.set(name, v)
		case among(name, "rotation_range width_shift_range height_shift_range shear_range zoom_range horizontal_flip vertical_flip "+
			"fill_mode cval channel_shift_range brightness_range"):
			x.augment.set(name, v)
		default:
			x.problems = append(x.problems, remarkf(n, "ImageDataGenerator's %v has no key; do without it", key))
		}
	}
	if rest.open != nil || x.offset != 0 && len(x.normalizing.keys) > 0 {
		return x.failed(n)
	}
	return x
}

// filesAsImages reads a list of files as the images that a Dataset will load from them.
func (in *interpreter) filesAsImages(v value, n *node) value {
	files, ok := v.(*list)
	if !ok || !all(files.items, isEntry) {
		return v
	}
	each := &list{open: n}
	for _, file := range files.items {
		each.items = append(each.items, in.newImages(source{}).readFrom(file, n))
	}
	return each
}
