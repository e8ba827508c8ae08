package builder

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/download"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

var kerasServer = "https://storage.googleapis.com/tensorflow/keras-applications/"

// kerasRelease is `weights: imagenet`: Keras' own file, kept where Keras keeps it.
type kerasRelease struct {
	name  string
	files Files
}

func (kerasRelease) isTimm() bool { return false }

func (k kerasRelease) preprocess() config.Preprocess {
	p, a := config.Preprocess{}.WithDefaults(), applications.Describe(k.name)
	p.TargetSize, p.PreprocessInput = [2]int{a.InputSize, a.InputSize}, a.PreprocessInput
	return p
}

func (k kerasRelease) load(ctx context.Context, base *layers.Model, options applications.Options, notify func(string)) error {
	request, err := k.request(base.Input().Shape, options)
	if err != nil {
		return err
	}
	request.Notify = notify
	if err := download.File(ctx, request); err != nil {
		return err
	}
	return k.files.LoadWeights(base, request.Path)
}

func (k kerasRelease) request(input layers.Shape, options applications.Options) (download.Request, error) {
	if options.Classes != 0 && options.Classes != 1000 {
		return download.Request{}, fmt.Errorf("imagenet's top has 1000 classes, got %d; add your own Dense after the base", options.Classes)
	}
	file, hash, err := applications.Describe(k.name).KerasFile(input, options)
	if err != nil {
		return download.Request{}, err
	}
	if hash != "" {
		hash = "md5:" + hash
	}
	home, err := folderFrom("KERAS_HOME", ".keras")
	return download.Request{URL: kerasServer + file, Path: filepath.Join(home, "models", filepath.Base(file)), Hash: hash}, err
}

// kerasFile is an H5 file, a .keras file or a SavedModel with an application's weights.
type kerasFile struct {
	files   Files
	path    string
	implied config.Preprocess
	timm    bool
}

// newKerasFile takes the weights to be Keras' own, unless Staghorn stored a recipe with them.
func newKerasFile(files Files, name, path string) kerasFile {
	file := kerasFile{files: files, path: path, implied: kerasRelease{name: name}.preprocess()}
	if saved, err := files.Read(path, "", config.Preprocess{}); err == nil && saved.Stored != nil {
		file.implied = *saved.Stored
		file.implied.PreprocessInput = cmp.Or(file.implied.PreprocessInput, "none")
		timm := applications.Describe(name).Timm
		file.timm = timm != nil && saved.Model != nil && saved.Model.Node(timm.OwnLayer) != nil
	}
	return file
}

func (k kerasFile) isTimm() bool { return k.timm }

func (k kerasFile) preprocess() config.Preprocess { return k.implied }

func (k kerasFile) load(_ context.Context, base *layers.Model, _ applications.Options, _ func(string)) error {
	return k.files.LoadWeights(base, k.path)
}

// folderFrom returns the folder that a variable names, or else one in the user's home.
func folderFrom(variable string, inHome ...string) (string, error) {
	if folder := os.Getenv(variable); folder != "" {
		return folder, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(append([]string{home}, inHome...)...), err
}
