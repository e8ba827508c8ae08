package builder

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/download"
	"github.com/staghorn-ml/staghorn/internal/keras"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

var kerasServer = "https://storage.googleapis.com/tensorflow/keras-applications/"

// kerasRelease is `weights: imagenet`: Keras' own file, kept where Keras keeps it.
type kerasRelease struct {
	name  string
	files Files
	// noPreprocessing leaves to the recipe the scaling that the base's first layers would do.
	noPreprocessing bool
}

func (kerasRelease) configure(options *applications.Options) error {
	options.ImageNet = true
	return nil
}

func (k kerasRelease) preprocess() config.Preprocess {
	a := applications.Describe(k.name)
	p := config.Preprocess{PreprocessInput: a.PreprocessInput}
	if k.noPreprocessing {
		p = a.OwnScaling
	}
	p.TargetSize = [2]int{a.InputSize, a.InputSize}
	return p.WithDefaults()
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
	address, err := url.JoinPath(kerasServer, file)
	if err != nil {
		return download.Request{}, err
	}
	hash = map[int]string{2 * md5.Size: "md5:", 2 * sha256.Size: "sha256:"}[len(hash)] + hash
	home, err := folderFrom("KERAS_HOME", ".keras")
	return download.Request{URL: address, Path: filepath.Join(home, "models", filepath.Base(file)), Hash: hash}, err
}

// kerasFile is an H5 file, a .keras file or a SavedModel with an application's weights.
type kerasFile struct {
	name    string
	files   Files
	path    string
	implied config.Preprocess
	model   *layers.Model // nil if the file has only weights
	isOwn   bool          // Staghorn stored a recipe with them
}

// newKerasFile takes the weights to be like those of Keras' release, unless Staghorn stored a recipe with them.
func newKerasFile(release kerasRelease, path string) kerasFile {
	file := kerasFile{name: release.name, files: release.files, path: path, implied: release.preprocess()}
	saved, err := file.files.Read(path, "", config.Preprocess{PreprocessInput: "none"})
	if errors.Is(err, keras.ErrOpenSize) {
		saved, err = file.files.Read(path, "", file.implied)
	}
	if err != nil {
		return file
	}
	if file.model, file.isOwn = saved.Model, saved.Stored != nil; file.isOwn {
		file.implied = *saved.Stored
		file.implied.PreprocessInput = cmp.Or(file.implied.PreprocessInput, "none")
	}
	return file
}

// configure picks the variant that the file's own layers show. A stored recipe suits only that one.
func (k kerasFile) configure(options *applications.Options) error {
	if k.model == nil {
		return nil
	}
	if k.isOwn && k.model.Node("normalize_pixels") != nil {
		return fmt.Errorf("weights: %s was exported for raw pixels, and its scaling is no part of the base; use the run's own model, or model.from", k.path)
	}
	architecture, shown := applications.Describe(k.name), *options
	if architecture.Recognize != nil {
		architecture.Recognize(k.model, &shown)
	} else if timm := architecture.Timm; timm != nil {
		shown.Timm = k.model.Node(timm.OwnLayer) != nil
	}
	if options.ImageNet = shown.ImageNet; k.isOwn {
		*options = shown
	} else if shown.Timm {
		return fmt.Errorf("weights: %s holds timm's variant, but not its recipe; name it as model.from, and state the preprocessing", k.path)
	}
	return nil
}

func (k kerasFile) preprocess() config.Preprocess { return k.implied }

func (k kerasFile) load(_ context.Context, base *layers.Model, _ applications.Options, _ func(string)) error {
	if err := k.files.LoadWeights(base, k.path); err != nil {
		return err
	}
	if k.model == nil {
		mendVariance(base)
	}
	return nil
}

// mendVariance squares the "variance" of EfficientNet's ImageNet weights and of their descendants, which
// holds standard deviations. That does what the Rescaling does that Keras adds for `weights="imagenet"`.
func mendVariance(base *layers.Model) {
	isStd := func(value float32, std float64) bool { return math.Abs(float64(value)-std) < 1e-6 }
	for _, weight := range base.Weights() {
		if weight.Name == "variance" && slices.EqualFunc(weight.Values, imagenetStd, isStd) {
			for i, std := range weight.Values {
				weight.Values[i] = std * std
			}
		}
	}
}

// folderFrom returns the folder that a variable names, or else one in the user's home.
func folderFrom(variable string, inHome ...string) (string, error) {
	if folder := os.Getenv(variable); folder != "" {
		return folder, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(append([]string{home}, inHome...)...), err
}
