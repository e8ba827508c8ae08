package savedmodels

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/keras"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestDamagedFilesAreNamed(t *testing.T) {
	folder := saveAll(t, smallClassifier(t))
	opaque := filepath.Join(folder, "opaque")
	testkit.Must(t, os.CopyFS(opaque, os.DirFS(filepath.Join(folder, "saved_model"))))
	testkit.Must(t, os.Remove(filepath.Join(opaque, architectureFile)))
	const index, data = "variables/variables.index", "variables/variables.data-00000-of-00001"
	for _, c := range [][2]string{{"model.h5"}, {"model.keras"}, {"saved_model", index}, {"saved_model", data}, {"saved_model", notesFile},
		{"saved_model", architectureFile}, {"opaque", index}, {"opaque", data}, {"opaque", "saved_model.pb"}} {
		model := filepath.Join(folder, c[0])
		path := filepath.Join(model, c[1])
		whole, err := os.ReadFile(path)
		testkit.Must(t, err)
		damages := [][]byte{nil, whole[:len(whole)/2], whole[:len(whole)-1], []byte("<!DOCTYPE html>")}
		if c[1] == index || c[1] == data { // these have checksums throughout
			damages = append(damages, append(append(bytes.Clone(whole[:20]), ^whole[20]), whole[21:]...))
		}
		for _, damaged := range damages {
			testkit.Must(t, os.WriteFile(path, damaged, 0o666))
			_, err := Load(model, Options{})
			wantError(t, err, model)
		}
		testkit.Must(t, os.Remove(path))
		if c[1] == index || c[1] == data {
			_, err = Load(model, Options{})
			wantError(t, err, "weights are missing")
		}
		testkit.Must(t, os.WriteFile(path, whole, 0o666))
		load(t, model, Options{})
	}
	_, err := Load(t.TempDir(), Options{})
	wantError(t, err, "holds no model")
}

// The heap holds an H5 file's texts. It has no checksum, and libhdf5's own reader crashes on these.
func TestDamageToTheTextHeapIsAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.h5")
	testkit.Must(t, smallClassifier(t).Save(path, false))
	whole, err := os.ReadFile(path)
	testkit.Must(t, err)
	for _, offset := range []int{0, 13, 16, 24, 25, 27} { // the heap's mark and size, and its first object's index and size
		damaged := bytes.Clone(whole)
		damaged[bytes.Index(whole, []byte("GCOL"))+offset] ^= 0x48
		testkit.Must(t, os.WriteFile(path, damaged, 0o666))
		_, err := Read(path, Options{})
		wantError(t, err, path, "damaged")
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	d := smallClassifier(t)
	folder, newer := saveAll(t, d), []byte(`{"format_version": 99, "classes": {"a": 0}}`)
	file := keras.File{Model: d.Model, Notes: newer}
	testkit.Must(t, file.WriteH5(filepath.Join(folder, "model.h5")))
	testkit.Must(t, file.WriteKeras(filepath.Join(folder, "model.keras")))
	testkit.Must(t, writeExtra(filepath.Join(folder, "saved_model"), notesFile, newer))
	for _, name := range formats {
		_, err := Read(filepath.Join(folder, name), Options{})
		wantError(t, err, "newer Staghorn", "version 99")
	}
}
