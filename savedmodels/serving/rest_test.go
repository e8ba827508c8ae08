package serving

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"math"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

const photoPath, tensorPath = "/v1/models/tiny:predict_image", "/v1/models/tiny:predict"

func form(t *testing.T, files ...[]byte) (body, contentType string) {
	var buffer bytes.Buffer
	writer := multipart.NewWriter(&buffer)
	testkit.Must(t, writer.WriteField("comment", "no file"))
	for i, file := range files {
		part, err := writer.CreateFormFile("image", fmt.Sprint(i, ".png"))
		testkit.Must(t, err)
		_, err = part.Write(file)
		testkit.Must(t, err)
	}
	testkit.Must(t, writer.Close())
	return buffer.String(), writer.FormDataContentType()
}

func gzipped(t *testing.T, text string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, err := io.WriteString(writer, text)
	testkit.Must(t, err)
	testkit.Must(t, writer.Close())
	return buffer.String()
}

func TestAPhotoGetsTheScoresOfPredictInEveryForm(t *testing.T) {
	server, file, other := startTiny(t, Options{MaxBatch: 2}), noisePNG(t, 1, 90), noisePNG(t, 2, 20)
	want := scoresOf(t, tinyModel(t, 1), file)
	body, contentType := form(t, file, file[:40], other)
	for name, r := range map[string]reply{
		"raw":    server.send(photoPath, string(file), "Content-Type", "application/x-www-form-urlencoded"),
		"gzip":   server.send(photoPath, gzipped(t, string(file)), "Content-Encoding", "gzip"),
		"base64": server.send(photoPath, `{"instances": [{"b64": "`+base64.StdEncoding.EncodeToString(file)+`"}]}`),
		"form":   server.send(photoPath, body, "Content-Type", contentType),
	} {
		got := decoded[photoReply](t, r).Predictions[0]
		testkit.Close(t, name, got.Scores, want, 1e-5)
		if best := tinyModel(t, 1).Classes[slices.Index(want, slices.Max(want))]; got.Label != best || len(got.Top) != 3 || got.Top[0] != (guess{best, got.Confidence}) {
			t.Errorf("%s: got %+v, want %s first", name, got, best)
		}
	}
	rows := decoded[photoReply](t, server.send(photoPath+"?top=1", body, "Content-Type", contentType)).Predictions
	if len(rows) != 3 || rows[1].Name != "1.png" || !strings.Contains(rows[1].Error, "damaged") || len(rows[2].Top) != 1 {
		t.Fatalf("got %+v, want an error in the second of three rows", rows)
	}
	testkit.Close(t, "the third", rows[2].Scores, scoresOf(t, tinyModel(t, 1), other), 1e-5)
	testkit.Close(t, "as a tensor", decoded[struct{ Predictions [][]float32 }](t, server.send(tensorPath, instancesOf(inputOf(t, file)))).Predictions[0], want, 1e-5)
	server.send(photoPath, "hello").expect(t, 400, "not an image")
	server.send(photoPath, body[:len(body)/2], "Content-Type", contentType).expect(t, 400, "cannot read the form")
	server.send("/v1/models/tiny:explain_image", string(file)).expect(t, 200, `"overlay":"data:image/jpeg;base64,`)
}

func TestAModelWithoutARecipeTakesTensorsButNoPhotos(t *testing.T) {
	model, path, file := tinyModel(t, 1), filepath.Join(t.TempDir(), "bare.keras"), noisePNG(t, 1, side)
	want := scoresOf(t, model, file)
	model.Preprocess = nil
	testkit.Must(t, model.Save(path, false))
	server := start(t, Options{}, Model{Name: "tiny", Path: path})
	server.send(photoPath, string(file)).expect(t, 400, "state preprocess.rescale")
	testkit.Close(t, "tensor", decoded[struct{ Predictions [][]float32 }](t, server.send(tensorPath, instancesOf(inputOf(t, file)))).Predictions[0], want, 1e-5)
	server = start(t, Options{Set: []string{"preprocess.rescale=1/255"}}, Model{Name: "tiny", Path: path})
	testkit.Close(t, "stated", decoded[photoReply](t, server.send(photoPath, string(file))).Predictions[0].Scores, want, 1e-5)
}

