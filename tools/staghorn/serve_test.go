package main

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	apipb "github.com/wamuir/graft/tensorflow/serving/apis_go_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// trainTinyRun leaves photos/ and run/ in a folder.
func trainTinyRun(t *testing.T, dir string) {
	const job = "{data: {train: photos, validation_split: 0.25}, preprocess: {target_size: 8, rescale: 1/255}, fit: {epochs: 1}," +
		"compile: {optimizer: adam, loss: categorical_crossentropy}, model: {layers: [Flatten, {Dense: {units: 4, activation: softmax}}]}}"
	testkit.Must(t, shapes.Draw(filepath.Join(dir, "photos"), 4, 24, 1))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "job.yaml"), []byte(job), 0o600))
	testkit.Must(t, exec.CommandContext(t.Context(), "staghorn", "train", filepath.Join(dir, "job.yaml"), "-o", filepath.Join(dir, "run")).Run())
}

// TestServeWithTLSAndATokenUntilSIGTERM publishes a trained model, serves it with TensorFlow Serving's
// flags, and stops the server in the middle of an upload, which must still get the scores of `predict`.
func TestServeWithTLSAndATokenUntilSIGTERM(t *testing.T) {
	dir := t.TempDir()
	command := func(args string) *exec.Cmd {
		c := exec.CommandContext(t.Context(), "staghorn", strings.Fields(args)...)
		c.Dir = dir
		return c
	}
	output := func(args string) []byte {
		text, err := command(args).Output()
		testkit.Must(t, err)
		return text
	}
	certificate, key, transport := testCertificate(t)
	for name, content := range map[string][]byte{"cert.pem": certificate, "key.pem": key, "token": []byte("\ufeffsecret\r\n")} {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	trainTinyRun(t, dir)
	photos, err := filepath.Glob(filepath.Join(dir, "photos", "*", "*"))
	testkit.Must(t, err)
	photo, err := os.ReadFile(photos[0])
	testkit.Must(t, err)
	output("export run base --publish")
	output("export run base --publish --raw-pixels")
	var want answer
	testkit.Must(t, json.Unmarshal(output("predict run --json "+strings.TrimPrefix(photos[0], dir+"/")), &want))

	server := command("serve --model_name=shapes --model_base_path=base --port=-1 --rest_api_port=-1 --enable_batching=true " +
		"--token_file=token --tls_cert=cert.pem --tls_key=key.pem --json")
	stdout, err := server.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, server.Start())
	var at struct{ REST, GRPC string }
	testkit.Must(t, json.NewDecoder(stdout).Decode(&at))
	if !strings.HasPrefix(at.REST, "https://127.0.0.1:") || !strings.HasPrefix(at.GRPC, "127.0.0.1:") {
		t.Fatalf("listens at %+v, want loopback", at)
	}

	transport.ExpectContinueTimeout = time.Minute
	connection, err := grpc.NewClient(at.GRPC, grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: transport.TLSClientConfig.RootCAs})))
	testkit.Must(t, err)
	defer connection.Close()
	for token, want := range map[string]codes.Code{"wrong": codes.Unauthenticated, "secret": codes.OK} {
		err := connection.Invoke(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token), "/tensorflow.serving.ModelService/GetModelStatus",
			&apipb.GetModelStatusRequest{ModelSpec: &apipb.ModelSpec{Name: "shapes"}}, &apipb.GetModelStatusResponse{})
		if status.Code(err) != want {
			t.Errorf("gRPC with the token %q gave %v, want %v", token, err, want)
		}
	}

	body, upload := io.Pipe()
	stopThenUpload := func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		for range 1000 { // until it takes no new connections
			probe, err := net.Dial("tcp", strings.TrimPrefix(at.REST, "https://"))
			if err != nil {
				break
			}
			probe.Close()
			time.Sleep(10 * time.Millisecond)
		}
		_, _ = upload.Write(photo)
		upload.Close()
	}
	traced := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { go stopThenUpload() }})
	request, err := http.NewRequestWithContext(traced, http.MethodPost, at.REST+"/v1/models/shapes:predict_image", body)
	testkit.Must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer secret"}, "Expect": {"100-continue"}}
	response, err := transport.RoundTrip(request)
	testkit.Must(t, err)
	defer response.Body.Close()
	var got struct {
		Version     string
		Predictions []answer
	}
	if err := json.NewDecoder(response.Body).Decode(&got); err != nil || got.Version != "2" || got.Predictions[0].Label != want.Label {
		t.Fatalf("got %s, %+v, %v, want %s from version 2", response.Status, got, err, want.Label)
	}
	testkit.Close(t, "scores", got.Predictions[0].Scores, want.Scores, 1e-5)
	testkit.Must(t, server.Wait())
}
