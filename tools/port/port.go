// Package port turns a Keras script, notebook or saved model into a config. Python is read with
// tree-sitter and followed by an abstract interpreter; it is never run.
package port

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
	maxFileBytes = 128 << 20 // a notebook holds its pictures too
	maxCodeBytes = 1 << 20
	maxNesting   = 200
	maxCallDepth = 40
	maxSteps     = 1_000_000
	maxItems     = 1000 // of a range or a repeated list that is followed item by item
	maxText      = 4096
	maxRemarks   = 16 // that one value carries
)

// Options say what to port.
type Options struct {
	// Model is the variable name or the number of one of the trained models; the last by default.
	Model string
	// Data takes the place of the path of the training images.
	Data string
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
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s may have at most %d MB; clear the notebook's outputs", path, maxFileBytes>>20)
	}
	result, err := script(ctx, path, data, os.DirFS(filepath.Dir(path)), options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

func script(ctx context.Context, path string, data []byte, folder fs.FS, options Options) (*Result, error) {
	var cells []*node
	var err error
	if strings.EqualFold(filepath.Ext(path), ".ipynb") {
		cells, err = parseNotebook(data)
	} else {
		cells = make([]*node, 1)
		cells[0], err = parse(string(data), place{})
	}
	if err != nil {
		return nil, err
	}
	in := &interpreter{folder: folder, modules: map[string]*scope{}, scope: newScope(nil)}
	in.scope.vars["__name__"] = "__main__"
	for _, cell := range cells {
		in.block(cell)
	}
	if len(in.fits) == 0 && in.compiled != nil {
		in.problems = append(in.problems, remarkf(in.compiled.origin, "no call of fit on this model was reached; state data, preprocess and fit"))
		in.fit(in.compiled, "fit", call{nil, &dict{}, in.compiled.origin})
	}
	if in.err != nil {
		return nil, in.err
	}
	if len(in.fits) == 0 {
		return nil, errors.New(strings.Join(append([]string{"running it would reach no compile or fit of a Keras model that can be followed; " +
			"port the file that calls it, or a saved model"}, sentences(in.problems)...), "\n"))
	}
	d := &draft{sections: &dict{}}
	fits, err := d.choose(in.fits, options.Model)
	if err != nil {
		return nil, err
	}
	d.write(ctx, fits, filepath.Dir(path), options)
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

func (d *draft) write(ctx context.Context, fits []*fit, folder string, options Options) {
	f := fits[0]
	d.problems, d.notes = append(d.problems, f.problems...), append(d.notes, f.notes...)
	if f.doubt != nil {
		d.note(f.origin, "the script trains this model depending on %s", f.doubt.excerpt())
	}
	d.sections.set("seed", f.seed)
	d.writeData(f, options.Data)
	d.writePreprocess(f, f.graph[0].shape)
	d.writeModel(f, func() int {
		if f.train.classes > 0 || options.Data == "" && f.train.source.path == "" {
			return f.train.classes
		}
		path := cmp.Or(options.Data, f.train.source.path)
		if options.Data == "" && !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		listing, err := dataset.List(ctx, config.Data{Train: path})
		if err != nil {
			return 0
		}
		return len(listing.Classes)
	})
	d.writeCompile(f)
	d.writeFit(fits)
	d.verify(ctx, f)
}

// verify builds the model, so that what Staghorn refuses is named with the script's line.
func (d *draft) verify(ctx context.Context, f *fit) {
	body := d.body()
	cfg, err := config.Parse([]byte(body))
	if err == nil {
		_, err = pretrained.Build(ctx, cfg)
	}
	var mistake *config.Error
	if err == nil || len(d.problems) > 0 && strings.Contains(err.Error(), placeholder) {
		return
	} else if errors.As(err, &mistake) {
		mistake.Line = 0
	}
	d.problem(f.model.origin, "the config is refused (%v); correct it", err)
}
