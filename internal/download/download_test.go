package download

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

const (
	sha256OfABC = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	md5OfABC    = "md5:900150983CD24FB0D6963F7D28E17F72"
)

func TestDownloadsOnceAndReplacesASpoiledCopy(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "abc")
	}))
	defer server.Close()
	request := Request{URL: server.URL, Path: filepath.Join(t.TempDir(), "new", "file")}
	for _, request.Hash = range []string{sha256OfABC, md5OfABC, ""} {
		testkit.Must(t, File(t.Context(), request))
	}
	testkit.Must(t, os.WriteFile(request.Path, []byte("ab"), 0o600))
	request.Hash = sha256OfABC
	testkit.Must(t, File(t.Context(), request))
	if content, _ := os.ReadFile(request.Path); string(content) != "abc" || requests.Load() != 2 {
		t.Errorf("got %q after %d requests, want abc after 2", content, requests.Load())
	}
}

func TestAFailedDownloadLeavesNothing(t *testing.T) {
	quicken(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/missing":
			http.NotFound(w, r)
		case "/failing":
			w.WriteHeader(http.StatusInternalServerError)
		case "/tomorrow":
			w.Header().Set("Retry-After", "86400")
			w.WriteHeader(http.StatusTooManyRequests)
		case "/huge":
			w.Header().Set("Content-Length", fmt.Sprint(maxBytes+1))
		case "/cut":
			w.Header().Set("Content-Length", "3")
			fmt.Fprint(w, "ab")
		case "/silent":
			<-r.Context().Done()
		default:
			fmt.Fprint(w, "other")
		}
	}))
	defer server.Close()
	for _, c := range []struct {
		path, hash, want string
		timeout          time.Duration
	}{
		{"/missing", "", "404", time.Minute},
		{"/failing", "", "500", time.Minute},
		{"/tomorrow", "", "asks to wait 24h", time.Minute},
		{"/huge", "", "at most", time.Minute},
		{"/cut", "", "unexpected EOF", time.Minute},
		{"/other", sha256OfABC, "hash must be ba78", time.Minute},
		{"/other", "sha256:", "sha256:HEX", time.Minute},
		{"/silent", "", "sent nothing", 20 * time.Millisecond},
	} {
		dir := t.TempDir()
		idleTimeout = c.timeout
		err := File(t.Context(), Request{URL: server.URL + c.path, Path: filepath.Join(dir, "file"), Hash: c.hash})
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), c.want) || len(left) > 0 {
			t.Errorf("%s: got %v and files %v, want an error with %q and no file", c.path, err, left, c.want)
		}
		if errors.Is(err, ErrNotFound) != (c.path == "/missing") || strings.Contains(fmt.Sprint(err), "network") {
			t.Errorf("%s: the error names another cause: %v", c.path, err)
		}
	}
}
