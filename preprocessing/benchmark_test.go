package preprocessing

import (
	"maps"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func BenchmarkAugment(b *testing.B) {
	p := texture(seeded(1), 224, 224, 3)
	r, dst := recipeFor(b, p, "rescale: 1/255"), make([]float32, len(p.Data))
	cases := map[string]string{
		"none":       "",
		"warp":       "{rotation_range: 30, width_shift_range: 0.2, height_shift_range: 0.2, zoom_range: 0.2, horizontal_flip: true}",
		"brightness": "{rotation_range: 30, brightness_range: 0.2}",
		"shift":      "{rotation_range: 30, channel_shift_range: 20}",
		"contrast":   "{rotation_range: 30, contrast_range: 0.2}",
		"saturation": "{rotation_range: 30, saturation_range: 0.2}",
		"hue":        "{rotation_range: 30, hue_range: 0.1}",
		"noise":      "{rotation_range: 30, gaussian_noise: 5}",
	}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		b.Run(name, func(b *testing.B) {
			a := augmenterOf(b, cases[name], 1)
			for i := 0; b.Loop(); i++ {
				a.Apply(dst, p, r, 0, i)
			}
		})
	}
}

func BenchmarkPrepareJPEG(b *testing.B) {
	// Enlarged noise is about as hard to decode as a photo.
	scene := texture(seeded(1), 200, 260, 3)
	for _, size := range []string{"[384, 512]", "[3000, 4000]"} {
		file := encoded(b, "JPEG", prepared(b, scene, "{interpolation: bicubic, target_size: "+size+"}").Image())
		for _, method := range slices.Sorted(maps.Keys(resizers)) {
			b.Run(size+"/"+method, func(b *testing.B) {
				r := recipeFor(b, scene, "{target_size: 224, interpolation: "+method+"}")
				for b.Loop() {
					_, _, err := r.PrepareFile(file)
					testkit.Must(b, err)
				}
			})
		}
	}
}
