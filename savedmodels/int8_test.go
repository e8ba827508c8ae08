package savedmodels

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/quantized"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

// int8Classifier has a kernel in float32, one that computes in integers, and one that is only stored as int8.
func int8Classifier(t testing.TB) *Description {
	d := describe(newModel(t, `[{Conv2D: {filters: 16, kernel_size: 3, activation: relu}}, {Conv2D: {name: mix, filters: 16, kernel_size: 1, use_bias: false}},
		Flatten, {Dense: {units: 3, activation: softmax}}]`, 4, 4, 3), "a", "b", "c")
	d.Int8 = quantized.Kernels{}
	for _, site := range quantized.Sites(d.Model.Lower(false))[1:] {
		k := &quantized.Kernel{Scales: noise(site.Filters(), 0.01)}
		for _, value := range noise(site.Kernel.Shape.Size(), 30) {
			k.Values = append(k.Values, int8(value-15))
		}
		if site.Layer == "mix" {
			k.Input, k.Correction = &ops.Quantize{Factors: noise(16, 100), Zeros: bytes.Repeat([]byte{3, 0}, 8)}, noise(16, 1)
		}
		d.Int8[site.Kernel], site.Kernel.Values = k, k.Floats()
	}
	return d
}

func savedInt8(t testing.TB) (dir string, content []byte) {
	dir = filepath.Join(t.TempDir(), "model")
	testkit.Must(t, int8Classifier(t).Save(dir, false))
	content, err := os.ReadFile(filepath.Join(dir, wholefile.Int8File))
	testkit.Must(t, err)
	return dir, content
}

func TestAnInt8ModelIsReadAsItWasWritten(t *testing.T) {
	dir, _ := savedInt8(t)
	d, images := int8Classifier(t), noise(5*4*4*3, 1)
	want := predict(t, start(t, d), images).Output
	for _, path := range []string{dir, filepath.Join(dir, wholefile.Int8File)} {
		if c := load(t, path, Options{}); !slices.Equal(predict(t, c, images).Output, want) || !slices.Equal(c.Classes, d.Classes) {
			t.Errorf("%s gives other answers", path)
		}
	}
	testkit.Close(t, "stock ops", predict(t, load(t, dir, Options{StockOps: true}), images).Output, want, 1e-3)
	if d.Int8 = nil; slices.Equal(predict(t, start(t, d), images).Output, want) {
		t.Error("the model ran in float32")
	}
	// The two kinds of folder replace each other.
	testkit.Must(t, d.Save(dir, true))
	testkit.Must(t, int8Classifier(t).Save(dir, true))
	testkit.Must(t, int8Classifier(t).Save(dir, true))
	if isSavedModel(dir) {
		t.Error("a SavedModel is left in the folder")
	}
}

func TestAnInt8ModelIsNeverTakenForFloat(t *testing.T) {
	dir, _ := savedInt8(t)
	d := int8Classifier(t)
	for _, name := range []string{"m.h5", "m.keras"} {
		wantError(t, d.Save(filepath.Join(dir, name), false), "Keras cannot run it")
	}
	wantError(t, LoadWeights(d.Model, dir), "is an int8 model")
	_, err := files{}.Read(dir, "", *d.Preprocess)
	wantError(t, err, "is an int8 model")
	_, err = d.Script("model")
	wantError(t, err, "only Staghorn runs")
}

// rewritten returns an archive in which one entry is changed or added, or without content removed.
func rewritten(t *testing.T, file []byte, name string, change func([]byte) []byte) []byte {
	archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	testkit.Must(t, err)
	var out bytes.Buffer
	var content []byte
	writer := zip.NewWriter(&out)
	for _, entry := range archive.File {
		if entry.Name != name {
			testkit.Must(t, writer.Copy(entry))
			continue
		}
		opened, err := entry.Open()
		testkit.Must(t, err)
		content, err = io.ReadAll(opened)
		testkit.Must(t, err)
	}
	if content = change(content); content != nil {
		entry, err := writer.CreateHeader(&zip.FileHeader{Name: name})
		testkit.Must(t, err)
		_, err = entry.Write(content)
		testkit.Must(t, err)
	}
	testkit.Must(t, writer.Close())
	return out.Bytes()
}

func TestADamagedInt8ModelIsRefused(t *testing.T) {
	dir, file := savedInt8(t)
	with := func(name, start string) []byte {
		return rewritten(t, file, name, func(old []byte) []byte { return append([]byte(start), old[min(len(old), len(start)):]...) })
	}
	without := func(name string) []byte { return rewritten(t, file, name, func([]byte) []byte { return nil }) }
	flipped := slices.Clone(file)
	flipped[bytes.Index(file, []byte("dense/kernel"))+20] ^= 1
	for _, c := range []struct {
		content []byte
		want    string
	}{
		{file[:len(file)/2], "cut short"},
		{flipped, "dense/kernel: zip: checksum error"},
		{with("format", "staghorn int8 2\n"), "newer Staghorn"},
		{without("format"), "not an int8 model"},
		{without("mix/kernel:zeros"), "mix/kernel:zeros is missing"},
		{without("mix/kernel:factors"), `"mix/kernel:zeros" has no place`},
		{without("mix/kernel:scales"), "mix/kernel must have 1024 bytes"},
		{with("mix/kernel", "\x80"), "-128"},
		{with("conv2d/bias", "\xff\xff\xff\xff"), "finite"},
	} {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, wholefile.Int8File), c.content, 0o666))
		_, err := Read(dir, Options{})
		wantError(t, err, c.want)
	}
}

func FuzzInt8File(f *testing.F) {
	_, file := savedInt8(f)
	f.Add(file)
	f.Fuzz(func(t *testing.T, content []byte) {
		path := filepath.Join(t.TempDir(), wholefile.Int8File)
		testkit.Must(t, os.WriteFile(path, content, 0o666))
		if d, err := Read(path, Options{}); err == nil {
			testkit.Must(t, d.checkSavable())
		}
	})
}
