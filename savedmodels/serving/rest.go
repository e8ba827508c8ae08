package serving

import (
	"cmp"
	"compress/gzip"
	"context"
	"embed"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	apipb "github.com/wamuir/graft/tensorflow/serving/apis_go_proto"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// metricsPath is where Prometheus finds the metrics, as it usually does with TensorFlow Serving.
const metricsPath = "/monitoring/prometheus/metrics"

//go:embed page
var page embed.FS

// newRoutes returns what needs no token.
func (s *Server) newRoutes() *http.ServeMux {
	routes := http.NewServeMux()
	for pattern, file := range map[string]string{"/{$}": "page.html", "/page.js": "page.js", "/page.css": "page.css"} {
		routes.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src blob: data:; frame-ancestors 'none'; form-action 'none'; base-uri 'none'")
			http.ServeFileFS(w, r, page, "page/"+file)
		})
	}
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, []byte(`{"status":"ok"}`)) })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if !s.Ready() {
			s.refuse(w, r, unavailable("a model has no version running, or the server is stopping"))
			return
		}
		writeJSON(w, http.StatusOK, []byte(`{"status":"ready"}`))
	})
	routes.HandleFunc("/", s.serveAPI)
	return routes
}

// ServeHTTP answers the REST API, the page, the health checks and the metrics. Under a prefix, wrap it
// in [http.StripPrefix].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A writer that has no deadlines, such as a test's, has no slow client either.
	controller, deadline := http.NewResponseController(w), time.Now().Add(s.options.Timeout)
	_ = controller.SetWriteDeadline(deadline.Add(headerTimeout))
	if r.ContentLength != 0 {
		_ = controller.SetReadDeadline(deadline)
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if path := r.URL.Path; path != "/healthz" && path != "/readyz" {
		if err := s.guard.checkSite(w.Header(), r); err != nil {
			s.refuse(w, r, err)
			return
		}
	}
	if r.Method == http.MethodOptions {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	s.routes.ServeHTTP(w, r)
}

var modelPath = regexp.MustCompile(`^/v1/models/([^/:]+)(?:/versions/(\d+)|/labels/([^/:]+))?(/metadata|:\w+)?$`)

// restCall is a request to one model.
type restCall struct {
	*activeRequest
	request *http.Request
	spec    *apipb.ModelSpec
	body    []byte
}

// endpoints are by method and what follows the model in the path.
var endpoints = map[string]func(*restCall) ([]byte, error){
	"GET":                (*restCall).status,
	"GET/metadata":       (*restCall).metadata,
	"POST:predict":       (*restCall).predict,
	"POST:classify":      (*restCall).classify,
	"POST:regress":       (*restCall).regress,
	"POST:predict_image": (*restCall).predictImage,
	"POST:explain_image": (*restCall).explainImage,
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	var reply []byte
	err := s.guard.checkToken(r.Header.Get("Authorization"))
	switch path, get := r.URL.Path, r.Method == http.MethodGet; {
	case err != nil:
	case get && (path == metricsPath || path == s.options.MetricsPath):
		s.metrics.handler.ServeHTTP(w, r)
		return
	case get && strings.TrimSuffix(path, "/") == "/v1/models":
		reply, err = json.Marshal(map[string]any{"models": s.listModels()})
	default:
		reply, err = s.callModel(w, r)
	}
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	writeJSON(w, http.StatusOK, reply)
}

func (s *Server) callModel(w http.ResponseWriter, r *http.Request) (reply []byte, err error) {
	if !strings.HasPrefix(r.URL.Path, "/v1/") {
		return nil, notFound("nothing is at %.200s; the models are listed at /v1/models", r.URL.Path)
	}
	parts := modelPath.FindStringSubmatch(r.URL.Path)
	if parts == nil || endpoints[r.Method+parts[4]] == nil {
		return nil, invalid("Malformed request: %.20s %.200s", r.Method, r.URL.Path)
	}
	endpoint, call := endpoints[r.Method+parts[4]], &restCall{request: r, spec: &apipb.ModelSpec{Name: parts[1]}}
	if parts[2] != "" {
		number, err := strconv.ParseInt(parts[2], 10, 64)
		if err != nil {
			return nil, invalid("Failed to convert version: %.100s to numeric.", parts[2])
		}
		call.spec.VersionChoice = &apipb.ModelSpec_Version{Version: wrapperspb.Int64(number)}
	} else if parts[3] != "" {
		call.spec.VersionChoice = &apipb.ModelSpec_VersionLabel{VersionLabel: parts[3]}
	}
	_, api, _ := strings.Cut(parts[4], ":") // as TensorFlow Serving labels it, which is "" for a GET
	defer func(start time.Time) { s.metrics.count(call.spec.Name, api, "REST", start, err) }(time.Now())
	defer catchPanic(&err)
	ctx, cancel := context.WithTimeout(r.Context(), s.options.Timeout)
	defer cancel()
	if call.activeRequest, err = s.admit(ctx, r.Method == http.MethodPost); err != nil {
		return nil, err
	}
	defer call.release()
	if r.Method == http.MethodPost {
		if err := call.receive(); err != nil {
			return nil, err
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // or its passing would look like a client that left
	}
	return answerInTime(call.activeRequest, func() ([]byte, error) { return endpoint(call) })
}

// receive reads the body, and only then takes a version, which a slow upload would keep from leaving.
func (c *restCall) receive() (err error) {
	var body io.Reader = c.request.Body
	if limit := c.server.options.MaxBody; c.request.ContentLength > int64(limit) {
		return bodyTooLarge(limit)
	}
	switch encoding := strings.ToLower(c.request.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip", "x-gzip":
		if body, err = gzip.NewReader(body); err != nil {
			return invalid("the body is not gzip: %v", err)
		}
	default:
		return invalid("Content-Encoding must be gzip or left out, got %.100q", encoding)
	}
	if c.body, err = c.readAll(body, c.request.ContentLength); err == nil {
		_, err = c.use(c.spec)
	}
	return err
}

var protoJSON = protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true, Indent: " "}

func (c *restCall) status() ([]byte, error) {
	reply, err := c.modelStatus(&apipb.GetModelStatusRequest{ModelSpec: c.spec})
	if err != nil {
		return nil, err
	}
	return protoJSON.Marshal(reply)
}

// metadata writes the signatures themselves, where protobuf's JSON would wrap them with their type.
func (c *restCall) metadata() ([]byte, error) {
	v, err := c.use(c.spec)
	if err != nil {
		return nil, err
	}
	return json.MarshalIndent(map[string]any{
		"model_spec": messageJSON{v.spec("")},
		"metadata":   map[string]any{signaturesField: messageJSON{&apipb.SignatureDefMap{SignatureDef: v.stored}}},
	}, "", " ")
}

type messageJSON struct{ proto.Message }

func (m messageJSON) MarshalJSON() ([]byte, error) { return protoJSON.Marshal(m.Message) }

func writeJSON(w http.ResponseWriter, code int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+1))
	w.WriteHeader(code)
	_, _ = w.Write(append(body, '\n')) // a client that left needs no reply
}

// refuse answers at once, and then reads away the rest of the body: a client that sends all before it
// reads would otherwise see a broken connection in place of the reason.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	refusal, controller := s.refusal(err), http.NewResponseController(w)
	code := cmp.Or(httpStatuses[refusal.Code()], http.StatusInternalServerError)
	switch code {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	mostRead := 2 * int64(s.options.MaxBody)
	drains := r.ProtoMajor == 1 && r.ContentLength > 0 && r.ContentLength <= mostRead && r.Header.Get("Expect") == "" &&
		code != http.StatusGatewayTimeout && controller.EnableFullDuplex() == nil
	body, _ := json.Marshal(map[string]string{"error": refusal.Message()}) // strings always have a JSON form
	if writeJSON(w, code, body); drains && controller.Flush() == nil {
		_, _ = io.Copy(io.Discard, r.Body)
	}
}
