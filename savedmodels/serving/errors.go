package serving

import (
	"context"
	"errors"
	"net/http"
	"os"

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
