// Package serving serves models over TensorFlow Serving's REST and gRPC APIs, and classifies posted
// photos through each model's own recipe.
//
// A [Server] is an [net/http.Handler], which can be mounted under any prefix, and [Server.GRPC] gives
// the same models to gRPC. [Server.Serve] runs both, and drains them. [Publish] adds a version to the
// folder that a server watches.
package serving
