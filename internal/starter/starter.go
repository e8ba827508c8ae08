// Package starter writes a first config for a folder of images.
package starter

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strconv"
	"text/template"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

const (
	sampleSize  = 200 // images whose headers are read
	largestSide = 96  // of a square input; more helps little without pretrained weights
	smallestMap = 8   // blocks are added until the feature map is this small
)

//go:embed config.tmpl
var configText string

var configTemplate = template.Must(template.New("config").Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(configText))

// choices fill the template.
type choices struct {
	Data                        config.Data
	Images                      int
	Classes                     []string
	Fewest, Most                int // training images of a class
	TypicalHeight, TypicalWidth int
	Height, Width               int
	Grayscale, Balance          bool
	MultiLabel                  bool
	Filters                     []int // of each block
}

// Config returns a commented config that trains a small network on a folder, zip or CSV file. It
// reads the headers of some images and decodes none. Its paths are absolute.
func Config(ctx context.Context, path string) ([]byte, error) {
	data, err := dataset.Discover(path)
	if err != nil {
		return nil, err
	}
	listing, err := dataset.List(ctx, data)
	if err != nil {
		return nil, err
	}
	counts := listing.Counts()
	c := choices{Data: data, Images: listing.Len(), Classes: listing.Classes, Fewest: slices.Min(counts), Most: slices.Max(counts)}
	c.MultiLabel = !listing.Labels().Exclusive()
	c.Balance = c.Most >= 2*c.Fewest && !c.MultiLabel // whose thresholds see to rare labels
	if err := c.survey(listing.Sample(sampleSize)); err != nil {
		return nil, err
	}
	scale := min(1, largestSide/math.Sqrt(float64(c.TypicalHeight*c.TypicalWidth)))
	c.Height, c.Width = scaled(c.TypicalHeight, scale), scaled(c.TypicalWidth, scale)
	for side := min(c.Height, c.Width); side > smallestMap || len(c.Filters) == 0; side /= 2 {
		c.Filters = append(c.Filters, min(32<<len(c.Filters), 128))
	}
	var text bytes.Buffer
	err = configTemplate.Execute(&text, c)
	return text.Bytes(), err
}

// scaled keeps a side that need not shrink, and rounds any other to a multiple of 8.
func scaled(side int, scale float64) int {
	if scale < 1 {
		side = 8 * int(math.Round(float64(side)*scale/8))
	}
	return max(side, smallestMap)
}

// survey finds the images' median size, and whether all are gray.
func (c *choices) survey(paths []string) error {
	var heights, widths []int
	var failure error
	c.Grayscale = true
	for _, path := range paths {
		file, err := dataset.ReadFile(path)
		var info preprocessing.Info
		if err == nil {
			info, err = preprocessing.Probe(file)
		}
		if err != nil {
			failure = fmt.Errorf("found no image that can be read: %s: %w", path, err)
			continue
		}
		heights, widths = append(heights, info.Height), append(widths, info.Width)
		c.Grayscale = c.Grayscale && info.ColorMode == "grayscale"
	}
	if len(heights) == 0 {
		return failure
	}
	slices.Sort(heights)
	slices.Sort(widths)
	c.TypicalHeight, c.TypicalWidth = heights[len(heights)/2], widths[len(widths)/2]
	return nil
}
