package serving

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/jpeg"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/preprocessing"
	apipb "github.com/wamuir/graft/tensorflow/serving/apis_go_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

// hugePNG has the header of an image of 144 megapixels.
func hugePNG(t *testing.T) string {
	file := noisePNG(t, 1, side)
	binary.BigEndian.PutUint64(file[16:], 12_000<<32|12_000)
	binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
	return string(file)
}

// decodeHugePhotoForEver stands for a huge photo whose decoding lasts as long as the test.
func decodeHugePhotoForEver(t *testing.T) {
	const size = 5760
	var small bytes.Buffer
	testkit.Must(t, jpeg.Encode(&small, image.NewGray(image.Rect(0, 0, 8, 8)), nil))
	file := small.Bytes()[:bytes.Index(small.Bytes(), []byte{0xff, 0xda})+10]
	binary.BigEndian.PutUint32(file[bytes.Index(file, []byte{0xff, 0xc0})+5:], size<<16|size)
	fourFlatBlocks := []byte{0x28, 0xa2, 0x8a}
	file = append(append(file, bytes.Repeat(fourFlatBlocks, size*size/64/4)...), 0xff, 0xd9)
	started := make(chan error, 2)
	go func() {
		_, err := preprocessing.WithDecoded(file, func(*preprocessing.Pixels) { started <- nil; <-t.Context().Done() })
		started <- err
	}()
	testkit.Must(t, <-started)
}

func (r *running) awaitIdle(t *testing.T) {
	t.Helper()
	eventually(t, "all is released", func() bool { return r.memory.Load() == 0 && r.inProgress.Load() == 0 })
}

func TestHugePhotosAreAnsweredAtTheDeadlineAndDelayNoOthers(t *testing.T) {
	decodeHugePhotoForEver(t)
	huge, hasty := hugePNG(t), startTiny(t, Options{Timeout: 300 * time.Millisecond})
	var clients sync.WaitGroup
	for range 6 {
		clients.Go(func() { hasty.send(photoPath, huge).expect(t, 504, "deadline") })
	}
	clients.Wait()
	hasty.awaitIdle(t)

	options := Options{Timeout: time.Minute}
	options.Threads = 1
	patient := startTiny(t, options)
	ctx, giveUp := context.WithCancel(t.Context())
	for range 6 {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, patient.url+photoPath, strings.NewReader(huge))
		testkit.Must(t, err)
		clients.Go(func() {
			if response, err := patient.client.Do(request); err == nil {
				t.Errorf("a huge photo got %s before its decoding began", response.Status)
			}
		})
	}
	eventually(t, "all six wait", func() bool { return patient.inProgress.Load() == 6 })
	for range 3 {
		patient.send(photoPath, string(noisePNG(t, 1, side))).expect(t, 200, "label")
	}
	giveUp()
	clients.Wait()
	patient.awaitIdle(t)
}

// addMethod gives a server a further method on both protocols, and returns what calls it over gRPC.
func addMethod(t *testing.T, server *running, work func(*activeRequest)) (call func() error) {
	endpoints["POST:test"] = func(c *restCall) ([]byte, error) { work(c.activeRequest); return nil, nil }
	rpc := server.GRPC()
	rpc.RegisterService(&grpc.ServiceDesc{ServiceName: servicePrefix + "Test", Streams: []grpc.StreamDesc{
		method(server.Server, "Test", func(q *activeRequest, _ *apipb.PredictRequest) (*apipb.PredictResponse, error) {
			work(q)
			return nil, nil
		})}}, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	go func() { _ = rpc.Serve(listener) }()
	connection, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	testkit.Must(t, err)
	t.Cleanup(func() { connection.Close(); rpc.Stop() })
	return func() error {
		return connection.Invoke(t.Context(), "/"+servicePrefix+"Test/Test", &apipb.PredictRequest{}, &apipb.PredictResponse{})
	}
}

func TestWorkThatCannotStopDelaysNoReplyAndStillCounts(t *testing.T) {
	server, gate := startTiny(t, Options{Timeout: 300 * time.Millisecond}), make(chan struct{})
	call := addMethod(t, server, func(q *activeRequest) { _ = q.hold(1 << 20); <-gate })
	server.send("/v1/models/tiny:test", "x").expect(t, 504, "deadline")
	if err := call(); status.Code(err) != codes.DeadlineExceeded {
		t.Errorf("gRPC gave %v, want the deadline", err)
	}
	eventually(t, "the work counts", func() bool { return server.inProgress.Load() > 0 && server.memory.Load() >= 1<<20 })
	close(gate)
	server.awaitIdle(t)
}

func TestAPanicFailsOneRequest(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	testkit.Must(t, err)
	defer log.Close()
	server, file := startTiny(t, Options{Log: slog.New(slog.NewTextHandler(log, nil))}), noisePNG(t, 1, side)
	call := addMethod(t, server, func(*activeRequest) { panic("in a handler") })
	server.send("/v1/models/tiny:test", "x").expect(t, 500, `"internal error: in a handler"`)
	if err := call(); status.Code(err) != codes.Internal {
		t.Errorf("gRPC gave %v, want an internal error", err)
	}

	v, first := server.model("tiny").versions[1], true
	run := v.photos.run
	v.photos.mutex.Lock()
	v.photos.run = func(inputs [][]tensor) ([]tensor, error) {
		if first {
			first = false
			panic("in a run")
		}
		return run(inputs)
	}
	v.photos.mutex.Unlock()
	server.send(photoPath, string(file)).expect(t, 500, "in a run")
	server.send(photoPath, string(file)).expect(t, 200, "label")
	server.awaitIdle(t)

	photos := []photo{{file: file}, {file: file}, {file: file}}
	(&activeRequest{ctx: t.Context(), server: server.Server}).forEachPhoto(photos, func(int) error { panic("in a helper") })
	for _, p := range photos {
		if statusOf(p.err).Code() != codes.Internal {
			t.Errorf("a photo gave %v, want an internal error", p.err)
		}
	}
	if logged, _ := os.ReadFile(log.Name()); bytes.Count(logged, []byte("recovered from a panic")) != 3 || !bytes.Contains(logged, []byte("failure_test.go")) {
		t.Errorf("logged %s, want three stacks", logged)
	}
}
