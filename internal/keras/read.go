package keras

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/internal/keras/internal/hdf5"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// File is what a .h5 or .keras file holds.
type File struct {
	Model   *layers.Model
	Compile *config.Compile // nil for a model that was not compiled with a cross-entropy
	// OtherLoss is true for a model that was compiled with another loss, such as mse or hinge.
	OtherLoss bool
	// Notes is Staghorn's own JSON, which Keras ignores; nil in the files of others.
	Notes []byte
}

// Names inside the files.
const (
	notesAttribute = "staghorn"
	notesEntry     = "staghorn.json"
	configEntry    = "config.json"
	metadataEntry  = "metadata.json"
	// WeightsEntry is in every .keras file, and in a folder that is one unpacked.
	WeightsEntry = "model.weights.h5"
)

// MaxJSONBytes bounds each JSON document of a model.
const MaxJSONBytes = 256 << 20

// errWeightsOnly is the error for a file without an architecture.
var errWeightsOnly = errors.New("holds weights but no architecture; give one as well: the JSON that Keras' to_json wrote, or a config that lists the layers")

// Read reads a whole model from an H5 file, a .keras file or a folder with the content of one. The
// format is told by the content. checkNotes sees the notes, if any, before anything else is read.
func Read(path string, image Image, checkNotes func([]byte) error) (*File, error) {
	file := &File{}
	err := open(path, func(archive fs.FS, weights []*hdf5.File) error {
		read := readH5Header
		if archive != nil {
			read = func(*hdf5.File) (header, error) { return readArchiveHeader(archive) }
		}
		found, err := read(weights[0])
		if err != nil {
			return err
		}
		if len(found.notes) > 0 {
			if err := checkNotes(found.notes); err != nil {
				return err
			}
		}
		architecture, err := ParseArchitecture(found.architecture, found.version, image)
		if err != nil {
			return err
		}
		file.Model, file.Compile, file.Notes = architecture.Model, ParseCompile(found.training), found.notes
		file.OtherLoss = HasOtherLoss(found.training)
		return architecture.fillFrom(weights)
	})
	return file, err
}

// FillFromFile reads the weights of any file that [Read] reads, or of a weights-only one. For
// sharded weights, path is their .weights.json or any of the shards.
func (a *Architecture) FillFromFile(path string) error {
	return open(path, func(_ fs.FS, weights []*hdf5.File) error { return a.fillFrom(weights) })
}

func (a *Architecture) fillFrom(files []*hdf5.File) error {
	switch {
	case files[0].Has("model_weights"):
		return a.fillFromLegacy(files[0], "model_weights")
	case files[0].Has("vars"):
		return a.fillByClass(files)
	}
	return a.fillFromLegacy(files[0], ".")
}

// header is what a file says apart from its weights.
type header struct {
	architecture, training, notes []byte
	version                       string
}

func attribute(file *hdf5.File, group, name string) (string, error) {
	values, err := file.Texts(group, name)
	if len(values) == 0 {
		return "", err
	}
	return values[0], err
}

func readH5Header(file *hdf5.File) (header, error) {
	var values [4]string
	for i, name := range []string{"model_config", "training_config", notesAttribute, "keras_version"} {
		var err error
		if values[i], err = attribute(file, ".", name); err != nil {
			return header{}, err
		}
	}
	if values[0] == "" {
		if _, err := legacyGroups(file, "."); err != nil && !file.Has("vars") && !file.Has("model_weights") {
			return header{}, err
		}
		return header{}, errWeightsOnly
	}
	return header{[]byte(values[0]), []byte(values[1]), []byte(values[2]), values[3]}, nil
}

func readArchiveHeader(archive fs.FS) (header, error) {
	architecture, err := bounded.ReadFS(archive, configEntry, MaxJSONBytes)
	if err != nil {
		return header{}, err
	}
	notes, err := bounded.ReadFS(archive, notesEntry, MaxJSONBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return header{}, err
	}
	metadata, _ := bounded.ReadFS(archive, metadataEntry, MaxJSONBytes)
	versions, _ := parseObject(metadataEntry, metadata)
	return header{architecture, architecture, notes, versions.text("keras_version")}, nil
}

// open calls use with the HDF5 files that hold a model's weights, which are one unless they are
// shards, and with the archive around them if there is one.
func open(path string, use func(archive fs.FS, weights []*hdf5.File) error) error {
	var archive fs.FS
	read := func(weights ...string) error {
		return hdf5.Read(weights, func(files []*hdf5.File) error { return use(archive, files) })
	}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		archive, path = os.DirFS(path), filepath.Join(path, WeightsEntry)
		info, err = os.Stat(path)
	}
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	start := make([]byte, 32)
	_, _ = file.Read(start) // a short file is refused below
	switch {
	case bytes.HasPrefix(start, []byte("version https://git-lfs")):
		return errors.New("is a Git LFS pointer and not the model itself; fetch that with `git lfs pull`")
	case !bytes.HasPrefix(start, []byte("PK")):
		shards, err := shardsOf(path, bytes.HasPrefix(start, []byte("{")))
		if err != nil {
			return err
		}
		return read(shards...)
	}
	zipped, err := zip.NewReader(file, info.Size())
	if err != nil {
		return fmt.Errorf("is a .keras file that is damaged or cut short: %w", err)
	}
	archive = zipped
	return withUnpacked(zipped, info.Size(), read)
}

// withUnpacked copies the weights into a temporary file, where libhdf5 can seek.
func withUnpacked(archive *zip.Reader, archiveBytes int64, use func(paths ...string) error) error {
	entry, err := archive.Open(WeightsEntry)
	if err != nil {
		return fmt.Errorf("is a zip file but not a whole .keras model: %w", err)
	}
	defer entry.Close()
	info, err := entry.Stat()
	if err != nil {
		return err
	}
	if limit := 20*archiveBytes + 64<<20; info.Size() < 0 || info.Size() > limit {
		return fmt.Errorf("%s may unpack to at most %d bytes in a file of this size, got %d", WeightsEntry, limit, uint64(info.Size()))
	}
	unpacked, err := os.CreateTemp("", "staghorn-*.h5")
	if err != nil {
		return err
	}
	defer os.Remove(unpacked.Name())
	_, err = io.Copy(unpacked, entry)
	if err := errors.Join(err, unpacked.Close()); err != nil {
		return fmt.Errorf("cannot unpack %s: %w", WeightsEntry, err)
	}
	return use(unpacked.Name())
}
