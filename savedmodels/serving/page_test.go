package serving

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/internal/testkit/browser"
)

func TestPageInABrowser(t *testing.T) {
	tab, file := browser.Start(t), noisePNG(t, 1, 64)
	path := filepath.Join(t.TempDir(), "<i>photo.png")
	testkit.Must(t, os.WriteFile(path, file, 0o666))
	evaluate := func(script string) string {
		t.Helper()
		value, err := chromedp.Run(tab, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
		testkit.Must(t, err)
		return value
	}
	site := httptest.NewServer(http.StripPrefix("/ml", startTiny(t, Options{Token: "secret"}).Server))
	defer site.Close()
	testkit.Must(t, chromedp.Do(tab, chromedp.Navigate(site.URL+"/ml/"), chromedp.WaitVisible("#token"),
		chromedp.SendKeys("#token", "secret"), chromedp.Click("#login button"), chromedp.WaitVisible("#model"),
		chromedp.SetUploadFiles("#file", []string{path}), chromedp.WaitVisible(".overlay")))
	shown, scores := evaluate(`document.querySelector("article").innerText`), scoresOf(t, tinyModel(t, 1), file)
	for _, want := range append(tinyModel(t, 1).Classes, "<i>photo.png", fmt.Sprintf("%.1f%%", 100*slices.Max(scores))) {
		if !strings.Contains(shown, want) {
			t.Errorf("the page shows %q, without %q", shown, want)
		}
	}
	if got := evaluate(`Promise.all([...document.images].map((image) => image.decode())).then((all) => "" + all.length)`); got != "2" {
		t.Errorf("%s pictures are drawn, want the photo and the overlay", got)
	}
	evaluate(`const dataTransfer = new DataTransfer(); dataTransfer.items.add(new File(["text"], "notes.txt"));
		"" + document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}))`)
	testkit.Must(t, chromedp.Do(tab, chromedp.WaitVisible(".failed")))
	if got := evaluate(`document.querySelector(".failed").innerText`); !strings.Contains(got, "not an image") {
		t.Errorf("a dropped text file shows %q", got)
	}

	// A page of another origin can send a request blindly, but no model runs for it.
	open := startTiny(t, Options{})
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>other</html>") }))
	defer other.Close()
	testkit.Must(t, chromedp.Do(tab, chromedp.Navigate(other.URL)))
	body := fmt.Sprintf(`{"instances": [{"b64": %q}]}`, base64.StdEncoding.EncodeToString(file))
	sent := evaluate(fmt.Sprintf(`fetch(%q, {method: "POST", mode: "no-cors", body: %q}).then((reply) => reply.type)`, open.url+photoPath, body))
	read := evaluate(fmt.Sprintf(`fetch(%q).then(() => "read", () => "blocked")`, open.url+"/v1/models"))
	if metrics := open.send(metricsPath, "").body; sent != "opaque" || read != "blocked" || strings.Contains(metrics, "request_count") {
		t.Errorf("another site's post was %s, its get was %s, and a request was counted: %v", sent, read, strings.Contains(metrics, "request_count"))
	}
}
