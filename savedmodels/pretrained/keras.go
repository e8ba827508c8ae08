package pretrained

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/download"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

var kerasServer = "https://storage.googleapis.com/tensorflow/keras-applications/"

// kerasModels holds what Keras publishes about its ImageNet weights. It has no hashes for MobileNetV2.
var kerasModels = map[string]struct {
	folder, stem       string
	md5, md5WithoutTop string
	size               int
}{
	"VGG16":       {"vgg16", "vgg16", "64373286793e3c8b2b4e3219cbf3544b", "6d6bbae143d832006294945121d1f1fc", 224},
	"VGG19":       {"vgg19", "vgg19", "cbe5617147190e668d6c5d5026f83318", "253f8cb515780f3b799900260a226db6", 224},
	"ResNet50":    {"resnet", "resnet50", "2cb95161c43110f7111970584f804107", "4d473c1dd8becc155b73f8504c6f6626", 224},
	"Xception":    {"xception", "xception", "0a58e3b7378bc2990ea3b43d5981f1f6", "b0042744bf5b25fce3cb969f33bebb97", 299},
	"MobileNetV2": {"mobilenet_v2", "mobilenet_v2", "", "", 224},
}

// kerasRelease is `weights: imagenet`: Keras' own file, kept where Keras keeps it.
type kerasRelease struct{ name string }

func (kerasRelease) isTimm() bool { return false }

func (k kerasRelease) preprocess() config.Preprocess {
	p, model := config.DefaultPreprocess(), kerasModels[k.name]
	size := cmp.Or(model.size, 224)
	p.TargetSize, p.PreprocessInput = [2]int{size, size}, cmp.Or(model.stem, "torch")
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
	return savedmodels.LoadWeights(base, request.Path)
}

func (k kerasRelease) request(input layers.Shape, options applications.Options) (download.Request, error) {
	model := kerasModels[k.name]
	if options.Classes != 0 && options.Classes != 1000 {
		return download.Request{}, fmt.Errorf("imagenet's top has 1000 classes, got %d; add your own Dense after the base", options.Classes)
	}
	name, withoutTop := model.stem+"_weights_tf_dim_ordering_tf_kernels", "_notop"
	if k.name == "MobileNetV2" {
		alpha, size := cmp.Or(options.Alpha, 1), 224
		if alphas := []float64{0.35, 0.5, 0.75, 1, 1.3, 1.4}; !slices.Contains(alphas, alpha) {
			return download.Request{}, fmt.Errorf("imagenet has an alpha of %v, got %v", alphas, alpha)
		}
		if input[0] == input[1] && alpha <= 1 && slices.Contains([]int{96, 128, 160, 192}, input[0]) {
			size = input[0]
		}
		name, withoutTop = fmt.Sprintf("%s_%s_%d", name, strings.TrimSuffix(strconv.FormatFloat(alpha, 'f', 2, 64), "0"), size), "_no_top"
	}
	hash := model.md5
	if options.Classes == 0 {
		name, hash = name+withoutTop, model.md5WithoutTop
	}
	if hash != "" {
		hash = "md5:" + hash
	}
	home, err := folderFrom("KERAS_HOME", ".keras")
	return download.Request{URL: kerasServer + model.folder + "/" + name + ".h5", Path: filepath.Join(home, "models", name+".h5"), Hash: hash}, err
}

// kerasFile is an H5 file, a .keras file or a SavedModel with an application's weights.
type kerasFile struct {
	path    string
	implied config.Preprocess
	timm    bool
}

// newKerasFile takes the weights to be Keras' own, unless Staghorn stored a recipe with them.
func newKerasFile(name, path string) kerasFile {
	file := kerasFile{path: path, implied: kerasRelease{name}.preprocess()}
	if saved, err := savedmodels.Read(path, savedmodels.Options{}); err == nil && saved.Preprocess != nil {
		file.implied = *saved.Preprocess
		file.implied.PreprocessInput = cmp.Or(file.implied.PreprocessInput, "none")
		file.timm = saved.Model != nil && saved.Model.Node("layer1.0.conv1") != nil
	}
	return file
}

func (k kerasFile) isTimm() bool { return k.timm }

func (k kerasFile) preprocess() config.Preprocess { return k.implied }

func (k kerasFile) load(_ context.Context, base *layers.Model, _ applications.Options, _ func(string)) error {
	return savedmodels.LoadWeights(base, k.path)
}

// folderFrom returns the folder that a variable names, or else one in the user's home.
func folderFrom(variable string, inHome ...string) (string, error) {
	if folder := os.Getenv(variable); folder != "" {
		return folder, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(append([]string{home}, inHome...)...), err
}
