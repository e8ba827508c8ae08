// Package download fetches files into the user's cache, checked by hash, whole or not at all.
package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

// MaxBytes is the size of the largest download.
const MaxBytes = 16 << 30

// patience is how long a server may send nothing.
var patience = time.Minute

var validHash = regexp.MustCompile(`(?i)^(|sha256:[0-9a-f]{64}|md5:[0-9a-f]{32})$`)

// Request names a file and where it goes.
type Request struct {
	URL    string
	Path   string
	Hash   string // "sha256:HEX", "md5:HEX", or empty for no check
	Header http.Header
}

// StatusError is a server's answer other than 200 OK.
type StatusError struct{ Code int }

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.Code, http.StatusText(e.Code))
}

// CachePath returns a path in Staghorn's cache: STAGHORN_CACHE, or staghorn in the user's cache folder.
func CachePath(names ...string) (string, error) {
	root := os.Getenv("STAGHORN_CACHE")
	if root == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("no cache folder; set STAGHORN_CACHE: %w", err)
		}
		root = filepath.Join(userCache, "staghorn")
	}
	return filepath.Abs(filepath.Join(append([]string{root}, names...)...))
}

// File makes sure that request.Path holds the file. One that is there with the right hash is kept,
// and no server is asked; any other is replaced once the download is whole and checked.
func File(ctx context.Context, request Request) error {
	if !validHash.MatchString(request.Hash) {
		return fmt.Errorf("a hash must be sha256:HEX or md5:HEX, got %q", request.Hash)
	}
	if Check(request.Path, request.Hash) == nil {
		return nil
	}
	err := wholefile.Create(request.Path, true, func(draft string) error {
		if err := fetch(ctx, request, draft); err != nil {
			return err
		}
		return Check(draft, request.Hash)
	})
	if err != nil {
		return fmt.Errorf("downloading %s to %s: %w", request.URL, request.Path, err)
	}
	return nil
}

func fetch(ctx context.Context, request Request, path string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(patience, func() { cancel(fmt.Errorf("the server sent nothing for %v", patience)) })
	defer watchdog.Stop()
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, request.URL, nil)
	if err != nil {
		return err
	}
	if request.Header != nil {
		get.Header = request.Header.Clone()
	}
	get.Header.Set("Accept-Encoding", "identity") // or Go would unpack a .gz file that is served as encoded
	response, err := http.DefaultClient.Do(get)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return &StatusError{response.StatusCode}
	}
	if response.ContentLength > MaxBytes {
		return fmt.Errorf("a download may have at most %d bytes, got %d", MaxBytes, response.ContentLength)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.MultiWriter(file, heartbeat{watchdog}), http.MaxBytesReader(nil, response.Body, MaxBytes))
	return cmp.Or(context.Cause(ctx), errors.Join(err, file.Close()))
}

// heartbeat puts a timer off at each write.
type heartbeat struct{ watchdog *time.Timer }

func (h heartbeat) Write(data []byte) (int, error) {
	h.watchdog.Reset(patience)
	return len(data), nil
}
