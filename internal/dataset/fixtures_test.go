package dataset

import (
	"archive/zip"
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/image/bmp"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

func TestMain(m *testing.M) {
	cache, err := os.MkdirTemp("", "staghorn-cache-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(cache)
	if err := os.Setenv("STAGHORN_CACHE", cache); err != nil {
		panic(err)
	}
	m.Run()
}

// scene draws smooth waves that depend on the number alone, at any size.
func scene(number, width, height int) *image.RGBA {
	random := rand.New(rand.NewPCG(uint64(number), 7))
	var waves [6][3]float64
	for i := range waves {
		waves[i] = [3]float64{random.NormFloat64() * 7, random.NormFloat64() * 7, random.Float64() * 7}
	}
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for i := range width * height {
		x, y, level := (float64(i%width)+0.5)/float64(width), (float64(i/width)+0.5)/float64(height), 120.0
		for _, wave := range waves {
			level += 18 * math.Sin(wave[0]*x+wave[1]*y+wave[2])
		}
		copy(picture.Pix[4*i:], []byte{byte(level + 20), byte(level), byte(level - 10), 255})
	}
	return picture
}

// photoFile returns a small file whose content depends on the number alone.
func photoFile(number int) []byte {
	var file bytes.Buffer
	_ = bmp.Encode(&file, scene(number, 16, 16))
	return file.Bytes()
}

func jpegOf(picture image.Image, quality int) []byte {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, picture, &jpeg.Options{Quality: quality})
	return file.Bytes()
}

func pngOf(picture image.Image) []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, picture)
	return file.Bytes()
}

// tree is files by their relative paths.
type tree map[string][]byte

// with adds distinct photos to each of the folders.
func (files tree) with(count int, folders ...string) tree {
	for _, folder := range folders {
		for i := range count {
			files[fmt.Sprintf("%s/%02d.bmp", folder, i)] = photoFile(len(files))
		}
	}
	return files
}

// write puts the files into a new folder.
func (files tree) write(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	files.writeTo(t, root)
	return root
}

func (files tree) writeTo(t *testing.T, root string) {
	t.Helper()
	for name, content := range files {
		testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
		testkit.Must(t, os.WriteFile(filepath.Join(root, name), content, 0o666))
	}
}

func (files tree) zipped() []byte {
	var file bytes.Buffer
	writer := zip.NewWriter(&file)
	for name, content := range files {
		member, _ := writer.Create(name)
		_, _ = member.Write(content)
	}
	_ = writer.Close()
	return file.Bytes()
}

// load reads a config, written in the root, whose data section is the flow mapping's inside.
func load(t *testing.T, root, data string, overrides ...string) *config.Config {
	t.Helper()
	tree{".config.yaml": []byte("preprocess: {target_size: 16}\ndata: {" + data + "}")}.writeTo(t, root)
	c, err := config.Load(filepath.Join(root, ".config.yaml"), overrides...)
	testkit.Must(t, err)
	return c
}

func tryOpen(t *testing.T, c *config.Config, options Options) (*Dataset, error) {
	t.Helper()
	listing, err := List(t.Context(), c.Data)
	if err != nil {
		return nil, err
	}
	recipe, err := preprocessing.NewRecipe(c.Preprocess)
	testkit.Must(t, err)
	d, err := Open(t.Context(), listing, recipe, options)
	if err == nil {
		t.Cleanup(func() { testkit.Must(t, d.Close()) })
	}
	return d, err
}

func open(t *testing.T, c *config.Config, options Options) *Dataset {
	t.Helper()
	d, err := tryOpen(t, c, options)
	testkit.Must(t, err)
	return d
}

// listed returns "path class split" for each image of a data section.
func listed(t *testing.T, root, data string) []string {
	t.Helper()
	listing, err := List(t.Context(), load(t, root, data).Data)
	testkit.Must(t, err)
	var lines []string
	for _, e := range listing.entries {
		lines = append(lines, fmt.Sprint(strings.TrimPrefix(e.path, root+"/"), " ", listing.Classes[e.label], " ", e.split))
	}
	return lines
}

// splitsOf returns each used image's split by its relative path.
func splitsOf(t *testing.T, d *Dataset, root string) map[string]string {
	t.Helper()
	splits := map[string]string{}
	for _, split := range []*Split{d.Train, d.Validation, d.Test} {
		for _, item := range split.Items {
			path := strings.TrimPrefix(item.Path, root+"/")
			if splits[path] != "" {
				t.Errorf("%s is in %s and %s", path, splits[path], split.Name)
			}
			splits[path] = split.Name
		}
	}
	return splits
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.600s\nwant %.600s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// mentions checks that an error or some warnings have each of the parts.
func mentions(t *testing.T, message any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(message), part) {
			t.Errorf("want %q in: %v", part, message)
		}
	}
}
