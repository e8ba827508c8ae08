// Package hdf5 reads and writes the little of HDF5 that Keras uses: groups, text attributes and
// arrays of numbers. It never follows a reference to another file.
package hdf5

/*
#cgo CFLAGS: -std=gnu23
#cgo LDFLAGS: -lhdf5
#include <stdlib.h>
#include "shim.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

const (
	maxTextBytes = 256 << 20 // of one attribute, of the heap, and of all paths together
	// maxExpansion bounds how many values one stored byte may stand for; deflate reaches about 260.
	maxExpansion = 512
)

// library serializes all use of libhdf5, whose usual builds are not thread-safe.
var library sync.Mutex

// File is an open file, valid only inside the function that it was passed to.
type File struct {
	id    C.hid_t
	heap  *heap
	paths []string
	// stored maps each path to its spelling in the file: Keras on Windows joins some with backslashes.
	stored map[string]string
	// arena holds the C strings made for calls, until the file closes.
	arena []*C.char
	err   error
}

// Read opens files for the duration of use.
func Read(names []string, use func([]*File) error) error {
	defer lockLibrary()()
	var files []*File
	for _, name := range names {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		f := &File{stored: map[string]string{".": "."}, heap: &heap{file: file, room: maxTextBytes, collections: map[uint64]map[uint32]string{}}}
		defer f.close()
		if f.id = C.shim_open(f.text(name)); f.id < 0 {
			err = errors.New("is not an HDF5 file, or is damaged or cut short")
		} else {
			err = f.list()
		}
		if err != nil && len(names) > 1 {
			return fmt.Errorf("%s: %w", name, err)
		} else if err != nil {
			return err
		}
		files = append(files, f)
	}
	return use(files)
}

// Write creates a file and has fill add its content. The first failure sticks, and is returned.
func Write(name string, fill func(*File)) error {
	defer lockLibrary()()
	f := &File{stored: map[string]string{".": "."}}
	if f.id = C.shim_create(f.text(name)); f.id < 0 {
		f.err = fmt.Errorf("cannot create %s", name)
	} else {
		fill(f)
	}
	f.close()
	return f.err
}

func lockLibrary() (unlock func()) {
	library.Lock()
	runtime.LockOSThread() // thread-safe builds keep their error settings for each thread
	C.shim_prepare()
	return func() {
		runtime.UnlockOSThread()
		library.Unlock()
	}
}

func (f *File) close() {
	if f.id >= 0 && C.H5Fclose(f.id) < 0 && f.err == nil {
		f.err = errors.New("cannot finish the HDF5 file; is the disk full?")
	}
	for _, text := range f.arena {
		C.free(unsafe.Pointer(text))
	}
}

func (f *File) text(text string) *C.char {
	f.arena = append(f.arena, C.CString(text))
	return f.arena[len(f.arena)-1]
}

func failure(status C.int, what string) error {
	switch {
	case status >= 0:
		return nil
	case status == C.shim_leaves_file:
		return fmt.Errorf("%s is a link or is stored in another file; a model must hold all of its own data", what)
	case status == C.shim_too_large:
		return fmt.Errorf("%s is too large for a model; the file is damaged", what)
	}
	return fmt.Errorf("cannot read %s; the file is damaged", what)
}

func (f *File) list() error {
	var buffer *C.char
	var size C.size_t
	status := C.shim_list(f.id, maxTextBytes, &buffer, &size)
	defer C.free(unsafe.Pointer(buffer))
	found := strings.FieldsFunc(C.GoStringN(buffer, C.int(size)), func(r rune) bool { return r == 0 })
	if status == C.shim_leaves_file && len(found) > 0 {
		return failure(status, found[len(found)-1])
	}
	for _, stored := range found {
		name := strings.ReplaceAll(stored, `\`, "/")
		f.paths, f.stored[name] = append(f.paths, name), stored
	}
	return failure(status, "the list of contents")
}

// Paths returns the path of every group and array.
func (f *File) Paths() []string { return f.paths }

// Has reports whether a group or array is at a path.
func (f *File) Has(name string) bool {
	_, found := f.stored[name]
	return found
}

func (f *File) find(name string) (*C.char, error) {
	stored, found := f.stored[path.Clean(name)]
	if !found {
		return nil, fmt.Errorf("%s is missing from the file", name)
	}
	return f.text(stored), nil
}

// Texts returns the values of a text attribute, and none if it is absent. The root is ".".
func (f *File) Texts(object, attribute string) ([]string, error) {
	stored, err := f.find(object)
	if err != nil {
		return nil, err
	}
	what := "the attribute " + path.Join(object, attribute)
	var cells C.struct_shim_cells
	status := C.shim_read_cells(f.id, stored, f.text(attribute), maxTextBytes, &cells)
	defer C.free(unsafe.Pointer(cells.data))
	if status < 0 || cells.count == 0 {
		return nil, failure(status, what)
	}
	var texts []string
	for cell := range slices.Chunk(C.GoBytes(unsafe.Pointer(cells.data), C.int(cells.count*cells.width)), int(cells.width)) {
		text, _, _ := strings.Cut(string(cell), "\x00")
		if cells.in_heap != 0 {
			var whole bool
			if text, whole = f.heap.text(cell); !whole {
				return nil, failure(C.shim_failed, what)
			}
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// Array is a stored array of numbers. Nothing is allocated until its values are read.
type Array struct {
	Shape []int
	Int8  bool // how it is stored
	Read  func() ([]float32, error)
}

// Array returns the array at a path. Opaque values of two bytes are bfloat16, which h5py stores so.
func (f *File) Array(name string) (Array, error) {
	stored, err := f.find(name)
	if err != nil {
		return Array{}, err
	}
	var found C.struct_shim_array
	rank := C.shim_shape(f.id, stored, &found)
	if rank < 0 {
		return Array{}, failure(rank, name)
	}
	array, count := Array{Int8: found.is_int8 != 0}, 1.0
	for _, size := range found.sizes[:rank] {
		array.Shape, count = append(array.Shape, int(size)), count*float64(size)
	}
	array.Read = func() ([]float32, error) {
		if count == 0 || count > maxExpansion*float64(found.stored_bytes) {
			return nil, fmt.Errorf("%s has shape %v but only %d bytes of data; the file is damaged", name, array.Shape, found.stored_bytes)
		}
		values := make([]float32, int(count))
		return values, failure(C.shim_read_floats(f.id, stored, (*C.float)(&values[0]), C.size_t(len(values))), name)
	}
	return array, nil
}

func (f *File) wrote(status C.int, what string) {
	if status < 0 && f.err == nil {
		f.err = fmt.Errorf("cannot write %s into the HDF5 file; is the disk full?", what)
	}
}

// AddGroup makes a group, with the missing groups above it.
func (f *File) AddGroup(name string) {
	if !f.Has(name) {
		f.AddGroup(path.Dir(name))
		f.stored[name] = name
		f.wrote(C.shim_add_group(f.id, f.text(name)), name)
	}
}

// SetText gives a group an attribute that is one text.
func (f *File) SetText(group, attribute, value string) {
	f.setTexts(group, attribute, []string{value}, -1)
}

// SetTexts gives a group an attribute that is a list of texts.
func (f *File) SetTexts(group, attribute string, values []string) {
	f.setTexts(group, attribute, values, len(values))
}

func (f *File) setTexts(group, attribute string, values []string, count int) {
	f.AddGroup(group)
	texts := make([]*C.char, len(values))
	for i, value := range values {
		texts[i] = f.text(value)
	}
	f.wrote(C.shim_write_texts(f.id, f.text(group), f.text(attribute), unsafe.SliceData(texts), C.int(count)), attribute)
}

// AddArray stores float32 values, which must fill the shape.
func (f *File) AddArray(name string, shape []int, values []float32) {
	f.AddGroup(path.Dir(name))
	sizes := make([]C.hsize_t, len(shape))
	for i, size := range shape {
		sizes[i] = C.hsize_t(size)
	}
	f.wrote(C.shim_write_floats(f.id, f.text(name), C.int(len(shape)), unsafe.SliceData(sizes), (*C.float)(unsafe.SliceData(values))), name)
}