func TestAModelWhoseOutputsAreUnknownStillTakesTensors(t *testing.T) {
	model, path, file := tinyModel(t, 1), filepath.Join(t.TempDir(), "tanh.keras"), noisePNG(t, 1, side)
	_, err := model.Model.Add(config.Named("Dense", config.Args{"units": 3, "activation": "tanh"}))
	testkit.Must(t, err)
	model.Model.Initialize(1)
	testkit.Must(t, model.Save(path, false))
	server := start(t, Options{}, Model{Name: "tiny", Path: path})
	server.send(photoPath, string(file)).expect(t, 400, "probabilities or logits")
	server.send(tensorPath, instancesOf(inputOf(t, file))).expect(t, 200, "predictions")
}

func TestNaNStaysInItsOwnRow(t *testing.T) {
	server, file := startTiny(t, Options{}), noisePNG(t, 1, side)
	good := inputOf(t, file).floats()
	both := floatTensor(slices.Concat(slices.Repeat([]float32{float32(math.NaN())}, len(good)), good), 2, side, side, 3)
	outputs, _, err := readJSON(strings.Replace(server.send(tensorPath, instancesOf(both)).body, "predictions", "inputs", 1), floatPort...)
	testkit.Must(t, err)
	testkit.Close(t, "the second row", outputs[0].floats()[3:], scoresOf(t, tinyModel(t, 1), file), 1e-5)
}

func TestLimits(t *testing.T) {
	server := startTiny(t, Options{MaxBody: 1 << 20, MaxPixels: 400, MaxInstances: 2})
	one := instancesOf(inputOf(t, noisePNG(t, 1, side)))
	fits := one + strings.Repeat(" ", 1<<20-len(one))
	server.send(tensorPath, fits).expect(t, 200, "predictions")
	server.send(tensorPath, gzipped(t, fits), "Content-Encoding", "gzip").expect(t, 200, "predictions")
	server.send(tensorPath, fits+" ").expect(t, 413, "at most 1048576 bytes")
	server.send(tensorPath, gzipped(t, fits+" "), "Content-Encoding", "gzip").expect(t, 413, "after gzip")
	server.send(tensorPath, gzipped(t, one)[:60], "Content-Encoding", "gzip").expect(t, 400, "cannot read")
	server.send(tensorPath, one, "Content-Encoding", "br").expect(t, 400, "must be gzip")
	server.send(photoPath, string(noisePNG(t, 1, 21))).expect(t, 413, "at most 400 pixels, got 21x21")
	server.send(tensorPath, instancesOf(floatTensor(make([]float32, 3*side*side*3), 3, side, side, 3))).expect(t, 413, "at most 2 instances")
	server.send(photoPath, `{"instances": ["a", "b", "c"]}`).expect(t, 413, "at most 2 instances")
	server.send(tensorPath, instancesOf(floatTensor(make([]float32, side*side), 1, side, side))).expect(t, 400, "must have shape [-1 8 8 3]")
	server.send("/v1/models/tiny/versions/99999999999999999999:predict", one).expect(t, 400, "Failed to convert version")
	server.send(tensorPath, "").expect(t, 400, "Malformed request: GET")
	eventually(t, "all is released", func() bool { return server.memory.Load() == 0 && server.inProgress.Load() == 0 })
}

// stall makes the tiny model wait, until the returned function is called.
func stall(server *running) (resume func()) {
	b, gate := server.model("tiny").versions[1].photos, make(chan struct{})
	b.mutex.Lock()
	defer b.mutex.Unlock()
	run := b.run
	b.run = func(inputs [][]tensor) ([]tensor, error) {
		<-gate
		return run(inputs)
	}
	return func() { close(gate) }
}

