// Package starter writes a first config for a folder of images.
package starter

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

const (
	drawnShare  = 0.2 // of the images, for each split that is not given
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

// Config returns a commented config that trains a small network on a folder, archive or table. It
// reads the headers of some images and decodes none. Its paths are absolute. Of the options it takes
// Notify, and overrides of the data section.
func Config(ctx context.Context, path string, options Options) ([]byte, error) {
	for _, override := range options.Overrides {
		if len(within([]string{override}, "data")) == 0 {
			return nil, fmt.Errorf("only data.* applies to a first config, got %q; change other keys in the file", override)
		}
	}
	s, err := openSource(ctx, path, options.Overrides)
	if err != nil {
		return nil, err
	}
	for _, line := range s.listing.Layout {
		options.notify("%s", line)
	}
	return configFor(s.listing, s.drawing(s.listing.Data, drawnShare, drawnShare))
}

func configFor(listing *dataset.Listing, data config.Data) ([]byte, error) {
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
	err := configTemplate.Execute(&text, c)
	return text.Bytes(), err
}

// OtherData returns a line for each stated key of the data section that the template does not name.
func (c choices) OtherData() (lines []string, err error) {
	named := strings.Fields("train validation test validation_split test_split classes")
	if c.MultiLabel {
		named = append(named, "class_mode")
	}
	for _, key := range schema.Keys(c.Data) {
		if key.Value.IsZero() || slices.Contains(named, key.Name) {
			continue
		}
		value, err := json.Marshal(key.Value.Interface())
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Sprintf("%s: %s", key.Name, value))
	}
	return lines, nil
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
