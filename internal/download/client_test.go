package download

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// quicken shortens the waits between attempts until the test ends.
func quicken(t *testing.T) {
	timeout, wait := idleTimeout, firstWait
	t.Cleanup(func() { idleTimeout, firstWait = timeout, wait })
	firstWait = time.Microsecond
}

// script starts a server that gives these answers in turn. seen returns one header of each request.
func script(t *testing.T, answers ...http.HandlerFunc) (request Request, seen func(header string) []string) {
	var lock sync.Mutex
	var headers []http.Header
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		answer := answers[min(len(headers), len(answers)-1)]
		headers = append(headers, r.Header)
		lock.Unlock()
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	return Request{URL: server.URL, Path: filepath.Join(t.TempDir(), "file")}, func(name string) (values []string) {
		lock.Lock()
		defer lock.Unlock()
		for _, header := range headers {
			values = append(values, header.Get(name))
		}
		return values
	}
}

func status(code int, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(code)
	}
}

type cutWriter struct {
	http.ResponseWriter
	count int
}

func (w cutWriter) Write(data []byte) (int, error) {
	return w.ResponseWriter.Write(data[:min(w.count, len(data))])
}

// serve answers as a file server does, but cuts the connection after count bytes.
func serve(content, etag string, count int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", etag)
		http.ServeContent(cutWriter{w, count}, r, "", time.Time{}, strings.NewReader(content))
	}
}

func without(header string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.Header.Del(header)
		next(w, r)
	}
}

func TestRetriesAndResumes(t *testing.T) {
	quicken(t)
	const v1, v2 = `"1"`, `"2"`
	type answers = []http.HandlerFunc
	whole, cut := serve("abc", v1, 9), serve("abc", v1, 1)
	for name, c := range map[string]struct {
		answers            answers
		hash, want, ranges string
	}{
		"429 and 500":        {answers{status(429, ""), status(500, ""), whole}, "", "abc", ",,"},
		"a cut, then a 503":  {answers{cut, status(503, ""), whole}, "", "abc", ",1-,1-"},
		"many cuts":          {answers{serve("abcdefghi", v1, 1)}, "", "abcdefghi", ",1-,2-,3-,4-,5-,6-,7-,8-"},
		"no ranges":          {answers{cut, without("Range", whole)}, "", "abc", ",1-"},
		"a refused range":    {answers{cut, status(416, ""), whole}, "", "abc", ",1-,"},
		"a shorter new file": {answers{serve("abcdef", v1, 5), serve("xyz", v2, 9)}, "", "xyz", ",5-"},
		"If-Range ignored":   {answers{cut, without("If-Range", serve("xyz", v2, 9))}, "", "xyz", ",1-,"},
		"no version":         {answers{serve("abc", "", 1), serve("xyz", "", 9)}, "", "xyz", ","},
		"only a hash":        {answers{serve("abc", "", 1)}, sha256OfABC, "abc", ",1-,2-"},
	} {
		request, seen := script(t, c.answers...)
		request.Hash = c.hash
		err := File(t.Context(), request)
		got, _ := os.ReadFile(request.Path)
		if ranges := strings.ReplaceAll(strings.Join(seen("Range"), ","), "bytes=", ""); err != nil || string(got) != c.want || ranges != c.ranges {
			t.Errorf("%s: got %q from the ranges %q, and %v; want %q from %q", name, got, ranges, err, c.want, c.ranges)
		}
	}
}

func TestRetryAfterIsWaitedForUntilCancelled(t *testing.T) {
	quicken(t)
	request, seen := script(t, status(429, "300"))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last string
	request.Notify = func(text string) {
		if last = text; strings.HasPrefix(text, "Trying") {
			cancel()
		}
	}
	err := File(ctx, request)
	if want := "Trying again in 5m0s: the server answered 429 Too Many Requests"; last != want || !errors.Is(err, context.Canceled) || len(seen("Range")) != 1 {
		t.Errorf("was told %q and got %v after %d requests", last, err, len(seen("Range")))
	}
}

func TestOnlyAnUnreachableServerGetsOfflineAdvice(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	var notices []string
	request := Request{URL: server.URL, Path: filepath.Join(t.TempDir(), "file"), Notify: func(text string) { notices = append(notices, text) }}
	if err := File(t.Context(), request); !strings.HasSuffix(fmt.Sprint(err), request.OfflineAdvice()) || len(notices) != 1 {
		t.Errorf("got %v after %q", err, notices)
	}
}

func TestARefusedTokenIsLeftOut(t *testing.T) {
	quicken(t)
	request, seen := script(t, status(401, ""), serve("abc", `"1"`, 2))
	request.Token = "expired"
	testkit.Must(t, File(t.Context(), request))
	if got, want := seen("Authorization"), []string{"Bearer expired", "", ""}; !slices.Equal(got, want) {
		t.Errorf("sent %q, want %q", got, want)
	}
	private, _ := script(t, status(401, ""))
	private.Token = "expired"
	if text := fmt.Sprint(File(t.Context(), private)); !strings.Contains(text, "token was refused") || strings.Contains(text, "expired") {
		t.Errorf("got %s", text)
	}
}

func TestATokenStaysAtItsOrigin(t *testing.T) {
	other, seenElsewhere := script(t, serve("abc", "", 9))
	redirect := func(to string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Commit", to)
			http.Redirect(w, r, to, http.StatusFound)
		}
	}
	request, seen := script(t, redirect("/renamed"), redirect(other.URL))
	request.Token = "secret"
	value, err := Header(t.Context(), request, "X-Commit")
	testkit.Must(t, errors.Join(err, File(t.Context(), request)))
	got := slices.Concat(seen("Authorization"), seenElsewhere("Authorization"))
	if want := []string{"Bearer secret", "Bearer secret", "Bearer secret", "", ""}; !slices.Equal(got, want) || value != other.URL {
		t.Errorf("sent %q, want %q; the last redirect's header is %q", got, want, value)
	}
}
