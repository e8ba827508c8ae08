package pretrained

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// timmCard is what a timm model's config.json says about it.
type timmCard struct {
	Architecture string      `json:"architecture"`
	Trained      timmTrained `json:"pretrained_cfg"`
}

type timmTrained struct {
	InputSize     [3]int    `json:"input_size"`
	Interpolation string    `json:"interpolation"`
	CropFraction  float64   `json:"crop_pct"`
	Mean          []float64 `json:"mean"`
	Std           []float64 `json:"std"`
}

var (
	imagenetMean = []float64{0.485, 0.456, 0.406}
	imagenetStd  = []float64{0.229, 0.224, 0.225}
	a1Training   = timmTrained{[3]int{3, 224, 224}, "bicubic", 0.95, imagenetMean, imagenetStd}
)

// pinned lists the repositories whose weights are checked by hash. Their cards need no download.
var pinned = map[hubRepo]timmSource{
	"timm/resnet18.a1_in1k": {card: timmCard{"resnet18", a1Training}, hash: "sha256:80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"},
	"timm/resnet50.a1_in1k": {card: timmCard{"resnet50", a1Training}, hash: "sha256:773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"},
}

// timmSource is timm's safetensors weights, on the hub or in a file.
type timmSource struct {
	card timmCard
	repo hubRepo
	hash string
	path string
}

func timmFromHub(ctx context.Context, name, repo string) (source, error) {
	s, known := pinned[hubRepo(repo)]
	s.repo = hubRepo(repo)
	if !known {
		path, err := s.repo.file(ctx, "config.json", "", func(string) {})
		if err != nil {
			return nil, err
		}
		if s.card, err = readTimmCard(path); err != nil {
			return nil, err
		}
	}
	return s, s.card.check(name)
}

func timmFromFile(name, path string) (source, error) {
	card, err := readTimmCard(filepath.Join(filepath.Dir(path), "config.json"))
	if err != nil {
		return nil, fmt.Errorf("a safetensors file needs timm's config.json beside it: %w", err)
	}
	return timmSource{card: card, path: path}, card.check(name)
}

func readTimmCard(path string) (card timmCard, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &card)
	}
	return card, err
}

func (c timmCard) check(name string) error {
	if supported := []string{"ResNet18", "ResNet50", "VGG16", "VGG19"}; !slices.Contains(supported, name) {
		return fmt.Errorf("timm's weights load into %s, got %s", strings.Join(supported, ", "), name)
	}
	if c.Architecture != strings.ToLower(name) || len(c.Trained.Mean) != 3 || len(c.Trained.Std) != 3 {
		return fmt.Errorf("must be a timm model of the architecture %q, got one whose config.json says %q", strings.ToLower(name), c.Architecture)
	}
	return nil
}

func (timmSource) isTimm() bool { return true }

func (s timmSource) preprocess() config.Preprocess {
	trained, p := s.card.Trained, config.DefaultPreprocess()
	p.TargetSize, p.Interpolation = [2]int(trained.InputSize[1:]), trained.Interpolation
	p.ResizeMode, p.CropFraction, p.PreprocessInput = "crop", trained.CropFraction, "torch"
	if !slices.Equal(trained.Mean, imagenetMean) || !slices.Equal(trained.Std, imagenetStd) {
		p.PreprocessInput, p.Rescale, p.Mean, p.Std = "none", 1.0/255, trained.Mean, trained.Std
	}
	return p
}

func (s timmSource) load(ctx context.Context, base *layers.Model, options applications.Options, notify func(string)) (err error) {
	if s.path == "" {
		if s.path, err = s.repo.file(ctx, "model.safetensors", s.hash, notify); err != nil {
			return err
		}
	}
	file, err := openSafetensors(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	for node, module := range timmModules(base) {
		for _, weight := range node.Weights {
			if err := readTorchWeight(file, module+"."+torchNames[weight.Name], weight); err != nil {
				return fmt.Errorf("%s: %w", s.path, err)
			}
		}
	}
	for _, name := range file.unread() {
		ofTop := strings.HasPrefix(name, "fc.") || strings.HasPrefix(name, "head.") || strings.HasPrefix(name, "pre_logits.")
		if !strings.HasSuffix(name, ".num_batches_tracked") && (!ofTop || options.Classes > 0) {
			return fmt.Errorf("%s: %s has no place for the tensor %s", s.path, base.Name, name)
		}
	}
	return nil
}

var torchNames = map[string]string{"kernel": "weight", "bias": "bias", "gamma": "weight", "beta": "bias",
	"moving_mean": "running_mean", "moving_variance": "running_var"}

// timmModules returns timm's name for each layer. The ResNets carry them; VGG's stack is numbered,
// with each ReLU counted.
func timmModules(base *layers.Model) map[*layers.Node]string {
	modules, position := map[*layers.Node]string{}, 0
	vggTop := map[string]string{"fc1": "pre_logits.fc1", "fc2": "pre_logits.fc2", "predictions": "head.fc"}
	for _, node := range base.Nodes[1:] {
		switch {
		case !strings.HasPrefix(base.Name, "VGG"):
			modules[node] = node.Name
		case node.Class == "Conv2D":
			modules[node], position = fmt.Sprint("features.", position), position+2
		default:
			modules[node], position = vggTop[node.Name], position+1
		}
	}
	return modules
}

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
