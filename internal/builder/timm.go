package builder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// pinnedCard returns the card of a model that takes the centre of a photo at 224 pixels.
func pinnedCard(architecture string, cropFraction float64) timmCard {
	return timmCard{Architecture: architecture, Training: timmTraining{InputSize: [3]int{3, 224, 224}, Interpolation: "bicubic",
		CropFraction: cropFraction, CropMode: "center", Mean: imagenetMean, Std: imagenetStd}}
}

// pinned lists, for some repositories, a commit with its card, which so needs no download.
var pinned = map[string]struct {
	pin
	card timmCard
}{
	"timm/resnet18.a1_in1k": {pin{"491b427b45c94c7fb0e78b5474cc919aff584bbf",
		"sha256:80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"}, pinnedCard("resnet18", 0.95)},
	"timm/resnet50.a1_in1k": {pin{"767268603ca0cb0bfe326fa87277f19c419566ef",
		"sha256:773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"}, pinnedCard("resnet50", 0.95)},
	"timm/convnext_tiny.fb_in22k_ft_in1k": {pin{"bc48a87f119bae1b06418f5340bfa97ef75d4609",
		"sha256:77b619e187de71bce58721689da0c009e84cc20677293d7d43105307e34d868a"}, pinnedCard("convnext_tiny", 0.875)},
	"timm/efficientnet_b0.ra_in1k": {pin{"1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
		"sha256:d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd"}, pinnedCard("efficientnet_b0", 0.875)},
	"timm/mobilenetv3_large_100.ra_in1k": {pin{"96f46a1c52932f27492dff66c72378eb99b443a7",
		"sha256:f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85"}, pinnedCard("mobilenetv3_large_100", 0.875)},
}

// timmSource is timm's safetensors weights, on the hub or in a file.
type timmSource struct {
	timmCard
	name string // of the application
	torchWeights
}

// timmFromHub finds the weights of OWNER/NAME or OWNER/NAME@REVISION, for the application of that name.
func timmFromHub(ctx context.Context, name, reference string) (s timmSource, err error) {
	s.name = name
	if s.torchWeights, err = findOnHub(ctx, reference, func(repo string) pin { return pinned[repo].pin }); err != nil {
		return s, err
	}
	if s.hash != "" {
		s.timmCard = pinned[s.hub.repo].card
		return s, s.check(name)
	}
	path, err := s.hub.file(ctx, cardFile, "", nil)
	if err == nil {
		s.timmCard, err = readTimmCard(path, name)
	}
	return s, err
}

func timmFromFile(name, path string) (source, error) {
	card, err := readTimmCard(filepath.Join(filepath.Dir(path), cardFile), name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("a safetensors file needs timm's config.json beside it: %w", err)
	}
	return timmSource{timmCard: card, name: name, path: path}, err
}

func (s timmSource) configure(options *applications.Options) error {
	model := timmModels(s.name)[s.Architecture]
	if options.Alpha != 0 && options.Alpha != cmp.Or(model.Alpha, 1) || options.Minimalistic && !model.Minimalistic {
		return fmt.Errorf("alpha and minimalistic must be left out or agree with the weights, which are timm's %s, got %v and %v",
			s.Architecture, cmp.Or(options.Alpha, 1), options.Minimalistic)
	}
	options.Timm, options.FromTensorFlow = true, model.FromTensorFlow
	options.Alpha, options.Minimalistic = cmp.Or(options.Alpha, model.Alpha), model.Minimalistic
	return nil
}

func (s timmSource) load(ctx context.Context, base *layers.Model, options applications.Options, notify func(string)) error {
	return s.readWith(ctx, notify, func(file *safetensors) error { return readTimmTensors(file, base, options) })
}

// readTimmTensors gives the base its weights, and refuses a file that holds others.
func readTimmTensors(file *safetensors, base *layers.Model, options applications.Options) error {
	timm := applications.Describe(base.Name).Timm
	for node, module := range timm.Modules(base) {
		for _, weight := range node.Weights {
			name := module + "." + torchNames[weight.Name]
			if node.Class == "EinsumDense" { // it stands for a bare parameter
				name = module
			}
			if err := readTorchWeight(file, name, weight); err != nil {
				return err
			}
		}
	}
	for _, name := range file.unread() {
		ofTop := slices.ContainsFunc(timm.Top, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if !strings.HasSuffix(name, ".num_batches_tracked") && (!ofTop || options.Classes > 0) {
			return fmt.Errorf("%s has no place for the tensor %s", base.Name, name)
		}
	}
	return nil
}

var torchNames = map[string]string{"kernel": "weight", "depthwise_kernel": "weight", "bias": "bias", "gamma": "weight", "beta": "bias",
	"moving_mean": "running_mean", "moving_variance": "running_var"}

// readTorchWeight turns PyTorch's (out, in, height, width) into Keras' (height, width, in, out). A
// Dense kernel may be stored as the convolution that covers its whole input.
func readTorchWeight(file *safetensors, name string, weight *layers.Weight) error {
	values, shape, err := file.read(name)
	if err != nil {
		return err
	}
	if len(shape) == 0 || len(shape) > 4 {
		return fmt.Errorf("tensor %s must have 1 to 4 dimensions, got shape %v", name, shape)
	}
	padded := slices.Concat(shape, []int{1, 1, 1})
	outputs, inputs, area := padded[0], padded[1], padded[2]*padded[3]
	forms := map[int]layers.Shape{1: shape, 2: {area * inputs, outputs}, 4: {padded[2], padded[3], inputs, outputs}}
	if weight.Name == "depthwise_kernel" { // with one input for each output, the order of the values is the same
		forms[4] = layers.Shape{padded[2], padded[3], outputs, inputs}
	}
	if !slices.Equal(forms[len(weight.Shape)], weight.Shape) {
		return fmt.Errorf("tensor %s must fit the shape %v, got %v", name, []int(weight.Shape), shape)
	}
	weight.Values = make([]float32, len(values))
	for out := range outputs {
		for in := range inputs {
			for position, value := range values[(out*inputs+in)*area:][:area] {
				weight.Values[(position*inputs+in)*outputs+out] = value
			}
		}
	}
	return nil
}
