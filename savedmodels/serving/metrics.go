package serving

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	codepb "google.golang.org/genproto/googleapis/rpc/code"
)

// metrics has a registry of its own, so that a program can hold several servers.
type metrics struct {
	server                 *Server
	handler                http.Handler
	requests, loadFailures *prometheus.CounterVec
	latency, batchRows     *prometheus.HistogramVec
}

var versionsServed = prometheus.NewDesc("staghorn_version_served", "1 for each version that takes requests.", []string{"model_name", "version"}, nil)

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	add := promauto.With(registry)
	m := &metrics{
		server:  s,
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		// These two have TensorFlow Serving's names, labels and unit.
		requests: add.NewCounterVec(prometheus.CounterOpts{Name: ":tensorflow:serving:request_count", Help: "Requests, by their gRPC status."},
			[]string{"model_name", "status"}),
		latency: add.NewHistogramVec(prometheus.HistogramOpts{Name: ":tensorflow:serving:request_latency", Help: "Microseconds of the requests that succeeded.",
			Buckets: prometheus.ExponentialBuckets(100, 2, 20)}, []string{"model_name", "API", "entrypoint"}),
		batchRows: add.NewHistogramVec(prometheus.HistogramOpts{Name: "staghorn_batch_rows", Help: "Rows that ran together.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 9)}, []string{"model_name"}),
		loadFailures: add.NewCounterVec(prometheus.CounterOpts{Name: "staghorn_load_failures_total", Help: "Tries to load a version that failed."},
			[]string{"model_name"}),
	}
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "staghorn_requests_in_progress", Help: "Requests that are being read, queued or run."},
		func() float64 { return float64(s.inProgress.Load()) })
	registry.MustRegister(m, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collectors.NewGoCollector())
	return m
}

// Describe implements [prometheus.Collector].
func (m *metrics) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- versionsServed }

// Collect implements [prometheus.Collector].
func (m *metrics) Collect(values chan<- prometheus.Metric) {
	for _, model := range m.server.snapshot() {
		for number := range model.versions {
			values <- prometheus.MustNewConstMetric(versionsServed, prometheus.GaugeValue, 1, model.Name, strconv.FormatInt(number, 10))
		}
	}
}

// count records a request. A name that no model has is left out, or clients could make labels without end.
func (m *metrics) count(model, api, protocol string, start time.Time, err error) {
	if m.server.model(model) == nil {
		model = ""
	}
	m.requests.WithLabelValues(model, codepb.Code(statusOf(err).Code()).String()).Inc()
	if err == nil {
		m.latency.WithLabelValues(model, api, protocol).Observe(float64(time.Since(start).Microseconds()))
	}
}
