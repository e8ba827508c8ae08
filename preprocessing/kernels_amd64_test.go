//go:build unix

package preprocessing

import (
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// fenced returns a copy of p that starts or ends at a page which cannot be read.
func fenced(t *testing.T, p *Pixels, atEnd bool) *Pixels {
	page := os.Getpagesize()
	size := (len(p.Data) + page - 1) / page * page
	memory, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, unix.Munmap(memory)) })
	data := memory[page:][:size]
	testkit.Must(t, unix.Mprotect(data, unix.PROT_READ|unix.PROT_WRITE))
	if atEnd {
		data = data[size-len(p.Data):]
	}
	copy(data, p.Data)
	return &Pixels{p.Height, p.Width, p.Channels, data[:len(p.Data)]}
}

func TestAssemblyEqualsItsPlainTwin(t *testing.T) {
	if !hasAVX2 {
		t.Skip("this processor has no AVX2")
	}
	defer func() { hasAVX2 = true }()
	r := seeded(1)
	for i := range 300 {
		p := fenced(t, anyTexture(r, 150), i%2 == 0)
		resizing := recipeFor(t, p, asJSON(t, config.Args{
			"target_size": []int{1 + r.IntN(99), 1 + r.IntN(99)}, "color_mode": pick(r, "rgb", "grayscale"),
			"interpolation": pick(r, "bilinear", "bicubic"),
		}))
		filtering := recipeFor(t, p, "filters: "+pick(r, "[{clahe: 3}]", "[{clahe: {mode: per_channel, tile_grid_size: [3, 5]}}]",
			"[{gaussian_blur: 5}]", "[{gaussian_blur: {sigma: 4}}]", "[{median_blur: 3}]", "[{median_blur: 5}]", "[{median_blur: 15}]"))
		normalizing := recipeFor(t, p, "preprocess_input: "+map[int]string{1: "tf", 3: pick(r, "caffe", "torch")}[p.Channels])
		a := augmenterOf(t, strings.Replace(pick(r, everyAugmentation, "{rotation_range: 180, zoom_range: [0, 9], fill_mode: reflect}",
			"{vertical_flip: true, fill_mode: reflect}"), "reflect", pick(r, fillModes...), 1), 1)
		var results [2][]float32
		for way := range results {
			hasAVX2 = way == 0
			augmented := make([]float32, len(p.Data)+1) // nothing may write the last
			a.Apply(augmented, p, normalizing, 0, i)
			filtered := fenced(t, p, i%2 == 0)
			filtering.filters[0].apply(filtered)
			results[way] = slices.Concat(augmented, floatsOf(resizing.prepare(p)), floatsOf(filtered))
		}
		if !slices.Equal(results[0], results[1]) {
			t.Fatalf("case %d, %dx%dx%d, %v: differs by %v", i, p.Height, p.Width, p.Channels, filtering.Filters, largestGap(results[0], results[1]))
		}
	}
}
