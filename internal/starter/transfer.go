package starter

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
)

// The rule of [Transfer].
const (
	heldOutShare = 0.1    // for each of validation and test, where the folder has none
	fewImages    = 1000   // below this, batches are smaller and steps larger
	manyImages   = 20_000 // from here on, the smaller base saves more time than it costs in accuracy
	wantedSteps  = 600    // of the optimizer, as far as the bounds on epochs allow
	fewestEpochs = 20
	mostEpochs   = 100
	lopsided     = 5 // the ratio of the largest class to the smallest at which classes are weighted
)

//go:embed transfer.tmpl
var transferText string

var transferTemplate = template.Must(template.New("transfer").Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(transferText))

// base is a pretrained model, and the layers whose averages are its features. The earlier ones tell
// textures apart, and the later ones objects.
type base struct {
	Class, Weights string
	Taps           []string
	features       int
}

var (
	resNet50 = base{"ResNet50", "hf:timm/resnet50.a1_in1k", []string{"layer1.2.act3", "layer2.3.act3", "layer3.5.act3", "layer4.1.act3", "layer4.2.act3"}, 5888}
	resNet18 = base{"ResNet18", "hf:timm/resnet18.a1_in1k", []string{"layer1.1.act2", "layer2.1.act2", "layer3.1.act2", "layer4.0.act2", "layer4.1.act2"}, 1472}
)

type transferChoices struct {
	Name                                string
	Data                                config.Data
	Base                                base
	Classes, Epochs, BatchSize, CacheMB int
	Rate, WeightDecay                   float64
	Balance                             bool
}

// Transfer returns the config with which `train DIR` trains on a folder, zip or CSV file: a linear
// classifier on the features of a frozen pretrained base, chosen by the number of images alone.
// Overrides are applied as in [config.Load]. No image is decoded.
func Transfer(ctx context.Context, path string, overrides ...string) (*config.Config, error) {
	data, err := discover(path)
	if err != nil {
		return nil, err
	}
	// The overrides come first as well, because they may pick classes or leave images out.
	stated := config.Default()
	stated.Data = data
	if err := stated.Set(slices.DeleteFunc(slices.Clone(overrides), func(o string) bool { return !strings.HasPrefix(strings.ToLower(o), "data") })...); err != nil {
		return nil, err
	}
	listing, err := dataset.List(ctx, stated.Data)
	if err != nil {
		return nil, err
	}
	counts, images := listing.Counts(), 0
	for _, count := range counts {
		images += count
	}
	c := transferChoices{Name: nameOf(path), Data: data, Base: resNet50, Classes: len(counts), BatchSize: 32, Rate: 1e-3, WeightDecay: 3,
		Balance: slices.Max(counts) >= lopsided*slices.Min(counts)}
	if images >= manyImages {
		c.Base = resNet18
	}
	if images >= fewImages {
		c.BatchSize, c.Rate, c.WeightDecay = 64, 3e-4, 1
	}
	c.Epochs = min(max(wantedSteps*c.BatchSize/max(images, 1), fewestEpochs), mostEpochs)
	c.CacheMB = max(stated.Fit.FeatureCacheMB, 4*c.Base.features*listing.Len()>>20+1)
	var text bytes.Buffer
	if err := transferTemplate.Execute(&text, c); err != nil {
		return nil, err
	}
	return config.Parse(text.Bytes(), overrides...)
}

// discover returns a source with the splits of [Transfer].
func discover(path string) (config.Data, error) {
	data, err := dataset.Discover(path)
	data.ValidationSplit, data.TestSplit = min(data.ValidationSplit, heldOutShare), min(data.TestSplit, heldOutShare)
	return data, err
}

// ForAudit returns [Config] with the splits that [Transfer] draws. Unlike that, it needs no weights.
func ForAudit(ctx context.Context, path string, overrides ...string) (*config.Config, error) {
	text, err := Config(ctx, path)
	if err != nil {
		return nil, err
	}
	data, err := discover(path)
	if err != nil {
		return nil, err
	}
	splits := []string{fmt.Sprint("seed=", config.Default().Seed),
		fmt.Sprint("data.validation_split=", data.ValidationSplit), fmt.Sprint("data.test_split=", data.TestSplit)}
	return config.Parse(text, append(splits, overrides...)...)
}

// nameOf names a run after its folder, or after the one above where that is only called train.
func nameOf(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if strings.HasPrefix(strings.ToLower(filepath.Base(path)), "train") {
		path = filepath.Dir(path)
	}
	name := strings.Trim(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), "./")
	if name == "" {
		return config.Default().Name
	}
	return name
}
