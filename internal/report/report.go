package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"image"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"gonum.org/v1/gonum/floats"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/training/metrics"
)

// Run is what a report tells of.
type Run struct {
	Name        string
	Scores      *metrics.Scores
	Predictions []metrics.Prediction
	Warnings    []string
	Data        *dataset.Dataset

	// These are left out for a model that was only evaluated.
	Config    *config.Config // with every value resolved
	History   metrics.History
	Augmenter *preprocessing.Augmenter
	Folds     *metrics.Folds
}

// How much of each list the page shows; the CSV and JSON files have the rest.
const (
	mostPhotos    = 12
	mostTableRows = 20
	mostMixUps    = 8
)

// page is a Run with all that the template shows of it.
type page struct {
	*Run
	Findings []finding
	// Figures holds what could be drawn, by file name without the ending.
	Figures map[string]Figure
	// ConfusionPart is the heat map of the most confused classes, where there are many.
	ConfusionPart     Figure
	MixUps            []metrics.Cell
	Mistakes, Samples []thumbnail
	Stages            []strip
	Settings          string
}

func (p *page) drawings(threads int) []drawing {
	oneClass, confidence := p.Scores.MultiLabel == nil, metrics.Prediction.Confidence
	if !oneClass {
		confidence = worstMiss
	}
	byConfidence := descendingBy(p.Predictions, confidence)
	mistakes := first(mostPhotos, slices.DeleteFunc(slices.Clone(byConfidence), metrics.Prediction.Correct))
	var samples []metrics.Prediction
	for _, index := range spread(len(p.Predictions), mostPhotos) {
		samples = append(samples, p.Predictions[index])
	}
	photos := func(title string, predictions []metrics.Prediction, into *[]thumbnail) func(string) (Figure, error) {
		return func(file string) (Figure, error) {
			*into = thumbnails(p.photosOf(predictions), p.Data.Recipe, threads)
			return photoGrid(file, title, *into)
		}
	}
	trained, hasHistory := len(p.Data.Train.Items) > 0, len(p.History) > 0
	return []drawing{
		{"batch", trained, func(file string) (Figure, error) {
			p.Stages, _ = batchStages(p.Data, p.Augmenter) // an image that has gone since training costs only this figure
			return contactSheet(file, batchTitle, p.Stages)
		}},
		{"mistakes", len(mistakes) > 0, photos("The most confident mistakes", mistakes, &p.Mistakes)},
		{"predictions", true, photos("Predictions", samples, &p.Samples)},
		{"confusion", oneClass, func(file string) (Figure, error) { return heatMap(file, p.Scores, p.MappedClasses()) }},
		{"classes", trained, func(file string) (Figure, error) { return classDistribution(file, p.Data) }},
		{"accuracy", hasHistory, curves("Accuracy", p.History, "accuracy", shareTicks).draw},
		{"loss", hasHistory, curves("Loss", p.History, "loss", numberTicks).draw},
		{"coverage", oneClass, coverageChart(byConfidence, p.Scores.Accuracy).draw},
		{"calibration", oneClass, calibrationChart(p.Scores.Calibration).draw},
		{"precision_recall", !oneClass && p.Scores.MacroAverage.Support > 0, func(file string) (Figure, error) {
			return precisionRecallChart(p.Scores, p.Predictions).draw(file)
		}},
	}
}

// descendingBy returns the predictions in the order of a figure, which is computed once for each.
func descendingBy(predictions []metrics.Prediction, figure func(metrics.Prediction) float64) []metrics.Prediction {
	figures, order, sorted := make([]float64, len(predictions)), make([]int, len(predictions)), make([]metrics.Prediction, len(predictions))
	for i, p := range predictions {
		figures[i] = -figure(p)
	}
	floats.ArgsortStable(figures, order)
	for i, at := range order {
		sorted[i] = predictions[at]
	}
	return sorted
}

func (r *Run) photosOf(predictions []metrics.Prediction) []Photo {
	photos := make([]Photo, len(predictions))
	for i, p := range predictions {
		if r.Scores.MultiLabel != nil {
			photos[i] = setPhoto(p, r.Scores.Classes)
			continue
		}
		photos[i] = Photo{Path: p.Path, Label: r.Scores.Classes[p.Predicted], Confidence: p.Confidence()}
		if !p.Correct() {
			photos[i].Truth = r.Scores.Classes[p.True]
		}
	}
	return photos
}

// MappedClasses returns how many classes the largest heat map shows.
func (p *page) MappedClasses() int { return min(len(p.Scores.Classes), metrics.MaxDenseClasses) }

// Weakest returns the classes with the lowest F1 among those that have images, if all would be too
// many to show at first.
func (p *page) Weakest() []metrics.ClassScores {
	if len(p.Scores.Classes) <= mostTableRows {
		return nil
	}
	present := withImages(p.Scores)
	slices.SortStableFunc(present, func(a, b metrics.ClassScores) int { return cmp.Compare(a.F1, b.F1) })
	return first(mostTableRows/2, present)
}

// withImages returns the scores of the classes that some image has.
func withImages(s *metrics.Scores) []metrics.ClassScores {
	return slices.DeleteFunc(slices.Clone(s.PerClass), func(c metrics.ClassScores) bool { return c.Support == 0 })
}

// Splits returns those that have images.
func (p *page) Splits() []*dataset.Split {
	return slices.DeleteFunc([]*dataset.Split{p.Data.Train, p.Data.Validation, p.Data.Test}, func(s *dataset.Split) bool { return len(s.Items) == 0 })
}

// Counts returns the images of each class in each of the Splits.
func (p *page) Counts() [][]int {
	counts := make([][]int, len(p.Data.Classes))
	for _, split := range p.Splits() {
		for class, count := range split.Counts() {
			counts[class] = append(counts[class], count)
		}
	}
	return counts
}

func first[T any](count int, list []T) []T { return list[:min(count, len(list))] }

//go:embed report.tmpl
var pageTemplate string

// wordBreaks lets a line end between the words of a name such as 001.Black_footed_Albatross.
var wordBreaks = strings.NewReplacer("_", "_<wbr>", ".", ".<wbr>")

var templateFunctions = template.FuncMap{
	"percent": Percent,
	"short":   shortened,
	"name": func(name string) template.HTML {
		return template.HTML(wordBreaks.Replace(template.HTMLEscapeString(name)))
	},
	"base":   filepath.Base,
	"inc":    func(i int) int { return i + 1 },
	"points": func(share float64) string { return fmt.Sprintf("%.1f", 100*share) },
	"optional": func(value *float64) string {
		if value == nil {
			return "–"
		}
		return fmt.Sprintf("%.3f", *value)
	},
	"chance":   ChancePrecision,
	"sentence": sentence,
	"chosen":   ProbeChoice,
	"kept":     FineTuningChoice,
	// The sources are whole attributes, as base64 needs no escaping and is most of the page.
	"figure":  func(f Figure) template.HTMLAttr { return source(dataURL("image/svg+xml", f.Content)) },
	"picture": func(picture image.Image) template.HTMLAttr { return source(pictureURL(picture)) },
}

// sentence gives a clause a capital and a full stop.
func sentence(clause string) string {
	initial, size := utf8.DecodeRuneInString(clause)
	return strings.ToUpper(string(initial)) + clause[size:] + "."
}

func source(url string) template.HTMLAttr { return template.HTMLAttr(`src="` + url + `"`) }
