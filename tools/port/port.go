// Package port turns a Keras script, notebook or saved model into a config. Python is read with
// tree-sitter and followed by an abstract interpreter; it is never run.
package port

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/preprocessing/dataset"
	"github.com/staghorn-ml/staghorn/savedmodels/pretrained"
)

const (
	maxFileBytes   = 128 << 20 // a notebook holds its pictures too
	maxCodeBytes   = 1 << 20
	maxNesting     = 200
	maxCallDepth   = 100
	maxSteps       = 1_000_000
	maxItems       = 1000 // of a range or a repeated list that is followed item by item
	maxText        = 4096
	maxCallers     = 100 // files beside the script that are searched for one that calls it
	stepsPerLookUp = 50  // of a file, or of a base class
	maxRemarks     = 16  // that one value carries
)

// Options say what to port.
type Options struct {
	// Model is the variable name or the number of one of the trained models; the last by default.
	Model string
	// Data takes the place of the path of the training images.
	Data string
	// Arguments are what the script would be started with.
	Arguments []string
}

// Result is a ported config.
type Result struct {
	Config []byte
	// Problems are what could not be ported. While one is in Config, it cannot be loaded.
	Problems []string
}

// File ports a .py script, an .ipynb notebook, or any saved model.
func File(ctx context.Context, path string, options Options) (*Result, error) {
	if !among(strings.ToLower(filepath.Ext(path)), ".py .ipynb") {
		return savedModel(path, options)
	}
	data, err := readLimited(os.DirFS(filepath.Dir(path)), filepath.Base(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	result, err := script(ctx, path, data, surroundingsOf(path), options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

func readLimited(folder fs.FS, name string) ([]byte, error) {
	info, err := fs.Stat(folder, name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("must be a plain file")
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("may have at most %d MB; clear the notebook's outputs", maxFileBytes>>20)
	}
	return fs.ReadFile(folder, name)
}

func script(ctx context.Context, path string, data []byte, around *surroundings, options Options) (*Result, error) {
	around.data, around.earlierRuns = options.Data, map[string]bool{}
	in, err := around.start(around.home+"/"+filepath.Base(path), data, options.Arguments)
	if err != nil {
		return nil, err
	}
	d := &draft{sections: &dict{}}
	fits, err := d.choose(in.fits, options.Model)
	if err != nil {
		return nil, err
	}
	d.write(ctx, fits, around)
	return d.result("Ported from " + filepath.Base(path) + ". Where Staghorn differs from Keras on purpose: docs/from-keras.md"), nil
}

// choose returns the calls of fit on one model, and lists the models if there are several.
func (d *draft) choose(all []*fit, wanted string) ([]*fit, error) {
	var models []*model
	var labels []string
	var chosen *model
	for _, f := range all {
		if !slices.Contains(models, f.model) {
			models = append(models, f.model)
			labels = append(labels, fmt.Sprintf("%d %s (%v)", len(models), cmp.Or(f.model.name, "unnamed"), f.origin.at))
		}
		if wanted == "" || wanted == f.model.name || wanted == strconv.Itoa(slices.Index(models, f.model)+1) {
			chosen = f.model
		}
	}
	if chosen == nil {
		return nil, fmt.Errorf("trains no model %q; choose from %s", wanted, strings.Join(labels, ", "))
	}
	if len(models) > 1 {
		d.note(nil, "This is model %d of those that the file trains; --model takes a number or a name:", slices.Index(models, chosen)+1)
		for _, label := range labels {
			d.note(nil, "  %s", label)
		}
	}
	return slices.DeleteFunc(all, func(f *fit) bool { return f.model != chosen }), nil
}

func (d *draft) write(ctx context.Context, fits []*fit, around *surroundings) {
	f := fits[0]
	d.problems, d.notes = append(d.problems, f.problems...), append(d.notes, f.notes...)
	if f.train.reader == nil { // Keras' own loader takes every image too
		d.notes = slices.DeleteFunc(d.notes, func(r remark) bool { return r.text == byEnding })
	}
	if train := f.train.source.path; train != "" && around.data == "" && !around.exists(train) {
		d.note(nil, "%s was not found; --data names the training images where they are now.", train)
	}
	if f.doubt != nil {
		d.note(f.origin, "the script trains this model depending on %s", f.doubt.excerpt())
	}
	d.sections.set("seed", f.seed)
	d.writeData(f, around.data)
	d.writePreprocess(f, f.graph[0].shape)
	d.writeModel(f, func() int {
		if f.train.classes > 0 || around.data == "" && f.train.source.path == "" {
			return f.train.classes
		}
		listing, err := dataset.List(ctx, config.Data{Train: cmp.Or(around.data, around.locate(f.train.source.path))})
		if err != nil {
			return 0
		}
		return len(listing.Classes)
	})
	d.writeCompile(f)
	d.writeFit(fits)
	d.verify(ctx, f, around)
}

// verify builds the model, so that what Staghorn refuses is named with the script's line.
func (d *draft) verify(ctx context.Context, f *fit, around *surroundings) {
	if len(d.problems) > 0 {
		return
	}
	cfg, err := config.Parse([]byte(d.body()))
	if err == nil && d.findWeights(cfg, around) {
		_, err = pretrained.Build(ctx, cfg)
	}
	var mistake *config.Error
	if err == nil {
		return
	} else if errors.As(err, &mistake) {
		mistake.Line = 0
	}
	d.problem(f.model.origin, "the config is refused (%v); correct it", err)
}

// findWeights points a config at the files that it starts from, and reports whether its model can be built.
func (d *draft) findWeights(cfg *config.Config, around *surroundings) bool {
	found := func(path string) bool {
		if !around.exists(path) {
			d.note(nil, "%s was not found, so it was not checked against the config.", path)
		}
		return around.exists(path)
	}
	for _, layer := range cfg.Model.Layers {
		if weights, _ := layer.Args["weights"].(string); weights != "" && !among(weights, "imagenet none") {
			if layer.Args["weights"] = around.locate(weights); !found(weights) {
				layer.Args["weights"] = "none"
			}
		}
	}
	from, _ := d.section("model").get("from").(string)
	if from != "" {
		cfg.Model.From = around.locate(from)
	}
	return from == "" || found(from)
}
