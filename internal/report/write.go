package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"html/template"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

// Write writes the report as one HTML file that needs no other, and its figures as SVG files into a
// folder. They replace those of an earlier report. threads 0 means one for each processor.
func Write(file, figuresFolder string, run *Run, threads int) error {
	owner := wholefile.Evaluation
	if run.Config != nil {
		owner = wholefile.Run
	}
	figureFiles := wholefile.Open(figuresFolder, owner)
	p := &page{Run: run, Findings: run.findings(), Figures: map[string]Figure{}, MixUps: first(mostMixUps, mixUps(run.Scores))}
	var settings any = map[string]any{"preprocess": run.Data.Recipe.Preprocess}
	if run.Config != nil {
		settings = run.Config
	}
	text, err := schema.MarshalYAML(settings)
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
			figures[i], err = d.save(figureFiles)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, figure := range figures {
		p.Figures[drawings[i].name] = figure
	}
	if len(run.Scores.Classes) > mostMapClasses && run.Scores.MultiLabel == nil {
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
	return wholefile.Open(filepath.Dir(file), owner).Write(filepath.Base(file), bytes.ToValidUTF8(html.Bytes(), []byte("\uFFFD")))
}

// drawing is one file of the figures folder.
type drawing struct {
	name   string
	wanted bool
	draw   func(file string) (Figure, error)
}

// save draws and writes the figure, or removes an earlier one that this report lacks.
func (d drawing) save(folder *wholefile.Folder) (Figure, error) {
	file := d.name + ".svg"
	if !d.wanted {
		return Figure{}, folder.Remove(file)
	}
	figure, err := d.draw(file)
	if err != nil {
		return Figure{}, err
	}
	return figure, folder.Write(file, figure.Content)
}

// drawings lists the figures, the slowest first. Those of photos also fill in the page's pictures.
