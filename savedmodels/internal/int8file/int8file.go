// Package int8file reads and writes Staghorn's own file for a quantized model.
//
// The file is a zip archive, so each part has a checksum. Its entries are:
//
//	format             the text "staghorn int8 1"
//	notes.json         the recipe and the classes, as in the other formats
//	architecture.json  the layers, as Keras 3 describes them
//	LAYER/WEIGHT       the values of each weight: float32, or int8 if it has scales
//	LAYER/WEIGHT:PART  the scales, correction, factors and zeros of a [quantized.Kernel]
//
// Numbers are little-endian, and their entries are not compressed.
package int8file

import (
	"archive/zip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/internal/graph/ops"
	"github.com/staghorn-ml/staghorn/internal/keras"
	"github.com/staghorn-ml/staghorn/internal/quantized"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

const (
	version       = 1
	versionFormat = "staghorn int8 %d\n"

	versionEntry      = "format"
	notesEntry        = "notes.json"
	architectureEntry = "architecture.json"
)

// File is what the file holds.
type File struct {
	Model   *layers.Model
	Kernels quantized.Kernels
	Notes   []byte
}

// eachArray visits the arrays of a weight, each with the ending of its entry's name. The kernel may be nil.
func eachArray(weight *layers.Weight, k *quantized.Kernel, visit func(part string, array any)) {
	if k == nil {
		visit("", weight.Values)
		return
	}
	visit("", k.Values)
	visit(":scales", k.Scales)
	if k.Correction != nil {
		visit(":correction", k.Correction)
	}
	if k.Input != nil {
		visit(":factors", k.Input.Factors)
		visit(":zeros", k.Input.Zeros)
	}
}

// Write creates the file.
func (f File) Write(path string) error {
	architecture, err := keras.ArchitectureJSON(f.Model)
	if err != nil {
		return err
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(out)
	add := func(name string, method uint16, array any) {
		var entry io.Writer
		if err == nil {
			entry, err = archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		}
		if err == nil {
			err = binary.Write(entry, binary.LittleEndian, array)
		}
	}
	add(versionEntry, zip.Store, fmt.Appendf(nil, versionFormat, version))
	add(notesEntry, zip.Deflate, f.Notes)
	add(architectureEntry, zip.Deflate, architecture)
	for _, node := range f.Model.Nodes {
		for _, weight := range node.Weights {
			eachArray(weight, f.Kernels[weight], func(part string, array any) { add(node.Name+"/"+weight.Name+part, zip.Store, array) })
		}
	}
	return errors.Join(err, archive.Close(), out.Close())
}

// Read reads a file. checkNotes sees the notes before the model is read.
func Read(path string, checkNotes func([]byte) error) (File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	if !info.Mode().IsRegular() {
		return File{}, errors.New("is not a regular file")
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return File{}, fmt.Errorf("is not an int8 model, or is damaged or cut short: %w", err)
	}
	defer archive.Close()
	var stored int
	text, _ := bounded.ReadFS(archive, versionEntry, 100)
	if _, err := fmt.Sscanf(string(text), versionFormat, &stored); err != nil || stored < 1 {
		return File{}, errors.New("is a zip file, but not an int8 model")
	}
	if stored > version {
		return File{}, fmt.Errorf("was written by a newer Staghorn, in int8 format %d; this one reads up to format %d, so update it", stored, version)
	}
	var f File
	if f.Notes, err = bounded.ReadFS(archive, notesEntry, keras.MaxJSONBytes); err == nil {
		err = checkNotes(f.Notes)
	}
	if err == nil {
		text, err = bounded.ReadFS(archive, architectureEntry, keras.MaxJSONBytes)
	}
	if err != nil {
		return File{}, err
	}
	architecture, err := keras.ParseArchitecture(text, "", keras.Image{})
	if err != nil {
		return File{}, err
	}
	f.Model = architecture.Model
	if err := f.readWeights(archive.File, info.Size()); err != nil {
		return File{}, fmt.Errorf("is damaged: %w", err)
	}
	return f, nil
}

// reader takes each array from its entry, once. Its first error sticks.
type reader struct {
	entries map[string]*zip.File
	room    int64 // the bytes of the file that no array has claimed
	err     error
}

func (f *File) readWeights(entries []*zip.File, fileBytes int64) error {
	r := &reader{entries: map[string]*zip.File{}, room: fileBytes}
	for _, entry := range entries {
		if !slices.Contains([]string{versionEntry, notesEntry, architectureEntry}, entry.Name) {
			r.entries[entry.Name] = entry
		}
	}
	sites := map[*layers.Weight]quantized.Site{}
	for _, site := range quantized.Sites(f.Model.Lower(false)) {
		sites[site.Kernel] = site
	}
	f.Kernels = quantized.Kernels{}
	for _, node := range f.Model.Nodes {
		for _, weight := range node.Weights {
			name := node.Name + "/" + weight.Name
			if site, is := sites[weight]; !is || r.entries[name+":scales"] == nil {
				weight.Values = read[float32](r, name, weight.Shape.Size())
			} else if k := r.kernel(name, site); r.err == nil {
				f.Kernels[weight], weight.Values = k, k.Floats()
			}
		}
	}
	for _, entry := range entries {
		if r.err == nil && r.entries[entry.Name] != nil {
			return fmt.Errorf("the entry %.200q has no place in the model", entry.Name)
		}
	}
	return r.err
}

func (r *reader) kernel(name string, site quantized.Site) *quantized.Kernel {
	k := &quantized.Kernel{Values: read[int8](r, name, site.Kernel.Shape.Size()), Scales: read[float32](r, name+":scales", site.Filters())}
	if r.entries[name+":correction"] != nil {
		k.Correction = read[float32](r, name+":correction", site.Filters())
	}
	if site.TakesRounded() && r.entries[name+":factors"] != nil {
		k.Input = &ops.Quantize{Factors: read[float32](r, name+":factors", site.Channels()), Zeros: read[uint8](r, name+":zeros", site.Channels())}
	}
	if r.err == nil && slices.Contains(k.Values, -128) {
		r.err = fmt.Errorf("%s must hold values from -127 to 127, got -128", name)
	}
	return k
}

// read returns an array of finite numbers, or nil.
func read[T float32 | int8 | uint8](r *reader, name string, count int) []T {
	entry, size := r.entries[name], int64(count*binary.Size(T(0)))
	delete(r.entries, name)
	switch r.room -= size; {
	case r.err != nil:
	case entry == nil:
		r.err = fmt.Errorf("%s is missing", name)
	case entry.UncompressedSize64 != uint64(size) || r.room < 0:
		r.err = fmt.Errorf("%s must have %d bytes that are not compressed, got %d", name, size, entry.CompressedSize64)
	default:
		values := make([]T, count)
		if r.err = decode(entry, values); r.err == nil {
			return values
		}
		r.err = fmt.Errorf("%s: %w", name, r.err)
	}
	return nil
}

func decode(entry *zip.File, values any) error {
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := binary.Read(content, binary.LittleEndian, values); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, content); err != nil { // the checksum is compared at the end
		return err
	}
	// The rounding of the ops after a NaN would hide it.
	if floats, is := values.([]float32); is && !task.Finite(floats...) {
		return errors.New("its values must be finite numbers")
	}
	return nil
}
