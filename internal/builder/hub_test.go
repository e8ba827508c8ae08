package builder_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/builder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/training"
)

var oldCommit, newCommit = strings.Repeat("a", 40), strings.Repeat("b", 40)

// mockHub serves owner/vgg, a VGG16 whose input is 32 pixels at the old commit and 48 at the new one.
type mockHub struct {
	*httptest.Server
	lock     sync.Mutex
	main     string
	requests []string
	tokens   []string
}

func newMockHub(t *testing.T) *mockHub {
	hub := &mockHub{main: oldCommit}
	weights := sync.OnceValue(func() []byte { return builder.TimmVGG16File(t) })
	hub.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hub.lock.Lock()
		defer hub.lock.Unlock()
		revision, name, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/owner/vgg/resolve/"), "/")
		hub.requests, hub.tokens = append(hub.requests, fmt.Sprintf("%s %.4s/%s", r.Method, revision, name)), append(hub.tokens, r.Header.Get("Authorization"))
		commit := map[string]string{"main": hub.main, "refs%2Fpr%2F1": newCommit, oldCommit: oldCommit, newCommit: newCommit}[revision]
		w.Header().Set("X-Repo-Commit", commit)
		switch {
		case r.Header.Get("Authorization") == "Bearer expired":
			w.WriteHeader(http.StatusUnauthorized)
		case commit == "":
			http.NotFound(w, r)
		case name == "config.json":
			fmt.Fprintf(w, `{"architecture": "vgg16", "pretrained_cfg": {"input_size": [3, %d, %[1]d]}}`, map[string]int{oldCommit: 32, newCommit: 48}[commit])
		default:
			_, _ = w.Write(weights())
		}
	}))
	t.Cleanup(hub.Close)
	for name, value := range map[string]string{"HF_ENDPOINT": hub.URL, "HF_HOME": t.TempDir(), "STAGHORN_CACHE": t.TempDir(),
		"HF_TOKEN": "", "HF_TOKEN_PATH": "", "HF_HUB_CACHE": "", "HF_HUB_OFFLINE": "", "HF_HUB_DISABLE_IMPLICIT_TOKEN": ""} {
		t.Setenv(name, value)
	}
	return hub
}

// reset moves the main branch, and returns the requests and their tokens since the last call.
func (h *mockHub) reset(main string) (requests, tokens []string) {
	h.lock.Lock()
	defer h.lock.Unlock()
	requests, tokens, h.requests, h.tokens, h.main = h.requests, h.tokens, nil, nil, main
	return requests, tokens
}

func hubConfig(reference string) string {
	return fmt.Sprintf("model: {layers: [VGG16: {weights: 'hf:%s', cut_at: block1_conv1, trainable: false}, GlobalAveragePooling2D, Dense: 4]}", reference)
}

func TestAChangedRepositoryIsRefreshed(t *testing.T) {
	hub := newMockHub(t)
	check := func(reference string, size int, want ...string) {
		t.Helper()
		built, err := load(t, hubConfig(reference))
		testkit.Must(t, err)
		if got, _ := hub.reset(newCommit); built.Model.Input().Shape[0] != size || !slices.Equal(got, want) {
			t.Errorf("%s: got the input %v after %q, want %d after %q", reference, built.Model.Input().Shape, got, size, want)
		}
	}
	check("owner/vgg", 32, "HEAD main/config.json", "GET aaaa/config.json", "GET aaaa/model.safetensors")
	check("owner/vgg", 48, "HEAD main/config.json", "GET bbbb/config.json", "GET bbbb/model.safetensors")
	check("owner/vgg@refs/pr/1", 48, "HEAD refs/config.json")
	check("owner/vgg@"+oldCommit, 32)
	for reference, want := range map[string]string{"owner/vgg@v9": "404", "owner/vgg@../x": "OWNER/NAME@REVISION", "owner/vgg@": "OWNER/NAME@REVISION"} {
		if _, _, err := build(t, hubConfig(reference)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "network") {
			t.Errorf("%s: got %v, want an error with %q", reference, err, want)
		}
	}
	hub.reset(newCommit)
	hub.Close()
	check("owner/vgg", 48)

	// Earlier versions kept the files without their commit, and so does a user who copies them here.
	repository := filepath.Join(os.Getenv("STAGHORN_CACHE"), "weights", "owner", "vgg")
	t.Setenv("STAGHORN_CACHE", t.TempDir())
	_, _, err := build(t, hubConfig("owner/vgg"))
	byHand := filepath.Join(os.Getenv("STAGHORN_CACHE"), "weights", "owner", "vgg")
	if err == nil || !strings.Contains(err.Error(), "put it at "+filepath.Join(byHand, "config.json")) {
		t.Errorf("without a network or a copy: got %v", err)
	}
	testkit.Must(t, os.CopyFS(byHand, os.DirFS(filepath.Join(repository, oldCommit))))
	check("owner/vgg", 32)
}

func TestARunRecordsItsRevision(t *testing.T) {
	hub, images, dir := newMockHub(t), t.TempDir(), t.TempDir()
	testkit.Must(t, shapes.Draw(images, 2, 16, 1))
	train := func(text string, epochs int) {
		t.Helper()
		cfg, err := config.Parse([]byte(text), "data.train="+images, fmt.Sprint("fit.epochs=", epochs))
		testkit.Must(t, err)
		_, err = training.Train(t.Context(), cfg, training.Options{Dir: dir, Resume: epochs > 1})
		testkit.Must(t, err)
	}
	train(hubConfig("owner/vgg"), 1)
	train(hubConfig("owner/vgg"), 2)
	recorded, err := os.ReadFile(filepath.Join(dir, "config.yaml"))
	testkit.Must(t, err)
	hub.reset(newCommit)
	train(string(recorded), 3)
	if requests, _ := hub.reset(newCommit); !strings.Contains(string(recorded), "hf:owner/vgg@"+oldCommit) || requests != nil {
		t.Errorf("asked for %q to resume from\n%s", requests, recorded)
	}
}

// The checkpoints of runs that recorded no revision hold a hash of this JSON.
func TestTheRevisionIsNoPartOfARunsIdentity(t *testing.T) {
	_, cfg, err := build(t, "model: {layers: [ResNet18]}")
	testkit.Must(t, err)
	got, err := schema.MarshalJSON(builder.WithoutRevision(cfg.Model))
	testkit.Must(t, err)
	if !strings.Contains(string(got), `"hf:timm/resnet18.a1_in1k"`) || !strings.Contains(fmt.Sprint(cfg.Model.Layers[0].Args), "a1_in1k@491b427b") {
		t.Errorf("got %s from %v", got, cfg.Model.Layers[0].Args)
	}
}

func TestHubTokens(t *testing.T) {
	hub := newMockHub(t)
	for _, c := range []struct{ token, disabled, want string }{
		{"valid", "", "Bearer valid,Bearer valid"},
		{"expired", "", "Bearer expired,,Bearer expired,"},
		{"valid", "1", ","},
	} {
		t.Setenv("STAGHORN_CACHE", t.TempDir())
		t.Setenv("HF_TOKEN", c.token)
		t.Setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", c.disabled)
		_, _, err := build(t, hubConfig("owner/vgg"))
		if _, tokens := hub.reset(oldCommit); err != nil || strings.Join(tokens, ",") != c.want {
			t.Errorf("%+v: sent %q, and got %v", c, tokens, err)
		}
	}
}
