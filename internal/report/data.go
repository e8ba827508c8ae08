package report

import (
	"context"
	"fmt"
	"image"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// The files of [dataFigures].
const (
	classesFigure = "classes.png"
	samplesFigure = "samples.png"
	batchFigure   = "batch.png"
)

const (
	mostBars       = 120
	mostSampleRows = 30
	picturesInRow  = 8
)

const batchTitle = "Training images on their way to the model"

// dataFigures draws a data set's class distribution, samples of each class, and some training images
// at each stage on their way to the model. augmenter may be nil.
func dataFigures(d *dataset.Dataset, augmenter *preprocessing.Augmenter) ([]Figure, error) {
	classes, err := classDistribution(classesFigure, d)
	if err != nil {
		return nil, err
	}
	samples, err := classSamples(d)
	if err != nil {
		return nil, err
	}
	stages, err := batchStages(d, augmenter)
	if err != nil {
		return nil, err
	}
	batch, err := contactSheet(batchFigure, batchTitle, stages)
	return []Figure{classes, samples, batch}, err
}

// shownClasses returns the labels of all classes or, if there are too many, of the largest and the
// smallest, and words for the title that say so.
func shownClasses(d *dataset.Dataset, most int) (labels []int, note string) {
	for label := range d.Classes {
		labels = append(labels, label)
	}
	if len(labels) <= most {
		return labels, ""
	}
	counts := d.Train.Counts()
	slices.SortStableFunc(labels, func(a, b int) int { return counts[b] - counts[a] })
	note = fmt.Sprintf(" (the %d largest and %[1]d smallest of %d)", most/2, len(labels))
	return slices.Delete(labels, most/2, len(labels)-most/2), note
}

func classDistribution(name string, d *dataset.Dataset) (Figure, error) {
	const barWidth, rowHeight = 11, 16
	labels, note := shownClasses(d, mostBars)
	slices.Reverse(labels) // the axis runs upward
	p := newPlot("Images by class" + note)
	var below *plotter.BarChart
	for i, split := range []*dataset.Split{d.Train, d.Validation, d.Test} {
		if len(split.Items) == 0 {
			continue
		}
		counts := split.Counts()
		var values plotter.Values
		for _, label := range labels {
			values = append(values, float64(counts[label]))
		}
		bars, err := plotter.NewBarChart(values, barWidth)
		if err != nil {
			return Figure{}, err
		}
		if below != nil {
			bars.StackOn(below)
		}
		bars.Horizontal, bars.Color, bars.LineStyle.Width, below = true, seriesColors[i], 0, bars
		p.Add(bars)
		p.Legend.Add(split.Name, bars)
	}
	var names []string
	for _, label := range labels {
		names = append(names, shortened(d.Classes[label]))
	}
	p.NominalY(names...)
	p.X.Label.Text, p.Legend.Top = "images", true
	p.X.Min, p.X.Max = 0, p.X.Max*1.25 // room for the legend
	p.Y.Min, p.Y.Max = -0.5, float64(len(labels))-0.5
	return render(name, 7*vg.Inch, vg.Length(100+rowHeight*len(labels)), p.Draw)
}

func classSamples(d *dataset.Dataset) (Figure, error) {
	byClass := make([][]dataset.Item, len(d.Classes))
	for _, item := range d.Train.Items {
		for _, class := range d.Labels().ClassesOf(item.Label) {
			byClass[class] = append(byClass[class], item)
		}
	}
	labels, note := shownClasses(d, mostSampleRows)
	var strips []strip
	for _, label := range labels {
		row := strip{Label: d.Classes[label]}
		for _, index := range spread(len(byClass[label]), picturesInRow) {
			pixels, err := decode(d.Recipe, byClass[label][index])
			if err != nil {
				return Figure{}, err
			}
			row.Pictures = append(row.Pictures, tile(pixels))
		}
		strips = append(strips, row)
	}
	return contactSheet(samplesFigure, "Training images of each class"+note, strips)
}

// batchStages returns a row of the same images for each stage that the config has. Normalizing is
// left out, as it has no picture.
func batchStages(d *dataset.Dataset, augmenter *preprocessing.Augmenter) ([]strip, error) {
	settings := d.Recipe.Preprocess
	settings.Filters = nil
	resizing, err := preprocessing.NewRecipe(settings)
	if err != nil {
		return nil, err
	}
	unscaled, err := preprocessing.NewRecipe(config.Preprocess{TargetSize: settings.TargetSize, ColorMode: settings.ColorMode})
	if err != nil {
		return nil, err
	}
	var strips []strip
	for _, index := range spread(len(d.Train.Items), picturesInRow) {
		row := 0
		show := func(stage string, pixels *preprocessing.Pixels) {
			if row == len(strips) {
				strips = append(strips, strip{Label: stage})
			}
			strips[row].Pictures = append(strips[row].Pictures, tile(pixels))
			row++
		}
		original, err := decode(d.Recipe, d.Train.Items[index])
		if err != nil {
			return nil, err
		}
		show("original", original)
		prepared, err := resizing.Prepare(original)
		if err != nil {
			return nil, err
		}
		show("resized", prepared)
		if len(d.Recipe.Filters) > 0 {
			if prepared, err = d.Recipe.Prepare(original); err != nil {
				return nil, err
			}
			show("filtered", prepared)
		}
		for epoch := 0; augmenter != nil && epoch < 2; epoch++ {
			values := make([]float32, len(prepared.Data))
			augmenter.Apply(values, prepared, unscaled, epoch, index)
			show(fmt.Sprintf("augmented, draw %d", epoch+1), withLevels(*prepared, values))
		}
	}
	return strips, nil
}

// withLevels returns pixels of the same shape that hold the values, which are from 0 to 255.
func withLevels(pixels preprocessing.Pixels, values []float32) *preprocessing.Pixels {
	pixels.Data = make([]uint8, len(values))
	for i, value := range values {
		pixels.Data[i] = uint8(min(max(value+0.5, 0), 255))
	}
	return &pixels
}

// spread returns at most so many of the indices below count, evenly apart.
func spread(count, most int) []int {
	indices := make([]int, min(count, most))
	for i := range indices {
		indices[i] = i * count / len(indices)
	}
	return indices
}

func decode(recipe *preprocessing.Recipe, item dataset.Item) (*preprocessing.Pixels, error) {
	file, err := dataset.ReadFile(item.Path)
	if err != nil {
		return nil, err
	}
	var pixels preprocessing.Pixels
	_, err = recipe.AllowingBlank().WithDecoded(context.Background(), file, func(lent *preprocessing.Pixels) {
		pixels, pixels.Data = *lent, slices.Clone(lent.Data)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", item.Path, err)
	}
	return &pixels, nil
}

func tile(pixels *preprocessing.Pixels) image.Image {
	return preprocessing.Thumbnail(pixels, tilePixels).Image()
}
