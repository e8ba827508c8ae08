package savedmodels

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/jpeg"
	"image/png"
	"math"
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

// browserPhotos writes a JPEG and a PNG that are stored on their sides, a PNG with transparency, and a WebP in each orientation.
func browserPhotos(t *testing.T, folder string) []string {
	const turnedRight = "\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	picture := image.NewNRGBA(image.Rect(0, 0, 83, 47))
	for i, value := range noise(len(picture.Pix), 100) {
		picture.Pix[i] = uint8(value) + uint8([]int{i / 4 % 83, i / 110, 0, 155 * (i / 4 % 83) / 83}[i%4])
	}
	var asJPEG, asPNG bytes.Buffer
	testkit.Must(t, jpeg.Encode(&asJPEG, picture, nil))
	testkit.Must(t, png.Encode(&asPNG, picture))
	testkit.Must(t, os.WriteFile(filepath.Join(folder, "turned.jpg"), slices.Insert(asJPEG.Bytes(), 2, []byte(turnedRight)...), 0o666))
	testkit.Must(t, os.WriteFile(filepath.Join(folder, "transparent.png"), asPNG.Bytes(), 0o666))
	exif := []byte(turnedRight[10:])
	chunk := slices.Concat([]byte("\x00\x00\x00\x1aeXIf"), exif)
	chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
	testkit.Must(t, os.WriteFile(filepath.Join(folder, "turned.png"), slices.Insert(asPNG.Bytes(), asPNG.Len()-12, chunk...), 0o666)) // after the pixels
	names := []string{"turned.jpg", "transparent.png", "turned.png"}
	const sixColors = "RIFF\x66\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x08\x00\x00\x00\x02\x00\x00\x01\x00\x00VP8L&\x00\x00\x00" +
		"/\x02@\x00\x00/ \x10H\xda\x1fz\x8d\xf9\x17\x10\x14\xf9?\xda\xfc\x07\xb2E\xc2\x06\x02\x01\xcaXq\xc5!\x11\xfd\x8f\xf1\x02EXIF\x1a\x00\x00\x00"
	for orientation := range byte(8) {
		exif[19], names = orientation+1, append(names, fmt.Sprint(orientation+1, ".webp"))
		testkit.Must(t, os.WriteFile(filepath.Join(folder, names[len(names)-1]), append([]byte(sixColors), exif...), 0o666))
	}
	return names
}

func TestTheBrowserExampleAgreesWithPredict(t *testing.T) {
	t.Parallel()
	tab, folder, runtime := browser.Start(t), t.TempDir(), os.Getenv("STAGHORN_ONNXRUNTIME_WEB")
	pinned, err := os.ReadFile("../examples/browser/package.json")
	if version := strings.TrimPrefix(filepath.Base(runtime), "onnxruntime-web-"); err != nil || !exists(runtime) || !bytes.Contains(pinned, []byte(version)) {
		t.Fatalf("the onnxruntime-web of the example's package.json must be in %q; run the tests with `make test` (%v)", runtime, err)
	}
	routes := http.NewServeMux()
	routes.Handle("/", http.FileServer(http.Dir("../examples/browser")))
	routes.Handle("/node_modules/onnxruntime-web/", http.StripPrefix("/node_modules/onnxruntime-web", http.FileServer(http.Dir(runtime))))
	routes.Handle("/made/", http.StripPrefix("/made", http.FileServer(http.Dir(folder))))
	routes.Handle("/model.onnx", http.RedirectHandler("/made/0.onnx", http.StatusFound))
	site := httptest.NewServer(routes)
	defer site.Close()

	const softmax = `{Dense: {units: 3, activation: softmax}}`
	photos, classifiers := browserPhotos(t, folder), []*Classifier{}
	for i, c := range []scriptCase{
		{recipe: `{interpolation: bicubic, preprocess_input: torch}`, head: softmax},
		{recipe: `{interpolation: nearest, resize_mode: crop, crop_fraction: 0.9, rescale: 0.01}`, head: `{Dense: 1}`},
		{recipe: `{interpolation: bilinear, resize_mode: pad, color_mode: grayscale, rescale: 0.01}`, head: softmax},
		{recipe: `{interpolation: tf_bilinear, resize_mode: crop, background: gray, rescale: 0.01}`, head: `{Dense: {units: 3, name: several}}`},
		{recipe: `{filters: [clahe], rescale: 0.01}`, head: softmax},
	} {
		d := c.describe(t)
		if d.Classes != nil {
			d.Classes = []string{"<b>ant</b>", "<i>bee</i>", "<u>ĉow</u>"}
		}
		testkit.Must(t, d.Save(filepath.Join(folder, fmt.Sprint(i, ".onnx")), false))
		classifiers = append(classifiers, start(t, d))
	}
	predicted := func(c *Classifier, photo string) Result {
		file, _ := os.ReadFile(filepath.Join(folder, photo))
		result, err := c.Classify(t.Context(), file)
		testkit.Must(t, err)
		return result
	}

	testkit.Must(t, chromedp.Do(tab, chromedp.Navigate(site.URL), chromedp.WaitEnabled("#file"),
		chromedp.SetUploadFiles("#file", []string{filepath.Join(folder, photos[0])}), chromedp.WaitVisible("#label")))
	shown, err := chromedp.Run(tab, chromedp.Evaluate[string](`document.querySelector("#label").innerText`))
	if want := predicted(classifiers[0], photos[0]).Label; err != nil || shown != want {
		t.Errorf("the page shows %q, want %q (%v)", shown, want, err)
	}

	type answer struct {
		Labels []string
		Ranked []struct {
			Index       int
			Probability float32
		}
		Error string
	}
	for i, c := range classifiers {
		for _, photo := range photos {
			got, err := chromedp.Run(tab, chromedp.Evaluate[answer](fmt.Sprintf(`import("/classifier.js").then(({load}) => load("/made/%d.onnx"))
				.then(async (classify) => classify(await (await fetch("/made/%s")).blob())).catch((error) => ({error: error.message}))`, i, photo), chromedp.EvalAwaitPromise))
			testkit.Must(t, err)
			want := predicted(c, photo)
			if want.Labels == nil {
				want.Labels = []string{want.Label}
			}
			if refused := strings.Contains(got.Error, "filters"); refused != (len(c.Recipe.Filters) > 0) || !refused && !slices.Equal(got.Labels, want.Labels) {
				t.Errorf("model %d on %s: got %+v, want %+v", i, photo, got, want)
			}
			for _, class := range got.Ranked {
				if want := c.Probabilities(want.Scores)[class.Index]; math.Abs(float64(class.Probability)-want) > 0.01 {
					t.Errorf("model %d on %s: class %d has the probability %v, want %v", i, photo, class.Index, class.Probability, want)
				}
			}
		}
	}
}
