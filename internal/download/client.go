package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	maxRetries   = 5
	maxRedirects = 10
	maxWait      = 10 * time.Minute // the longest Retry-After that is waited for
)

var (
	idleTimeout = time.Minute // how long a server may send nothing
	firstWait   = time.Second // before the first retry; it doubles with each further one
)

// ErrNotFound is wrapped by the error for a server's 404.
var ErrNotFound = errors.New("the server answered 404 Not Found")

// cutError is the reason why a transfer ended early, where another may get further.
type cutError struct{ error }

func (e cutError) Unwrap() error { return e.error }

// client sends the requests of one download.
type client struct {
	Request
	reached      bool // a server has answered
	tokenRefused bool
}

// send returns a response that holds the file, or else a part of it or a 416 if header asks for a range.
func (c *client) send(ctx context.Context, method string, header http.Header) (*http.Response, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, method, c.URL, nil)
	if err != nil {
		return nil, err
	}
	request.Header = header.Clone()
	request.Header.Set("Accept-Encoding", "identity") // or Go would unpack a .gz file that is served as encoded
	hasToken := c.Token != "" && !c.tokenRefused
	if hasToken {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	retrying := &retryablehttp.Client{
		HTTPClient: &http.Client{Transport: idleTransport{}, CheckRedirect: keepTokenAtOrigin},
		RetryMax:   maxRetries, CheckRetry: c.shouldRetry, ErrorHandler: retryablehttp.PassthroughErrorHandler,
		Backoff: func(_, _ time.Duration, attempt int, response *http.Response) time.Duration {
			if response == nil {
				return c.announceWait(errors.New("the connection failed"), attempt, nil)
			}
			return c.announceWait(statusError(response), attempt, response)
		},
	}
	response, err := retrying.Do(request)
	if err != nil {
		return nil, err
	}
	code := response.StatusCode
	if code == http.StatusOK || header.Get("Range") != "" && (code == http.StatusPartialContent || code == http.StatusRequestedRangeNotSatisfiable) {
		return response, nil
	}
	response.Body.Close()
	if code == http.StatusUnauthorized && hasToken {
		c.tokenRefused = true
		return c.send(ctx, method, header)
	}
	return nil, statusError(response)
}

func statusError(response *http.Response) error {
	if response.StatusCode == http.StatusNotFound {
		return ErrNotFound
	}
	text := fmt.Sprintf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	if wait := backoff(0, response); wait > maxWait {
		text += fmt.Sprintf(", and asks to wait %v", wait.Round(time.Second))
	}
	return errors.New(text)
}

// shouldRetry spares a machine without a network the waits: a server that was never reached is not tried again.
func (c *client) shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	c.reached = c.reached || response != nil
	if !c.reached && isUnreachable(err) || backoff(0, response) > maxWait {
		return false, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, err)
}

func isUnreachable(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && (failed.Op == "dial" || failed.Op == "proxyconnect") && !errors.Is(err, context.Canceled)
}

// backoff returns the wait before the next attempt: the response's Retry-After, if it has one.
func backoff(attempt int, response *http.Response) time.Duration {
	return retryablehttp.DefaultBackoff(firstWait, maxWait, attempt, response)
}

func (c *client) announceWait(cause error, attempt int, response *http.Response) time.Duration {
	wait := backoff(attempt, response)
	c.notify(fmt.Sprintf("Trying again in %v: %v", wait.Round(time.Second), cause))
	return wait
}

func (c *client) pause(ctx context.Context, cause error, attempt int) error {
	select {
	case <-time.After(c.announceWait(cause, attempt, nil)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// describe adds to an error the address, and what the user can do about its cause.
func (c *client) describe(err error) error {
	switch {
	case err == nil:
		return nil
	case isUnreachable(err):
		return fmt.Errorf("downloading %s: %w\n%s", c.URL, err, c.OfflineAdvice())
	case c.tokenRefused:
		err = fmt.Errorf("the access token was refused, and without it: %w", err)
	}
	return fmt.Errorf("downloading %s to %s: %w", c.URL, c.Path, err)
}

// keepTokenAtOrigin is stricter than Go, which hands a token on to subdomains, other ports and plain HTTP.
func keepTokenAtOrigin(next *http.Request, before []*http.Request) error {
	if len(before) >= maxRedirects {
		return fmt.Errorf("stopped after %d redirects", maxRedirects) // retryablehttp knows these words
	}
	if origin := before[0].URL; next.URL.Scheme != origin.Scheme || next.URL.Host != origin.Host {
		next.Header.Del("Authorization")
	}
	return nil
}

// idleTransport ends a request when the server has sent nothing for [idleTimeout].
type idleTransport struct{}

func (idleTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timeout := idleTimeout
	timer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("the server sent nothing for %v", timeout)) })
	response, err := http.DefaultTransport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		defer cancel(nil)
		timer.Stop()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	response.Body = &idleBody{response.Body, ctx, cancel, timer}
	return response, nil
}

// idleBody puts its timer off at each read, and reports each failure as a [cutError].
type idleBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
}

func (b *idleBody) Read(into []byte) (int, error) {
	b.timer.Reset(idleTimeout)
	count, err := b.ReadCloser.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		err = cutError{cmp.Or(context.Cause(b.ctx), err)}
	}
	return count, err
}

func (b *idleBody) Close() error {
	defer b.cancel(nil)
	b.timer.Stop()
	return b.ReadCloser.Close()
}
