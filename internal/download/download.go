// Package download fetches files into the user's cache, checked by hash, whole or not at all.
package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

const maxBytes = 16 << 30

var validHash = regexp.MustCompile(`(?i)^(|sha256:[0-9a-f]{64}|md5:[0-9a-f]{32})$`)

// Request names a file and where it goes.
type Request struct {
	URL  string
	Path string
	Hash string // "sha256:HEX", "md5:HEX", or empty for no check
	// Token is a bearer token. It goes only to the URL's own scheme, host and port, and a request
	// that is refused with it is repeated without it.
	Token string
	// Notify, unless nil, is told when the download starts and when it is tried again.
	Notify func(string)
}

// OfflineAdvice tells a user who has no network how to supply the file.
func (r Request) OfflineAdvice() string {
	return fmt.Sprintf("Without a network here, download %s elsewhere and put it at %s", r.URL, r.Path)
}

func (r Request) notify(text string) {
	if r.Notify != nil {
		r.Notify(text)
	}
}

// File makes sure that request.Path holds the file. One that is there with the right hash is kept,
// and no server is asked; any other is replaced once the download is whole and checked. A busy or
// failing server is asked again, and a transfer that is cut goes on where it ended.
func File(ctx context.Context, request Request) error {
	if !validHash.MatchString(request.Hash) {
		return fmt.Errorf("a hash must be sha256:HEX or md5:HEX, got %q", request.Hash)
	}
	if Check(request.Path, request.Hash) == nil {
		return nil
	}
	request.notify("Downloading " + request.URL)
	c := &client{Request: request}
	err := wholefile.Create(request.Path, true, func(draft string) error {
		file, err := os.Create(draft)
		if err != nil {
			return err
		}
		if err := errors.Join(c.copyTo(ctx, file), file.Close()); err != nil {
			return err
		}
		return Check(draft, request.Hash)
	})
	return c.describe(err)
}

// Header asks for a file's headers alone, and returns the value of one. It may come with a redirect.
func Header(ctx context.Context, request Request, name string) (value string, err error) {
	c := &client{Request: request}
	response, err := c.send(ctx, http.MethodHead, http.Header{})
	if err != nil {
		return "", c.describe(err)
	}
	response.Body.Close()
	for ; response != nil && value == ""; response = response.Request.Response {
		value = response.Header.Get(name)
	}
	return value, nil
}

// copyTo fills an empty file. It gives up once several transfers in a row have got no further.
func (c *client) copyTo(ctx context.Context, file *os.File) error {
	draft := &partialFile{file: file}
	for stalls, furthest := 0, int64(0); ; stalls++ {
		response, err := c.send(ctx, http.MethodGet, draft.remainder(c.Hash != ""))
		if err != nil {
			return err
		}
		err = draft.receive(response)
		response.Body.Close()
		if draft.size > furthest {
			stalls, furthest = 0, draft.size
		}
		if _, isCut := errors.AsType[cutError](err); !isCut || stalls >= maxRetries || ctx.Err() != nil {
			return err
		}
		if err := c.pause(ctx, err, stalls); err != nil {
			return err
		}
	}
}

// partialFile is the start of a file, with the server's name for the version that it is of.
type partialFile struct {
	file    *os.File
	size    int64
	version string // a strong ETag or a date; "" if the server gave neither
}

// remainder returns the headers that ask for the rest. Without a version or a hash, nothing would
// show that two parts are of one file, so they ask for all of it.
func (p *partialFile) remainder(hashed bool) http.Header {
	header := http.Header{}
	if p.size > 0 && (hashed || p.version != "") {
		header.Set("Range", fmt.Sprintf("bytes=%d-", p.size))
		if p.version != "" {
			header.Set("If-Range", p.version)
		}
	}
	return header
}

// receive stores a response that holds the whole file or its remainder.
func (p *partialFile) receive(response *http.Response) error {
	version := response.Header.Get("ETag")
	if version == "" || strings.HasPrefix(version, "W/") {
		version = response.Header.Get("Last-Modified")
	}
	var first, last, total int64
	_, _ = fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &total)
	switch {
	case response.StatusCode == http.StatusOK:
		p.size, p.version, total = 0, version, response.ContentLength
	case response.StatusCode != http.StatusPartialContent || first != p.size || version != p.version:
		p.size = 0
		return cutError{errors.New("the server did not send the rest of the same file")}
	}
	if total > maxBytes {
		return fmt.Errorf("a download may have at most %d bytes, got %d", maxBytes, total)
	}
	if err := p.file.Truncate(p.size); err != nil {
		return err
	}
	count, err := io.Copy(io.NewOffsetWriter(p.file, p.size), http.MaxBytesReader(nil, response.Body, maxBytes-p.size))
	if p.size += count; err == nil && p.size < total {
		return cutError{io.ErrUnexpectedEOF}
	}
	return err
}
