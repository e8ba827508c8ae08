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

var a1Training = timmTraining{InputSize: [3]int{3, 224, 224}, Interpolation: "bicubic", CropFraction: 0.95, CropMode: "center", Mean: imagenetMean, Std: imagenetStd}

// pinned lists, for some repositories, the commit that is meant when no revision is stated. Its
// weights are checked by hash, and its card needs no download.
var pinned = map[string]struct {
	commit, hash string
	card         timmCard
}{
	"timm/resnet18.a1_in1k": {"491b427b45c94c7fb0e78b5474cc919aff584bbf",
		"sha256:80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612", timmCard{Architecture: "resnet18", Training: a1Training}},
	"timm/resnet50.a1_in1k": {"767268603ca0cb0bfe326fa87277f19c419566ef",
		"sha256:773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb", timmCard{Architecture: "resnet50", Training: a1Training}},
}

// timmSource is timm's safetensors weights, on the hub or in a file.
type timmSource struct {
	timmCard
	hub  hubModel
	hash string
	path string
}

// timmFromHub finds the weights of OWNER/NAME or OWNER/NAME@REVISION, for the application of that name.
func timmFromHub(ctx context.Context, name, reference string) (s timmSource, err error) {
	if s.hub, err = parseHubModel(reference); err != nil {
		return s, err
	}
	known, isKnown := pinned[s.hub.repo]
	s.hub.revision = cmp.Or(s.hub.revision, known.commit, mainBranch)
	if err := s.hub.findCommit(ctx); err != nil {
		return s, err
	}
	if isKnown && s.hub.commit == known.commit {
		s.timmCard, s.hash = known.card, known.hash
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
	return timmSource{timmCard: card, path: path}, err
}

func (timmSource) isTimm() bool { return true }

func (s timmSource) load(ctx context.Context, base *layers.Model, options applications.Options, notify func(string)) (err error) {
	if s.path == "" {
		if s.path, err = s.hub.file(ctx, weightsFile, s.hash, notify); err != nil {
			return err
		}
		s.hub.rememberCommit()
	}
	file, err := openSafetensors(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	timm := applications.Describe(base.Name).Timm
	for node, module := range timm.Modules(base) {
		for _, weight := range node.Weights {
			if err := readTorchWeight(file, module+"."+torchNames[weight.Name], weight); err != nil {
				return fmt.Errorf("%s: %w", s.path, err)
			}
		}
	}
	for _, name := range file.unread() {
		ofTop := slices.ContainsFunc(timm.Top, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if !strings.HasSuffix(name, ".num_batches_tracked") && (!ofTop || options.Classes > 0) {
			return fmt.Errorf("%s: %s has no place for the tensor %s", s.path, base.Name, name)
		}
	}
	return nil
}

var torchNames = map[string]string{"kernel": "weight", "bias": "bias", "gamma": "weight", "beta": "bias",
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
