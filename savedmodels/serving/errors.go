package serving

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// On both protocols, a request's error is a gRPC status.

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

func notFound(format string, args ...any) error {
	return status.Errorf(codes.NotFound, format, args...)
}

func tooLarge(format string, args ...any) error {
	return status.Errorf(codes.ResourceExhausted, format, args...)
}

func unavailable(format string, args ...any) error {
	return status.Errorf(codes.Unavailable, format, args...)
}

// panicError is a panic in the work for one request, or in loading one version.
type panicError struct {
	value any
	stack string
}

func (e *panicError) Error() string { return fmt.Sprint("internal error: ", e.value) }

// catchPanic, when deferred, makes a panic the function's error. Each goroutine of the server needs it.
func catchPanic(err *error) {
	if value := recover(); value != nil {
		*err = &panicError{value, string(debug.Stack())}
	}
}

// logPanic keeps the stack, which no client is sent.
func (s *Server) logPanic(err error) {
	if caught, is := errors.AsType[*panicError](err); is {
		s.options.Log.Error("recovered from a panic", "error", caught, "stack", caught.stack)
	}
}

// statusOf gives any error a code. One that has none is the server's fault.
func statusOf(err error) *status.Status {
	switch known, has := status.FromError(err); {
	case has:
		return known
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return status.New(codes.DeadlineExceeded, "the request took longer than its deadline")
	case errors.Is(err, context.Canceled):
		return status.New(codes.Canceled, "the client gave up")
	}
	return status.New(codes.Internal, err.Error())
}

func messageOf(err error) string { return statusOf(err).Message() }

// refusal is what a client is told of an error.
func (s *Server) refusal(err error) *status.Status {
	if s.logPanic(err); errors.Is(err, tf.ErrOutOfMemory) {
		err = fmt.Errorf("%w; a smaller Limits.MaxBatch needs less", err)
	}
	return status.New(statusOf(err).Code(), s.options.Reword(messageOf(err)))
}

var httpStatuses = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.FailedPrecondition: http.StatusBadRequest,
	codes.Unauthenticated:    http.StatusUnauthorized,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.NotFound:           http.StatusNotFound,
	codes.ResourceExhausted:  http.StatusRequestEntityTooLarge,
	codes.Canceled:           499,
	codes.Unavailable:        http.StatusServiceUnavailable,
	codes.DeadlineExceeded:   http.StatusGatewayTimeout,
}