func TestOverloadIsRefusedWithoutWaiting(t *testing.T) {
	server, file := startTiny(t, Options{MaxQueue: 3}), string(noisePNG(t, 1, side))
	resume := stall(server)
	var queued sync.WaitGroup
	for range 3 {
		queued.Go(func() { server.send(photoPath, file).expect(t, 200, "label") })
	}
	eventually(t, "the queue is full", func() bool { return server.inProgress.Load() == 3 })
	server.send(photoPath, file).expect(t, 503, "full")
	server.send(photoPath, strings.Repeat("x", 8<<20)).expect(t, 503, "full")
	server.send("/v1/models/tiny", "").expect(t, 200, "AVAILABLE")
	server.send("/readyz", "").expect(t, 200, "ready")
	resume()
	queued.Wait()
	server.send(metricsPath, "").expect(t, 200, `:tensorflow:serving:request_count{model_name="tiny",status="UNAVAILABLE"} 2`).
		expect(t, 200, `staghorn_version_served{model_name="tiny",version="1"} 1`)
}

func TestASlowModelOrUploadTimesOut(t *testing.T) {
	server := startTiny(t, Options{Timeout: 200 * time.Millisecond})
	defer stall(server)()
	server.send(photoPath, string(noisePNG(t, 1, side))).expect(t, 504, "deadline")

	connection, err := net.Dial("tcp", strings.TrimPrefix(server.url, "http://"))
	testkit.Must(t, err)
	defer connection.Close()
	fmt.Fprintf(connection, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{", tensorPath)
	if answer, _ := io.ReadAll(connection); !bytes.HasPrefix(answer, []byte("HTTP/1.1 504")) {
		t.Errorf("got %q, want 504", answer)
	}
}

func TestLatencyHasTensorFlowServingsLabels(t *testing.T) {
	server := startTiny(t, Options{})
	server.send(tensorPath, instancesOf(inputOf(t, noisePNG(t, 1, side)))).expect(t, 200, "predictions")
	server.send(metricsPath, "").expect(t, 200, `:tensorflow:serving:request_latency_count{API="predict",entrypoint="REST",model_name="tiny"} 1`)
}

func TestOtherSitesAreRefused(t *testing.T) {
	server, file := startTiny(t, Options{AllowHosts: []string{"models.example"}, AllowOrigins: []string{"https://app.example"}}), string(noisePNG(t, 1, side))
	server.send(photoPath, file, "Origin", server.url, "Sec-Fetch-Site", "same-origin").expect(t, 200, "label")
	server.send(photoPath, file, "Origin", "https://other.example", "Sec-Fetch-Site", "cross-site").expect(t, 403, "another site")
	server.send(photoPath, file, "Origin", "http://localhost:3000").expect(t, 403, "another site")
	server.send(photoPath, file, "Host", "other.example:8501", "Origin", "http://other.example:8501").expect(t, 403, "Options.AllowHosts")
	server.send("/v1/models", "", "Host", "other.example").expect(t, 403, "Options.AllowHosts")
	for _, host := range []string{"localhost:8501", "[::1]:8501", "MODELS.example"} {
		server.send("/v1/models", "", "Host", host).expect(t, 200, `"fast_path":true`)
	}
	for origin, want := range map[string]string{"https://app.example": "https://app.example", "https://other.example": ""} {
		if got := server.send("/v1/models", "", "Origin", origin).header.Get("Access-Control-Allow-Origin"); got != want {
			t.Errorf("%s may read as %q, want %q", origin, got, want)
		}
	}
}

func TestToken(t *testing.T) {
	server := startTiny(t, Options{Token: "secret"})
	for _, path := range []string{"/v1/models", "/v1/models/tiny", "/v1/models/tiny/metadata", metricsPath} {
		server.send(path, "").expect(t, 401, "Bearer")
		server.send(path, "", "Authorization", "Bearer secre").expect(t, 401, "Bearer")
		server.send(path, "", "Authorization", "Bearer secret").expect(t, 200, "")
	}
	server.send(photoPath, "x").expect(t, 401, "Bearer")
	server.send("/healthz", "").expect(t, 200, "ok")
}

func TestMountedUnderAPrefix(t *testing.T) {
	mux, recorder := http.NewServeMux(), httptest.NewRecorder()
	mux.Handle("/ml/", http.StripPrefix("/ml", startTiny(t, Options{}).Server))
	mux.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/ml"+photoPath, bytes.NewReader(noisePNG(t, 1, side))))
	reply{code: recorder.Code, body: recorder.Body.String()}.expect(t, 200, "label")
}
