package serving

import (
	"bytes"
	"context"
	"encoding/json"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

const side = 8

// tinyModel returns a classifier of 8x8 images, whose weights follow from the seed.
func tinyModel(t testing.TB, seed int64) *savedmodels.Description {
	model, err := layers.NewModel("tiny", layers.Shape{side, side, 3})
	testkit.Must(t, err)
	for _, spec := range []config.Spec{
		config.Named("Conv2D", config.Args{"filters": 8, "kernel_size": 3, "activation": "relu"}),
		config.Named("MaxPooling2D", nil), config.Named("Flatten", nil),
		config.Named("Dense", config.Args{"units": 3, "activation": "softmax"}),
	} {
		_, err := model.Add(spec)
		testkit.Must(t, err)
	}
	model.Initialize(seed)
	recipe := config.Preprocess{}.WithDefaults()
	recipe.TargetSize, recipe.Rescale = [2]int{side, side}, 1.0/255
	return &savedmodels.Description{Model: model, Preprocess: &recipe, Classes: []string{"<b>ant</b>", "bee", "cow"}}
}

func noisePNG(t testing.TB, seed uint64, size int) []byte {
	random, picture := rand.New(rand.NewPCG(seed, 0)), image.NewRGBA(image.Rect(0, 0, size, size))
	for i := range picture.Pix {
		if picture.Pix[i] = uint8(random.Uint32()); i%4 == 3 {
			picture.Pix[i] = 255
		}
	}
	var file bytes.Buffer
	testkit.Must(t, png.Encode(&file, picture))
	return file.Bytes()
}

// scoresOf is what `predict` gives.
func scoresOf(t testing.TB, model *savedmodels.Description, file []byte) []float32 {
	classifier, err := savedmodels.New(model, savedmodels.Options{})
	testkit.Must(t, err)
	defer classifier.Close()
	result, err := classifier.Classify(t.Context(), file)
	testkit.Must(t, err)
	return result.Scores
}

// inputOf is what the tiny model takes for a file.
func inputOf(t testing.TB, file []byte) tensor {
	classifier, err := savedmodels.New(tinyModel(t, 1), savedmodels.Options{})
	testkit.Must(t, err)
	defer classifier.Close()
	values := make([]float32, side*side*3)
	testkit.Must(t, classifier.Recipe.Input(values, file))
	return floatTensor(values, 1, side, side, 3)
}

func instancesOf(input tensor) string {
	return `{"instances": ` + string(appendNested(nil, port{}, input, 0, 0)) + "}"
}

// running is a server on loopback.
type running struct {
	*Server
	url, grpc string
	client    *http.Client
}

func start(t testing.TB, options Options, models ...Model) *running {
	server, err := New(models, options)
	testkit.Must(t, err)
	t.Cleanup(server.Close)
	var listeners [2]Listener
	for i := range listeners {
		listeners[i].Listener, err = net.Listen("tcp", "127.0.0.1:0")
		testkit.Must(t, err)
	}
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- server.Serve(ctx, listeners[0], listeners[1]) }()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	t.Cleanup(func() {
		client.CloseIdleConnections()
		stop()
		testkit.Must(t, <-done)
	})
	return &running{server, "http://" + listeners[0].Addr().String(), listeners[1].Addr().String(), client}
}

// startTiny serves tinyModel(1) as "tiny".
func startTiny(t testing.TB, options Options) *running {
	path := filepath.Join(t.TempDir(), "tiny.h5")
	testkit.Must(t, tinyModel(t, 1).Save(path, false))
	return start(t, options, Model{Name: "tiny", Path: path})
}

type reply struct {
	code   int
	body   string
	header http.Header
}

// send posts a body, or gets if it is empty. Headers are names and values in turn. Code 0 is a failed connection.
func (r *running) send(path, body string, headers ...string) reply {
	method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""]
	request, err := http.NewRequest(method, r.url+path, strings.NewReader(body))
	if err != nil {
		return reply{body: err.Error()}
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := r.client.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, string(text), response.Header}
}

func (r reply) expect(t testing.TB, code int, part string) reply {
	t.Helper()
	if r.code != code || !strings.Contains(r.body, part) {
		t.Errorf("got %d %.300s, want %d with %q", r.code, r.body, code, part)
	}
	return r
}

type photoReply struct {
	Version     int64 `json:",string"`
	Predictions []photo
}

func decoded[T any](t testing.TB, r reply) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.body), &value); err != nil || r.code != http.StatusOK {
		t.Fatalf("got %d %.300s: %v", r.code, r.body, err)
	}
	return value
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain until " + what)
		}
	}
}
