package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/dataset/layout"
	"github.com/staghorn-ml/staghorn/internal/samples"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// look decodes the file that was read last, and notes what it tells. The image goes into the cache
// unless its pixels wait for the recipe's value range or background.
func (d *Dataset) look(r *reader, p *photo) (err error) {
	var prepareErr error
	use := func(pixels *preprocessing.Pixels, survey samples.Survey) {
		p.signature, p.survey = r.shrinker.sign(pixels), survey
		if d.cache == nil || survey.NeedsReading() {
			return
		}
		var prepared *preprocessing.Pixels
		if prepared, prepareErr = d.Recipe.Prepare(pixels); prepareErr == nil {
			d.cache.put(p.number, prepared.Data)
		}
	}
	if d.keepsReading {
		p.info, err = d.Recipe.AllowingBlank().WithDecoded(context.Background(), r.file.Bytes(), func(pixels *preprocessing.Pixels) { use(pixels, samples.Survey{}) })
		if format := p.info.Format; slices.Contains([]string{"HEIC", "AVIF", "Netpbm"}, format) || format == "TIFF" && p.info.ColorMode == "cmyk" {
			return fmt.Errorf("the run began before this kind of %s file could be read", format)
		}
	} else {
		p.info, err = preprocessing.WithSurveyed(r.file.Bytes(), use)
	}
	return cmp.Or(err, prepareErr)
}

func (d *Dataset) reading() samples.Reading {
	return samples.Reading{Range: d.Recipe.ValueRange, Background: d.Recipe.Background}
}

// fitReading gives the recipe the value range and the background that the training images need, unless it states them.
func (d *Dataset) fitReading(photos []photo) (err error) {
	var surveys []samples.Survey
	for i := range photos {
		if p := &photos[i]; p.split == train && p.leftOut == "" && p.survey.NeedsReading() {
			surveys = append(surveys, p.survey)
		}
	}
	if len(surveys) > 0 {
		settings, fitted := d.Recipe.Preprocess, d.reading().Fit(surveys)
		settings.ValueRange, settings.Background = fitted.Range, fitted.Background
		d.Recipe, err = preprocessing.NewRecipe(settings)
	}
	return err
}

// addBlank lists the images that have one colour as the recipe reads them, and warns of those that nearly do.
func (a *Audit) addBlank(photos []photo, reading samples.Reading) {
	a.Blank = []Skipped{}
	var paths []string
	for i := range photos {
		p, why := &photos[i], "it has one colour"
		if !p.survey.IsBlank(reading) {
			continue
		}
		if !p.survey.Flat {
			why = p.survey.Loss(reading).Cause
		}
		a.Blank, paths = append(a.Blank, Skipped{p.path, why}), append(paths, p.path)
	}
	if len(paths) > 0 {
		paths[0] += " (" + a.Blank[0].Reason + ")"
		a.warn("found %s: %s", layout.Counted(len(paths), "blank image"), layout.Some(paths))
	}
	a.warnOfNearlyBlank(photos, reading)
}

func (a *Audit) warnOfNearlyBlank(photos []photo, reading samples.Reading) {
	var surveys []samples.Survey
	var deep, paths []string
	for i := range photos {
		if p := &photos[i]; p.survey.Deep {
			surveys, deep = append(surveys, p.survey), append(deep, p.path)
		}
	}
	faint := reading.NearlyBlank(surveys)
	if len(faint) == 0 {
		return
	}
	for _, i := range faint {
		paths = append(paths, deep[i])
	}
	values := surveys[faint[0]].Values
	paths[0] += fmt.Sprintf(" (most of its values are from %g to %g)", values.Low, values.DetailHigh)
	a.warn("the range of values leaves %s nearly blank: %s; bring all images to one scale, or train with a narrower preprocess.value_range",
		layout.Counted(len(paths), "image"), layout.Some(paths))
}
