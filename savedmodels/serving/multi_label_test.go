package serving

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/internal/testkit/browser"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func TestSeveralLabelsAreServedAndShown(t *testing.T) {
	model, dir, file := tinyModel(t, 1), t.TempDir(), noisePNG(t, 1, 64)
	head := model.Model.Output()
	head.Layer.(*layers.Dense).Activation, model.Thresholds = layers.ActivationSigmoid, []float64{0.1, 0.9, 0.5}
	clear(head.Weights[0].Values)
	head.Weights[1].Values = []float32{-1, 2, 1}
	testkit.Must(t, model.Save(filepath.Join(dir, "tiny.h5"), false))
	server := start(t, Options{}, Model{Name: "tiny", Path: filepath.Join(dir, "tiny.h5")})
	if got := server.send(photoPath, string(file)).body; !strings.Contains(got, `"labels":["cow","\u003cb\u003eant\u003c/b\u003e"]`) {
		t.Errorf("got %s", got)
	}
	if got := server.send("/v1/models", "").body; !strings.Contains(got, `"thresholds":[0.1,0.9,0.5]`) {
		t.Errorf("got %s", got)
	}

	tab := browser.Start(t)
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "photo.png"), file, 0o666))
	testkit.Must(t, chromedp.Do(tab, chromedp.Navigate(server.url), chromedp.WaitVisible("#model"),
		chromedp.SetUploadFiles("#file", []string{filepath.Join(dir, "photo.png")}), chromedp.WaitVisible(".overlay")))
	shown, err := chromedp.Run(tab, chromedp.Evaluate[string](`[...document.querySelectorAll("h2, .withheld .label")].map((node) => node.innerText).join("; ")`))
	if testkit.Must(t, err); shown != "cow, <b>ant</b>; bee" {
		t.Errorf("the page shows %q", shown)
	}
}
