package serving

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	tensorpb "github.com/wamuir/graft/tensorflow/core/framework/tensor_go_proto"
	apipb "github.com/wamuir/graft/tensorflow/serving/apis_go_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // for clients that compress
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
	"google.golang.org/protobuf/proto"
)

const servicePrefix = "tensorflow.serving."

// GRPC returns a gRPC server with TensorFlow Serving's prediction and model services, and the standard
// health check. Further services can be registered on it. The options must not hold a [grpc.InTapHandle].
func (s *Server) GRPC(options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append([]grpc.ServerOption{grpc.MaxRecvMsgSize(s.options.MaxBody), grpc.InTapHandle(s.limitTime)}, options...)...)
	server.RegisterService(&grpc.ServiceDesc{ServiceName: servicePrefix + "PredictionService", Streams: []grpc.StreamDesc{
		method(s, "Predict", (*activeRequest).predictProto),
		method(s, "Classify", (*activeRequest).classifyProto),
		method(s, "Regress", (*activeRequest).regressProto),
		method(s, "GetModelMetadata", (*activeRequest).modelMetadata),
	}}, nil)
	server.RegisterService(&grpc.ServiceDesc{ServiceName: servicePrefix + "ModelService", Streams: []grpc.StreamDesc{
		method(s, "GetModelStatus", (*activeRequest).modelStatus),
	}}, nil)
	healthpb.RegisterHealthServer(server, health{server: s})
	return server
}

// limitTime sets the deadline before a call's message is read, so that it holds for the upload too.
func (s *Server) limitTime(ctx context.Context, call *tap.Info) (context.Context, error) {
	if !strings.HasPrefix(call.FullMethodName, "/"+servicePrefix) {
		return ctx, nil
	}
	limited, cancel := context.WithTimeout(ctx, s.options.Timeout)
	context.AfterFunc(ctx, cancel)
	return limited, nil
}

type modelRequest[T any] interface {
	*T
	proto.Message
	GetModelSpec() *apipb.ModelSpec
}

// method describes a unary method as a stream of one message, which is the same on the wire: a call
// without the token, or to a full server, is then refused before its message is read.
func method[T any, Request modelRequest[T], Reply any](s *Server, name string, answer func(*activeRequest, Request) (Reply, error)) grpc.StreamDesc {
	call := func(stream grpc.ServerStream, request Request) (err error) {
		defer catchPanic(&err)
		ctx := stream.Context()
		if err := s.guard.checkToken(strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), "")); err != nil {
			return err
		}
		q, err := s.admit(ctx, !strings.HasPrefix(name, "Get"))
		if err != nil {
			return err
		}
		defer q.release()
		if err := stream.RecvMsg(request); err != nil {
			return err
		}
		reply, err := answerInTime(q, func() (Reply, error) { return answer(q, request) })
		if err != nil {
			return err
		}
		return stream.SendMsg(reply)
	}
	return grpc.StreamDesc{StreamName: name, Handler: func(_ any, stream grpc.ServerStream) error {
		start, request := time.Now(), Request(new(T))
		err := call(stream, request)
		s.metrics.count(request.GetModelSpec().GetName(), name, "GRPC", start, err)
		if err == nil {
			return nil
		}
		return s.refusal(err).Err()
	}}
}

// useSignature is [activeRequest.use], and then the signature that the request names.
func (q *activeRequest) useSignature(spec *apipb.ModelSpec) (*signature, error) {
	v, err := q.use(spec)
	if err != nil {
		return nil, err
	}
	return v.signature(spec.SignatureName)
}

func (q *activeRequest) predictProto(request *apipb.PredictRequest) (*apipb.PredictResponse, error) {
	s, err := q.useSignature(request.ModelSpec)
	if s == nil && q.version != nil { // TensorFlow Serving's code for an unknown signature, in this method alone
		return nil, status.Error(codes.FailedPrecondition, messageOf(err))
	} else if err != nil {
		return nil, err
	}
	if got := slices.Sorted(maps.Keys(request.Inputs)); !slices.Equal(got, portNames(s.inputs)) {
		return nil, invalid("input tensor alias not found in signature: the inputs must be %q, got %.200q", portNames(s.inputs), strings.Join(got, ", "))
	}
	for _, name := range request.OutputFilter {
		if portIndex(s.outputs, name) < 0 {
			return nil, invalid("output tensor alias not found in signature: %.100s; the outputs are %q", name, portNames(s.outputs))
		}
	}
	inputs := make([]tensor, len(s.inputs))
	for i, input := range s.inputs {
		if inputs[i], err = q.tensorFromProto(request.Inputs[input.name], input); err != nil {
			return nil, err
		}
	}
	outputs, err := q.call(s, inputs)
	reply := &apipb.PredictResponse{ModelSpec: q.version.spec(s.name), Outputs: map[string]*tensorpb.TensorProto{}}
	for i, output := range outputs {
		if name := s.outputs[i].name; len(request.OutputFilter) == 0 || slices.Contains(request.OutputFilter, name) {
			reply.Outputs[name] = output.proto()
		}
	}
	return reply, err
}

type health struct {
	healthpb.UnimplementedHealthServer
	server *Server
}

func (h health) Check(context.Context, *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	if h.server.Ready() {
		return &healthpb.HealthCheckResponse{Status: healthpb.HealthCheckResponse_SERVING}, nil
	}
	return &healthpb.HealthCheckResponse{Status: healthpb.HealthCheckResponse_NOT_SERVING}, nil
}
