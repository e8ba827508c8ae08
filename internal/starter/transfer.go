package starter

import (
	"bytes"
	"cmp"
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
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// The rule of [Transfer].
const (
	usualBase, quickBase = "DINOv2", "EfficientNetB0"
	manyImages           = 20_000 // for training; from here on, the quick base is the default

	heldOutShare = 0.1 // of a split that is drawn
	// A test split is drawn only from so many images, and so many of each class, that training does not miss it.
	imagesToSpare, eachToSpare = 5000, 50
)

//go:embed transfer.tmpl
var transferText string

var transferTemplate = template.Must(template.New("transfer").Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(transferText))

// Options change what [Transfer] chooses. The zero value is usable.
type Options struct {
	Base      string               // an application's name, in any letter case
	FineTune  bool                 // the later part of the base is trained too, and kept if that helps
	Overrides []string             // applied last, as in [config.Load]
	Notify    func(message string) // takes what a user should be told
}

func (o Options) notify(format string, args ...any) {
	if o.Notify != nil {
		o.Notify(fmt.Sprintf(format, args...))
	}
}

// transferChoices fill the template.
type transferChoices struct {
	Name          string
	Data          config.Data
	Counts        []int // of each class's training images
	Base, Weights string
	TargetSize    []int // nil: the base's
	DropsBlocks   bool  // the base has stochastic depth, which is turned off so that its features are fixed
	Taps          taps
	Descent       *descent    // nil: a linear probe
	FineTuning    *fineTuning // nil: the base stays frozen

	listing *dataset.Listing
}

// Transfer returns the config with which `train DIR` trains on a folder, archive or table: a linear
// classifier on the features of a frozen pretrained base, chosen by the numbers of images and their shape.
// No image is decoded.
func Transfer(ctx context.Context, path string, options Options) (*config.Config, error) {
	if options.FineTune {
		options.Overrides = forFineTuning(options.Overrides)
	}
	c, err := chooseData(ctx, path, options)
	if err != nil {
		return nil, err
	}
	if err := c.chooseBase(ctx, options); err != nil {
		return nil, err
	}
	options.notify("Training a classifier on the pretrained base %s; the run's %s will hold every choice", c.Base, runfolder.ConfigFile)
	if key := options.asksForEpochs(); key != "" {
		options.notify("With %s, the classifier is trained in epochs, without the linear probe's cross-validation and calibration", key)
		usual, size := c.Taps.usual()
		c.Taps, c.Descent = usual, descentFor(c.listing, 4*size*c.listing.Len())
	}
	return c.config(options.Overrides)
}

func (c *transferChoices) config(overrides []string) (*config.Config, error) {
	var text bytes.Buffer
	if err := transferTemplate.Execute(&text, c); err != nil {
		return nil, err
	}
	return withData(text.Bytes(), c.Data, overrides)
}

// withData parses a config, and gives it a data section to which the overrides have been applied before.
func withData(text []byte, data config.Data, overrides []string) (*config.Config, error) {
	cfg, err := config.Parse(text, overrides...)
	if err == nil {
		cfg.Data = data
	}
	return cfg, err
}

// chooseData lists the images, and chooses their splits.
func chooseData(ctx context.Context, path string, options Options) (*transferChoices, error) {
	s, err := openSource(ctx, path, options.Overrides)
	if err != nil {
		return nil, err
	}
	c := &transferChoices{Name: nameOf(path), Counts: s.listing.Counts(), listing: s.listing}
	switch c.Data = s.stated; {
	case options.asksForEpochs() != "": // which have no folds to be scored on
		c.Data = s.drawing(s.stated, heldOutShare, heldOutShare)
	case c.listing.TrainingImages() >= imagesToSpare && slices.Min(c.Counts) >= eachToSpare:
		c.Data = s.drawing(s.stated, 0, heldOutShare)
	}
	return c, nil
}

// MultiLabel reports whether an image can have several classes.
func (c *transferChoices) MultiLabel() bool { return !c.listing.Labels().Exclusive() }

// chooseBase settles the base and its weights, and builds it alone to find its taps.
func (c *transferChoices) chooseBase(ctx context.Context, options Options) (err error) {
	if c.Base = cmp.Or(options.Base, usualBase); options.Base == "" && c.listing.TrainingImages() >= manyImages {
		c.Base = quickBase
		options.notify("With %d images, the base is %s, which is quicker than %s and less accurate; --base %[3]s overrides that", c.listing.TrainingImages(), quickBase, usualBase)
	}
	if c.Base, err = schema.Choose("base", c.Base, applications.Names()); err != nil {
		return fmt.Errorf("--base: %w", err)
	}
	c.Weights = cmp.Or(applications.Describe(c.Base).HubWeights, "imagenet")
	if c.Base == usualBase && len(within(options.Overrides, "preprocess.target_size")) == 0 {
		if c.TargetSize = longInput(c.listing); c.TargetSize != nil {
			options.notify("The photos are far from square, so the base sees them %d pixels high and %d wide", c.TargetSize[0], c.TargetSize[1])
		}
	}
	alone, err := c.config(within(options.Overrides, "preprocess", "model.layers.0"))
	if err != nil {
		return err
	}
	built, err := savedmodels.Build(ctx, alone)
	if err != nil {
		return err
	}
	if len(built.Model.Output().Shape) < 2 {
		return fmt.Errorf("the base must end in a feature map or in tokens, got shape %v; choose another base with --base, "+
			"or edit a run's config for a model of your own", built.Model.Output().Shape)
	}
	c.DropsBlocks = slices.ContainsFunc(built.Model.Nodes, (*layers.Node).IsRandom)
	if c.Taps = tapsOf(built.Model); options.FineTune {
		c.FineTuning = fineTuningFor(built.Model, c.listing.TrainingImages())
	}
	return nil
}

// ForAudit returns [Config] with the splits that [Transfer] draws. Unlike that, it needs no weights.
func ForAudit(ctx context.Context, path string, overrides ...string) (*config.Config, error) {
	c, err := chooseData(ctx, path, Options{Overrides: overrides})
	if err != nil {
		return nil, err
	}
	text, err := configFor(c.listing, c.listing.Data)
	if err != nil {
		return nil, err
	}
	return withData(text, c.Data, append([]string{fmt.Sprint("seed=", config.Default().Seed)}, overrides...))
}

// nameOf names a run after its folder, or after the one above where that is only called train.
func nameOf(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if strings.HasPrefix(strings.ToLower(filepath.Base(path)), "train") {
		path = filepath.Dir(path)
	}
	name := strings.Trim(strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), ".tar"), "./")
	if name == "" {
		return config.Default().Name
	}
	return name
}
