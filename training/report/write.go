package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"html/template"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

// Write writes the report as one HTML file that needs no other, and its figures as SVG files into a
// folder. They replace those of an earlier report. threads 0 means one for each processor.
func Write(file, figuresFolder string, run *Run, threads int) error {
	p := &page{Run: run, Findings: run.findings(), Figures: map[string]Figure{}, MixUps: first(mostMixUps, mixUps(run.Scores))}
	var settings any = map[string]any{"preprocess": run.Data.Recipe.Preprocess}
	if run.Config != nil {
		settings = run.Config
	}
	text, err := config.MarshalYAML(settings)
	if err != nil {
		return err
	}
	p.Settings = string(text)

	drawings := p.drawings(threads)
	figures := make([]Figure, len(drawings))
	var group errgroup.Group
	group.SetLimit(cmp.Or(threads, runtime.GOMAXPROCS(0)))
	for i, d := range drawings {
		group.Go(func() (err error) {
			figures[i], err = d.save(figuresFolder)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, figure := range figures {
		p.Figures[drawings[i].name] = figure
	}
	if len(run.Scores.Classes) > mostMapClasses {
		if p.ConfusionPart, err = heatMap("part.svg", run.Scores, partClasses); err != nil {
			return err
		}
	}
	layout, err := template.New("report").Funcs(templateFunctions).Parse(pageTemplate)
	if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := layout.Execute(&html, p); err != nil {
		return err
	}
	return wholefile.Write(file, bytes.ToValidUTF8(html.Bytes(), []byte("\uFFFD")))
}

// drawing is one file of the figures folder.
type drawing struct {
	name   string
	wanted bool
	draw   func(file string) (Figure, error)
}

// save draws and writes the figure, or removes an earlier one that this report lacks.
func (d drawing) save(folder string) (Figure, error) {
	path := filepath.Join(folder, d.name+".svg")
	if !d.wanted {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return Figure{}, err
		}
		return Figure{}, nil
	}
	figure, err := d.draw(filepath.Base(path))
	if err != nil {
		return Figure{}, err
	}
	return figure, wholefile.Write(path, figure.Content)
}

// drawings lists the figures, the slowest first. Those of photos also fill in the page's pictures.
