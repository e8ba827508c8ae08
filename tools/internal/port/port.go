// Package port turns a Keras script, notebook or saved model into a config. Python is read with
// tree-sitter and followed by an abstract interpreter; it is never run.
package port

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/libraries"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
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
	if !python.Among(strings.ToLower(filepath.Ext(path)), ".py .ipynb") {
		return savedModel(path, options)
	}
	data, err := python.ReadLimited(os.DirFS(filepath.Dir(path)), filepath.Base(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	result, err := script(ctx, path, data, &libraries.Surroundings{Project: python.ProjectIn(filepath.Dir(path)), Dir: filepath.Dir(path)}, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

func script(ctx context.Context, path string, data []byte, around *libraries.Surroundings, options Options) (*Result, error) {
	around.Data = options.Data
	all, err := around.FindFits(filepath.Base(path), data, options.Arguments)
	if err != nil {
		return nil, err
	}
	d := &draft{sections: &python.Dict{}}
	fits, err := d.choose(all, options.Model)
	if err != nil {
		return nil, err
	}
	d.write(ctx, fits, around)
	return d.result("Ported from " + filepath.Base(path) + ". Where Staghorn differs from Keras on purpose: docs/from-keras.md"), nil
}

// choose returns the calls of fit on one model, and lists the models if there are several.
func (d *draft) choose(all []*libraries.Fit, wanted string) ([]*libraries.Fit, error) {
	var models []*libraries.Model
	var labels []string
	var chosen *libraries.Model
	for _, f := range all {
		if !slices.Contains(models, f.Model) {
			models = append(models, f.Model)
			labels = append(labels, fmt.Sprintf("%d %s (%v)", len(models), cmp.Or(f.Model.Name, "unnamed"), f.Origin.At))
		}
		if wanted == "" || wanted == f.Model.Name || wanted == strconv.Itoa(slices.Index(models, f.Model)+1) {
			chosen = f.Model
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
	return slices.DeleteFunc(all, func(f *libraries.Fit) bool { return f.Model != chosen }), nil
}

func (d *draft) write(ctx context.Context, fits []*libraries.Fit, around *libraries.Surroundings) {
	f := fits[0]
	d.problems, d.notes = append(d.problems, f.Problems...), append(d.notes, f.Notes...)
	if f.Train.Reader == nil { // Keras' own loader takes every image too
		d.notes = slices.DeleteFunc(d.notes, func(r python.Remark) bool { return r.Text == libraries.ByEnding })
	}
	if train := f.Train.Source.Path; train != "" && around.Data == "" && !around.Exists(train) {
		d.note(nil, "%s was not found; --data names the training images where they are now.", train)
	}
	if f.Doubt != nil {
		d.note(f.Origin, "the script trains this model depending on %s", f.Doubt.Excerpt())
	}
	d.sections.Set("seed", f.Seed)
	d.writeData(f, around.Data)
	d.writePreprocess(f, f.Graph[0].Shape)
	d.writeModel(f, func() int {
		if f.Train.Classes > 0 || around.Data == "" && f.Train.Source.Path == "" {
			return f.Train.Classes
		}
		listing, err := dataset.List(ctx, config.Data{Train: cmp.Or(around.Data, around.Locate(f.Train.Source.Path))})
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
func (d *draft) verify(ctx context.Context, f *libraries.Fit, around *libraries.Surroundings) {
	if len(d.problems) > 0 {
		return
	}
	cfg, err := config.Parse([]byte(d.body()))
	if err == nil && d.findWeights(cfg, around) {
		_, err = savedmodels.Build(ctx, cfg)
	}
	if err == nil {
		return
	} else if mistake, ok := errors.AsType[*config.Error](err); ok {
		mistake.Line = 0
	}
	d.problem(f.Model.Origin, "the config is refused (%v); correct it", err)
}

// findWeights points a config at the files that it starts from, and reports whether its model can be built.
func (d *draft) findWeights(cfg *config.Config, around *libraries.Surroundings) bool {
	found := func(path string) bool {
		if !around.Exists(path) {
			d.note(nil, "%s was not found, so it was not checked against the config.", path)
		}
		return around.Exists(path)
	}
	for _, layer := range cfg.Model.Layers {
		if weights, _ := layer.Args["weights"].(string); weights != "" && !python.Among(weights, "imagenet none") {
			if layer.Args["weights"] = around.Locate(weights); !found(weights) {
				layer.Args["weights"] = "none"
			}
		}
	}
	from, _ := d.section("model").Get("from").(string)
	if from != "" {
		cfg.Model.From = around.Locate(from)
	}
	return from == "" || found(from)
}
