package report_test

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/report"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/internal/testkit/browser"
	"github.com/staghorn-ml/staghorn/training"
)

const smallNetwork = `
data: {validation_split: 0.2}
preprocess: {target_size: 32, rescale: 1/255}
augment: {rotation_range: 30, horizontal_flip: true}
model:
  layers:
    - Conv2D: {filters: 16, kernel_size: 3, activation: relu}
    - MaxPooling2D: 5
    - Flatten
    - Dense: {units: %d, activation: softmax}
compile: {optimizer: {Adam: {learning_rate: 0.005}}}
fit: {epochs: 8}`

func train(t testing.TB, classes int, overrides ...string) *training.Result {
	t.Helper()
	cfg, err := config.Parse(fmt.Appendf(nil, smallNetwork, classes), overrides...)
	testkit.Must(t, err)
	result, err := training.Train(t.Context(), cfg, training.Options{Dir: filepath.Join(t.TempDir(), "run")})
	testkit.Must(t, err)
	return result
}

// tinted writes noisy images whose mean colour tells their class, more or less.
func tinted(t *testing.T, classes []string, perClass int, file string) string {
	t.Helper()
	root, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for _, class := range classes {
		testkit.Must(t, os.Mkdir(filepath.Join(root, class), 0o777))
		tint := [3]int{random.IntN(110), random.IntN(110), random.IntN(110)}
		for i := range perClass {
			picture, light := image.NewRGBA(image.Rect(0, 0, 16, 12)), random.IntN(60)
			for at := range 16 * 12 {
				level := func(channel int) uint8 { return uint8(tint[channel] + light + random.IntN(80)) }
				picture.SetRGBA(at%16, at/16, color.RGBA{level(0), level(1), level(2), 255})
			}
			var encoded bytes.Buffer
			testkit.Must(t, png.Encode(&encoded, picture))
			testkit.Must(t, os.WriteFile(filepath.Join(root, class, fmt.Sprint(file, i, ".png")), encoded.Bytes(), 0o666))
		}
	}
	return root
}

// rendered is what a browser made of a report.
type rendered struct {
	Text                     string
	Sections, Classes, Alts  []string
	Broken, Foreign, Spilled int
}

const describePage = `(() => {
	const all = selector => [...document.querySelectorAll(selector)];
	all('details').forEach(d => d.open = true);
	const page = {
		Text: document.body.innerText,
		Sections: all('header, section').map(e => e.id),
		Classes: all('#scores tbody th').map(e => e.textContent),
		Alts: all('#predictions img').map(e => e.alt),
		Broken: all('img').filter(e => !e.naturalWidth || !e.src.startsWith('data:')).length,
		Foreign: all('script, link, marquee, [onerror]').length + performance.getEntriesByType('resource').length,
		Spilled: document.documentElement.scrollWidth - document.documentElement.clientWidth,
	};
	all('details').forEach(d => d.open = false);
	return page;
})()`

// view opens a copy of the report, away from its folder, and checks what holds for every report.
// With STAGHORN_SCREENSHOTS, it saves how the page looks into that folder.
func view(ctx context.Context, t *testing.T, result *training.Result) (page rendered) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "report.html")
	testkit.Must(t, os.Link(filepath.Join(result.Dir, runfolder.ReportFile), file))
	for _, width := range []int64{1280, 360} {
		testkit.Must(t, chromedp.Do(ctx, chromedp.EmulateViewport(width, 800), chromedp.Navigate("file://"+file)))
		var err error
		page, err = chromedp.Run(ctx, chromedp.Evaluate[rendered](describePage))
		testkit.Must(t, err)
		if page.Broken+page.Foreign+page.Spilled != 0 {
			t.Errorf("at %d pixels: %d broken pictures, %d foreign elements or requests, %d pixels too wide", width, page.Broken, page.Foreign, page.Spilled)
		}
		if folder := os.Getenv("STAGHORN_SCREENSHOTS"); folder != "" {
			shot, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
			testkit.Must(t, err)
			testkit.Must(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d.png", filepath.Base(t.Name()), width)), shot, 0o666))
		}
	}
	headline := fmt.Sprintf("Right on %s of %d test images", report.Percent(result.Scores.Accuracy), result.Scores.Images)
	if !strings.Contains(page.Text[:200], headline) || !slices.Equal(page.Classes, result.Scores.Classes) {
		t.Errorf("want %q first and the classes %q, got %q and %q", headline, result.Scores.Classes, page.Text[:200], page.Classes)
	}
	figures, err := filepath.Glob(filepath.Join(result.Dir, "figures", "*.svg"))
	testkit.Must(t, err)
	if want := 8 + min(1, result.Scores.Images-int(result.Scores.Accuracy*float64(result.Scores.Images)+0.5)); len(figures) != want {
		t.Errorf("got the figures %v, want %d", figures, want)
	}
	for _, figure := range figures {
		content, err := os.ReadFile(figure)
		testkit.Must(t, err)
		if err := xml.Unmarshal(content, new(struct{})); err != nil || bytes.Contains(content, []byte("<marquee")) {
			t.Errorf("%s is not sound XML, or holds a name as markup: %v", figure, err)
		}
	}
	return page
}

func TestInABrowser(t *testing.T) {
	ctx := browser.Start(t)

	t.Run("rsmas", func(t *testing.T) {
		result := train(t, 14, "name=rsmas", "data.train="+testkit.Data(t, "rsmas", "train"), "data.test="+testkit.Data(t, "rsmas", "test"))
		want := []string{"verdict", "training", "confusion", "classes", "mistakes", "predictions", "confidence", "data", "batch", "config"}
		if page := view(ctx, t, result); !slices.Equal(page.Sections, want) || !strings.Contains(page.Text, "augmented") || len(page.Alts) != 12 {
			t.Errorf("got the sections %q and %d predictions, want %q, 12 and an augmented batch", page.Sections, len(page.Alts), want)
		}
	})

	t.Run("2 classes with markup for names", func(t *testing.T) {
		const file = `"><img src=x onerror=alert(1)>`
		classes := []string{"<marquee>x & {{y}}\x01", "珊瑚" + strings.Repeat("Acropora", 12)}
		root := tinted(t, classes, 20, file)
		testkit.Must(t, os.WriteFile(filepath.Join(root, classes[0], "<marquee>.png"), nil, 0o666))
		page := view(ctx, t, train(t, 2, "name='<b>x</b>'", "data.train="+root, "data.test_split=0.3", "data.folds=3", "fit.epochs=2"))
		for _, want := range []string{"<b>x</b>", "<marquee>.png", "Cross-validation"} {
			if !strings.Contains(page.Text, want) || !strings.HasPrefix(page.Alts[0], file) {
				t.Errorf("the page lacks %q as text, or names a picture %q", want, page.Alts[0])
			}
		}
	})

	t.Run("200 classes", func(t *testing.T) {
		var classes []string
		for i := range 200 {
			classes = append(classes, fmt.Sprintf("%03d.%s", i, []string{"Black_footed_Albatross", "Sora", "Cape_May_Warbler"}[i%3]))
		}
		page := view(ctx, t, train(t, 200, "data.train="+tinted(t, classes, 7, "bird"), "data.test_split=0.3",
			"preprocess.target_size=12", "model.layers.0.Conv2D.activation=linear", "model.layers.1={AveragePooling2D: 10}",
			"compile.optimizer.Adam.learning_rate=0.03", "fit.epochs=20"))
		if !strings.Contains(page.Text, "most confused of the 200 classes") {
			t.Error("the page does not say that its heat map is a part")
		}
	})
}
