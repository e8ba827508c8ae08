package dataset

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npz"
	"github.com/nlpodyssey/gopickle/pickle"
	"github.com/nlpodyssey/gopickle/types"
	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/internal/dataset/files"
)

// The names of the files in which CIFAR and MNIST come.
var (
	cifarBatch = regexp.MustCompile(`^(data_batch_\d|test_batch|train|test)(\.bin)?$`)
	cifarNames = regexp.MustCompile(`^(batches\.meta(\.txt)?|meta|fine_label_names\.txt)$`)
	idxFile    = regexp.MustCompile(`^(train|t10k)-(images|labels)[-.]idx[13]-ubyte(\.gz)?$`)
)

const (
	cifarSide  = 32
	cifarBytes = 3 * cifarSide * cifarSide
)

// publishedFiles reads a file, or the CIFAR and MNIST files of a folder, by name.
func publishedFiles(path string) (map[string][]byte, error) {
	paths := []string{path}
	if packed := strings.HasSuffix(path, "gz"); !packed && isFolder(path) { // CIFAR's archive is read whole
		found, err := files.List(path)
		if err != nil {
			return nil, err
		}
		paths = nil
		for _, name := range found.Files {
			if cifarBatch.MatchString(name) || cifarNames.MatchString(name) || idxFile.MatchString(name) {
				paths = append(paths, filepath.Join(path, name))
			}
		}
	}
	contents := map[string][]byte{}
	for _, path := range paths {
		var err error
		if contents[filepath.Base(path)], err = ReadFile(path); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

// parsePublished reads CIFAR's Python or binary version, MNIST's IDX files, or Keras' mnist.npz.
func parsePublished(files map[string][]byte) (set *packedSet, err error) {
	defer func() {
		if cause := recover(); cause != nil { // the pickle and NumPy readers panic on some damage
			set, err = nil, fmt.Errorf("is damaged: %v", cause)
		}
	}()
	if files, err = unpack(files); err != nil {
		return nil, err
	}
	set = &packedSet{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		images := &set.splits[train]
		if strings.HasPrefix(name, "test") || strings.HasPrefix(name, "t10k") {
			images = &set.splits[test]
		}
		switch {
		case strings.HasSuffix(name, ".npz"):
			err = set.addNPZ(files[name])
		case idxFile.MatchString(name):
			err = images.addIDX(files[name])
		case cifarNames.MatchString(name):
			set.classes, err = cifarClasses(name, files[name])
		case cifarBatch.MatchString(name):
			err = images.addCIFAR(name, files[name])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return set, errors.Join(set.check(train), set.check(test))
}

func (s *packedSet) check(split splitID) error {
	p := s.splits[split]
	size := p.height * p.width * p.channels
	switch {
	case len(p.labels) == 0 || size <= 0:
		return fmt.Errorf("has no %s images and labels; give a CIFAR .tar.gz, an .npz like Keras' MNIST, or a folder of CIFAR batches or IDX files", split)
	case len(p.pixels)%size != 0 || len(p.pixels)/size != len(p.labels):
		return fmt.Errorf("has %d %s labels but pixels for %d images", len(p.labels), split, len(p.pixels)/size)
	case slices.Min(p.labels) < 0 || (s.classes != nil && slices.Max(p.labels) >= len(s.classes)):
		return fmt.Errorf("has %d class names but %s labels from %d to %d", len(s.classes), split, slices.Min(p.labels), slices.Max(p.labels))
	}
	return nil
}

// unpack replaces .gz files by their content, and .tar files by their members.
func unpack(files map[string][]byte) (map[string][]byte, error) {
	plain := map[string][]byte{}
	for name, content := range files {
		name, compressed := strings.CutSuffix(name, ".gz")
		if compressed {
			reader, err := gzip.NewReader(bytes.NewReader(content))
			if err != nil {
				return nil, err
			}
			if content, err = bounded.ReadAll(reader, name, MaxFileBytes); err != nil {
				return nil, err
			}
		}
		if !strings.HasSuffix(name, ".tar") {
			plain[name] = content
			continue
		}
		for members := tar.NewReader(bytes.NewReader(content)); ; {
			header, err := members.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			if err == nil && header.Typeflag == tar.TypeReg {
				plain[filepath.Base(header.Name)], err = bounded.ReadAll(members, header.Name, MaxFileBytes)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return plain, nil
}

func (s *packedSet) addNPZ(file []byte) error {
	arrays, err := npz.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return err
	}
	for _, split := range []splitID{train, test} {
		x, y := "x_"+split.String()+".npy", "y_"+split.String()+".npy"
		images, labels := arrays.Header(x), arrays.Header(y)
		if images == nil || labels == nil {
			return fmt.Errorf("needs the arrays %s and %s, got %v", x, y, arrays.Keys())
		}
		shape := images.Descr.Shape
		if len(shape) != 3 || images.Descr.Fortran || !slices.Equal(labels.Descr.Shape, shape[:1]) ||
			float64(shape[0])*float64(max(1, shape[1]))*float64(max(1, shape[2])) > MaxFileBytes {
			return fmt.Errorf("needs images x height x width bytes, at most %d, and a label for each, got the shapes %v and %v", MaxFileBytes, shape, labels.Descr.Shape)
		}
		p := &s.splits[split]
		p.height, p.width, p.channels = shape[1], shape[2], 1
		var labelBytes []byte
		if err := errors.Join(arrays.Read(x, &p.pixels), arrays.Read(y, &labelBytes)); err != nil {
			return fmt.Errorf("needs arrays of uint8: %w", err)
		}
		p.addLabels(labelBytes)
	}
	return nil
}

func (p *packedImages) addLabels(labels []byte) {
	for _, label := range labels {
		p.labels = append(p.labels, int(label))
	}
}

// addIDX takes the images or the labels from a file that has a magic number, a size for each
// dimension and then the bytes.
func (p *packedImages) addIDX(file []byte) error {
	const labelsMagic, imagesMagic = "\x00\x00\x08\x01", "\x00\x00\x08\x03"
	switch {
	case len(file) >= 8 && string(file[:4]) == labelsMagic:
		p.addLabels(file[8:])
	case len(file) >= 16 && string(file[:4]) == imagesMagic:
		p.height, p.width = int(binary.BigEndian.Uint32(file[8:])), int(binary.BigEndian.Uint32(file[12:]))
		p.channels, p.pixels = 1, file[16:]
	default:
		return fmt.Errorf("an IDX file begins with %x or %x, got %.4x", labelsMagic, imagesMagic, file)
	}
	return nil
}

func (p *packedImages) addCIFAR(name string, file []byte) error {
	p.height, p.width, p.channels = cifarSide, cifarSide, 3
	if !strings.HasSuffix(name, ".bin") {
		return p.addPickled(file)
	}
	labelBytes := 2 // CIFAR-100 has a coarse label before the fine one
	if strings.Contains(name, "batch") {
		labelBytes = 1
	}
	if len(file)%(labelBytes+cifarBytes) != 0 {
		return fmt.Errorf("must be whole records of %d bytes, got %d bytes", labelBytes+cifarBytes, len(file))
	}
	for record := range slices.Chunk(file, labelBytes+cifarBytes) {
		p.labels, p.pixels = append(p.labels, int(record[labelBytes-1])), append(p.pixels, record[labelBytes:]...)
	}
	return nil
}

func (p *packedImages) addPickled(file []byte) error {
	batch, err := unpickle(file)
	if err != nil {
		return err
	}
	data, _ := batch.Get("data")
	array, isArray := data.(*numpyObject)
	labels := pickledList[int](batch, "labels", "fine_labels")
	if !isArray || len(array.data) != len(labels)*cifarBytes {
		return errors.New("is not a CIFAR batch: it needs data and labels for the same images")
	}
	p.pixels, p.labels = append(p.pixels, array.data...), append(p.labels, labels...)
	return nil
}

func cifarClasses(name string, file []byte) ([]string, error) {
	if strings.HasSuffix(name, ".txt") {
		return strings.Fields(string(file)), nil
	}
	meta, err := unpickle(file)
	if err != nil {
		return nil, err
	}
	return pickledList[string](meta, "label_names", "fine_label_names"), nil
}

// unpickle reads a dictionary that Python 2 pickled. Nothing in it is run.
func unpickle(file []byte) (*types.Dict, error) {
	unpickler := pickle.NewUnpickler(bytes.NewReader(file))
	unpickler.FindClass = func(_, _ string) (any, error) { return &numpyObject{}, nil }
	value, err := unpickler.Load()
	if dict, isDict := value.(*types.Dict); isDict || err != nil {
		return dict, err
	}
	return nil, fmt.Errorf("must hold a dictionary, got %T", value)
}

// pickledList returns the items of type T in the lists under the keys.
func pickledList[T any](dict *types.Dict, keys ...string) (items []T) {
	for _, key := range keys {
		value, _ := dict.Get(key)
		if list, isList := value.(*types.List); isList {
			for _, value := range *list {
				if item, ok := value.(T); ok {
					items = append(items, item)
				}
			}
		}
	}
	return items
}

// numpyObject stands for every class and instance in a pickle, and keeps an array's bytes.
type numpyObject struct{ data string }

func (*numpyObject) Call(...any) (any, error) { return &numpyObject{}, nil }

// PySetState takes the last item of an array's state, which is its memory.
func (o *numpyObject) PySetState(state any) error {
	if items, ok := state.(*types.Tuple); ok && items.Len() > 0 {
		o.data, _ = items.Get(items.Len() - 1).(string)
	}
	return nil
}
