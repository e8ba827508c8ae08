package preprocessing

import (
	"bytes"
	"iter"
	"maps"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

var fillModes = []string{"nearest", "constant", "reflect", "wrap"}

func TestFiltersEqualOpenCV(t *testing.T) {
	r := seeded(1)
	mode := func() string { return pick(r, "luma", "per_channel") }
	odd := func() int { return pick(r, 1, 3, 3, 5, 5, 7, 9, 11, 15, 17, 31) }
	draw := map[string]func() config.Args{
		"clahe": func() config.Args {
			grid := pick(r, []int{8, 8}, []int{1 + r.IntN(12), 1 + r.IntN(12)})
			return config.Args{"clip_limit": pick(r, 0, 2, 5, 40, 10*r.Float64()), "tile_grid_size": grid, "mode": mode()}
		},
		"equalize_histogram": func() config.Args { return config.Args{"mode": mode()} },
		"gaussian_blur": func() config.Args {
			if r.IntN(5) == 0 {
				return config.Args{"kernel_size": []int{0, 0}, "sigma": 0.2 + 6*r.Float64()}
			}
			return config.Args{"kernel_size": []int{odd(), odd()}, "sigma": pick(r, 0, 0.2+5*r.Float64())}
		},
		"median_blur": func() config.Args { return config.Args{"kernel_size": odd()} },
	}
	var c comparisons
	for _, name := range filterTypes.Names() {
		for i := range 80 {
			p, args := anyTexture(r, 130), draw[name]()
			if i%20 == 0 {
				p = texture(r, 224, 224, 3)
			}
			got := prepared(t, p, "filters: "+asJSON(t, []config.Spec{config.Named(name, args)}))
			c.add(question{name, p, args}, floatsOf(got), 0)
		}
	}
	c.check(t)
}

func addResizes(t *testing.T, c *comparisons, method string, count int, tolerance float64) {
	r := seeded(2)
	for i := range count {
		p, size, colorMode := anyTexture(r, 160), []int{1 + r.IntN(90), 1 + r.IntN(90)}, pick(r, "rgb", "rgb", "grayscale")
		settings := config.Args{"interpolation": method, "color_mode": colorMode, "target_size": size}
		args := config.Args{"method": method, "color_mode": colorMode, "size": size}
		if i%4 == 0 && method != "tf_bilinear" {
			p, size[1] = texture(r, 30+r.IntN(99), 30+r.IntN(99), p.Channels), size[0]
			settings["resize_mode"], settings["crop_fraction"] = "crop", pick(r, 0.875, 0.95, 1)
			args["crop_fraction"] = settings["crop_fraction"]
		}
		original := p.clone()
		c.add(question{"resize", p, args}, floatsOf(prepared(t, p, asJSON(t, settings))), tolerance)
		if !bytes.Equal(p.Data, original.Data) {
			t.Fatalf("%v changed its input", settings)
		}
	}
}

func TestResizingEqualsPillow(t *testing.T) {
	var c comparisons
	addResizes(t, &c, "nearest", 200, 0)
	addResizes(t, &c, "bilinear", 80, 0)
	addResizes(t, &c, "bicubic", 80, 0)
	c.check(t)
}

// One test holds all that needs TensorFlow, which is slow to import.
func TestAgreesWithKerasAndTensorFlow(t *testing.T) {
	var c comparisons
	addResizes(t, &c, "tf_bilinear", 40, 0.51)
	addWarps(&c)
	addColorChanges(&c)
	addNormalizing(t, &c)
	c.check(t)
}

func addWarps(c *comparisons) {
	r := seeded(3)
	for i := range 160 {
		p := anyTexture(r, 80)
		some := func(limit float64) float64 { return pick(r, 0, 1.0, 1) * limit * (2*r.Float64() - 1) }
		m := motion{rotation: some(180), shear: some(40), shiftX: some(60), shiftY: some(60), zoomX: 1 + some(0.7), zoomY: 1 + some(0.7)}
		w := warp{m.matrix(), fillModes[i%4], float64(r.IntN(256))}
		q := question{"warp_by_matrix", p, config.Args{"matrix": w.matrix, "fill_mode": w.fillMode, "cval": w.cval}}
		if i%8 < 4 { // Keras turns about the centre only if the image is square
			p = texture(r, p.Width, p.Width, p.Channels)
			q = question{"warp", p, config.Args{
				"theta": m.rotation, "shear": m.shear, "tx": m.shiftX, "ty": m.shiftY, "zx": m.zoomX, "zy": m.zoomY,
				"fill_mode": w.fillMode, "cval": w.cval,
			}}
		}
		got := make([]float32, len(p.Data))
		w.apply(got, p, false, unchanged)
		c.add(q, got, 0.05)
	}
}

func addColorChanges(c *comparisons) {
	r := seeded(4)
	for _, change := range []struct {
		what      string
		amounts   []float64
		tolerance float64
		apply     func(canvas, float64)
	}{
		{"channel_shift", []float64{-40, 7.5}, 1e-3, canvas.shiftLevels},
		{"brightness", []float64{0, 0.63, 1.4}, 1, canvas.brighten}, // Keras cuts to whole levels
		{"contrast", []float64{0.3, 1.7}, 1e-2, canvas.scaleContrast},
		{"saturation", []float64{0, 0.4, 1.5, 6}, 1e-2, func(c canvas, factor float64) { c.saturate(float32(factor)) }},
		{"hue", []float64{-0.5, -0.13, 0.04, 0.5}, 1e-2, func(c canvas, turns float64) { c.turnHue(float32(turns)) }},
	} {
		for _, amount := range slices.Repeat(change.amounts, 3) {
			p := texture(r, 19, 23, 3)
			image := canvas{p.Height, p.Width, p.Channels, floatsOf(p)}
			change.apply(image, amount)
			c.add(question{"adjust", p, config.Args{"what": change.what, "amount": amount}}, image.values, change.tolerance)
		}
	}
}

func each(images ...*Pixels) iter.Seq2[*Pixels, error] {
	return func(yield func(*Pixels, error) bool) {
		for _, p := range images {
			if !yield(p, nil) {
				return
			}
		}
	}
}

func addNormalizing(t *testing.T, c *comparisons) {
	r := seeded(5)
	cases := []config.Args{
		{"rescale": 1.0 / 255},
		{"samplewise_center": true},
		{"samplewise_std_normalization": true, "rescale": 0.5},
		{"samplewise_center": true, "samplewise_std_normalization": true, "preprocess_input": "caffe"},
		{"featurewise_center": true},
		{"featurewise_std_normalization": true},
		{"featurewise_center": true, "featurewise_std_normalization": true, "rescale": 1.0 / 255},
		{"featurewise_std_normalization": true, "preprocess_input": "vgg19", "rescale": 0.1},
	}
	for _, mode := range []string{"caffe", "tf", "torch", "vgg16", "vgg19", "resnet50", "xception", "mobilenet_v2"} {
		cases = append(cases, config.Args{"preprocess_input": mode})
	}
	for _, settings := range cases {
		for _, channels := range []int{3, 1} {
			if channels == 1 && settings["preprocess_input"] != nil {
				continue
			}
			images := []*Pixels{texture(r, 9, 13, channels), texture(r, 9, 13, channels), texture(r, 9, 13, channels)}
			fitted, err := recipeFor(t, images[0], asJSON(t, settings)).Fit(each(images...))
			testkit.Must(t, err)
			got := make([]float32, len(images[0].Data))
			recipeFor(t, images[0], asJSON(t, fitted.Preprocess)).Normalize(got, images[0]) // as read back from a model
			stack, args := &Pixels{27, 13, channels, slices.Concat(images[0].Data, images[1].Data, images[2].Data)}, config.Args{"images": 3}
			maps.Copy(args, settings)
			c.add(question{"normalize", stack, args}, got, 1e-4*float64(max(slices.Max(got), -slices.Min(got))))
		}
	}
}
