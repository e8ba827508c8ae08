package serving

import (
	"context"
	"errors"
	"io"
	"math/bits"
	"sync"
	"sync/atomic"
)

// activeRequest is a request that has been admitted, with the memory and the version that it holds.
type activeRequest struct {
	ctx     context.Context
	server  *Server
	version *version
	held    int64
	buffers []*[]byte
	// users counts the goroutines that have yet to release it.
	users atomic.Int32
}

// admit gives a request a place, or refuses it at once. One that runs no model is never refused, as
// probes ask for a model's status. The caller releases it.
func (s *Server) admit(ctx context.Context, runsModel bool) (*activeRequest, error) {
	if s.inProgress.Add(1) > int64(s.options.MaxQueue) && runsModel {
		s.inProgress.Add(-1)
		return nil, unavailable("the server is full, with %d requests in progress; try again", s.options.MaxQueue)
	}
	q := &activeRequest{ctx: ctx, server: s}
	q.users.Store(1)
	return q, nil
}

// answerInTime calls answer, but returns as soon as the context is done.
// Work that cannot be interrupted thus delays no reply, and counts against the limits until it ends.
func answerInTime[Reply any](q *activeRequest, answer func() (Reply, error)) (none Reply, _ error) {
	var reply Reply
	done := make(chan error, 1)
	q.users.Add(1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer q.release()
		defer catchPanic(&err)
		reply, err = answer()
	}()
	select {
	case err := <-done:
		return reply, err
	case <-q.ctx.Done():
		return none, q.ctx.Err()
	}
}

// release must be called before the context is cancelled.
func (q *activeRequest) release() {
	if q.users.Add(-1) > 0 {
		return
	}
	if q.ctx.Err() == nil { // or else a run that was given up may still read them
		for _, buffer := range q.buffers {
			bufferPools[bits.Len(uint(len(*buffer)-1))].Put(buffer)
		}
	}
	if q.version != nil {
		q.version.users.Done()
	}
	q.server.memory.Add(-q.held)
	q.server.inProgress.Add(-1)
}

// hold counts bytes against what all requests may hold together.
func (q *activeRequest) hold(bytes int) error {
	q.held += int64(bytes)
	limit := q.server.options.maxMemory()
	switch all := q.server.memory.Add(int64(bytes)); {
	case q.held > limit:
		return tooLarge("a request may need at most %d bytes of memory, got one that needs %d", limit, q.held)
	case all > limit:
		return unavailable("the server is full: the requests in progress hold over %d bytes; try again", limit)
	}
	return nil
}

func (q *activeRequest) checkTensorBytes(bytes int) error {
	if limit := q.server.options.MaxBody; bytes > limit {
		return tooLarge("an input may take at most %d bytes, got one of %d", limit, bytes)
	}
	return nil
}

func (q *activeRequest) holdTensor(bytes int) error {
	if err := q.checkTensorBytes(bytes); err != nil {
		return err
	}
	return q.hold(bytes)
}

func (q *activeRequest) checkInstances(count int) error {
	if limit := q.server.options.MaxInstances; count > limit {
		return tooLarge("a request may have at most %d instances, got %d", limit, count)
	}
	return nil
}

// bufferPools has buffers of 2^i bytes at index i.
var bufferPools [64]sync.Pool

// buffer returns memory of unspecified content, aligned for any number, until the request is released.
func (q *activeRequest) buffer(size int) ([]byte, error) {
	class := bits.Len(uint(max(size, 64) - 1))
	if err := q.hold(1 << class); err != nil {
		return nil, err
	}
	buffer, _ := bufferPools[class].Get().(*[]byte)
	if buffer == nil {
		buffer = new(make([]byte, 1<<class))
	}
	q.buffers = append(q.buffers, buffer)
	return (*buffer)[:size], nil
}

// trustedLength is the most memory that a body is given before its bytes have come.
const trustedLength = 4 << 20

// readAll reads a body of at most the limit. expected is its length, or -1.
func (q *activeRequest) readAll(from io.Reader, expected int64) ([]byte, error) {
	limit := q.server.options.MaxBody
	var body []byte
	var next [1]byte
	for size := int(min(max(expected, 4<<10), trustedLength)); ; size = 2 * cap(body) {
		// One byte tells whether there is more, before room is made for it.
		if _, err := io.ReadFull(from, next[:]); err != nil {
			return body, readError(err)
		}
		if len(body) >= limit {
			return nil, bodyTooLarge(limit)
		}
		room, err := q.buffer(min(size, limit))
		if err != nil {
			return nil, err
		}
		body = append(append(room[:0], body...), next[0])
		for end := min(cap(body), limit); len(body) < end; {
			count, err := from.Read(body[len(body):end])
			if body = body[:len(body)+count]; err != nil {
				return body, readError(err)
			}
		}
	}
}

func bodyTooLarge(limit int) error {
	return tooLarge("a request's body may have at most %d bytes, also after gzip", limit)
}

func readError(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	if timeout, is := errors.AsType[interface {
		error
		Timeout() bool
	}](err); is && timeout.Timeout() {
		return context.DeadlineExceeded
	}
	return invalid("cannot read the request's body: %v", err)
}
