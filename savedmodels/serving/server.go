package serving

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// Server serves some models, and follows their files. It is safe for concurrent use.
type Server struct {
	options Options
	guard   *guard
	metrics *metrics
	routes  *http.ServeMux
	// slots are for decoding and parsing. Huge photos have one of their own, so that they delay no others.
	slots, hugeSlot slots

	inProgress, memory atomic.Int64
	draining           atomic.Bool

	// refreshing is held while models load, and guards the two fields below it.
	refreshing sync.Mutex
	wanted     []Model
	closed     bool
	// models is changed under both refreshing and mutex.
	mutex  sync.RWMutex
	models map[string]*served

	stopPolling context.CancelFunc
	background  sync.WaitGroup
}

// New loads the models and starts to follow their files. The caller closes the server.
func New(models []Model, options Options) (*Server, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, slots: make(slots, options.Threads), hugeSlot: make(slots, 1), models: map[string]*served{}}
	if s.guard, err = newGuard(options); err != nil {
		return nil, err
	}
	s.metrics, s.routes = newMetrics(s), s.newRoutes()
	var ctx context.Context
	ctx, s.stopPolling = context.WithCancel(context.Background())
	if err = s.SetModels(models); err == nil && !options.WaitForModels {
		err = s.unloaded()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	if options.Poll > 0 {
		s.background.Go(func() { s.poll(ctx) })
	}
	return s, nil
}

func (s *Server) poll(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.options.Poll):
			s.refreshing.Lock()
			s.refresh()
			s.refreshing.Unlock()
		}
	}
}

// unloaded reports a model that has no version running.
func (s *Server) unloaded() error {
	for _, model := range s.snapshot() {
		if len(model.versions) == 0 {
			return fmt.Errorf("cannot serve %s: %w", model.Name, model.problem)
		}
	}
	return nil
}

// Ready reports whether each model has a version running, and the server is not stopping.
func (s *Server) Ready() bool { return !s.draining.Load() && s.unloaded() == nil }

// AwaitModel returns once a model has a version running or none is wanted, or else with the context's error.
func (s *Server) AwaitModel(ctx context.Context) error {
	for {
		models := s.snapshot()
		if len(models) == 0 || slices.ContainsFunc(models, func(model *served) bool { return len(model.versions) > 0 }) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Close waits for the requests in progress and frees the models. Later requests find none.
func (s *Server) Close() {
	s.draining.Store(true)
	s.stopPolling()
	s.refreshing.Lock()
	s.wanted, s.closed = nil, true
	s.refresh()
	s.refreshing.Unlock()
	s.background.Wait()
}

// Listener is where one protocol is served. A nil Listener field leaves the protocol out.
type Listener struct {
	net.Listener
	TLS *tls.Config // nil for plain connections
}

// Serve answers on the listeners until the context ends. It then takes no new connections, lets the
// requests in progress finish, and returns nil.
func (s *Server) Serve(ctx context.Context, rest, rpc Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	if rest.Listener != nil {
		s.serveREST(ctx, group, rest)
	}
	if rpc.Listener != nil {
		s.serveGRPC(ctx, group, rpc)
	}
	<-ctx.Done()
	s.draining.Store(true)
	return group.Wait()
}

// headerTimeout is how long a connection may take to say what it wants.
const headerTimeout = 10 * time.Second

func (s *Server) serveREST(ctx context.Context, group *errgroup.Group, listener Listener) {
	server := &http.Server{Handler: s, TLSConfig: listener.TLS.Clone(), ReadHeaderTimeout: headerTimeout, IdleTimeout: 15 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(s.options.Log.Handler(), slog.LevelWarn)}
	group.Go(func() error {
		var err error
		if listener.TLS != nil {
			err = server.ServeTLS(listener, "", "")
		} else {
			err = server.Serve(listener)
		}
		if errors.Is(err, http.ErrServerClosed) {
			return nil
		}
		return err
	})
	group.Go(func() error {
		<-ctx.Done()
		patience, cancel := context.WithTimeout(context.Background(), s.options.Timeout+headerTimeout)
		defer cancel()
		return errors.Join(server.Shutdown(patience), server.Close())
	})
}

func (s *Server) serveGRPC(ctx context.Context, group *errgroup.Group, listener Listener) {
	options := []grpc.ServerOption{grpc.ConnectionTimeout(headerTimeout)}
	if listener.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(listener.TLS)))
	}
	server := s.GRPC(options...)
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		defer time.AfterFunc(s.options.Timeout+headerTimeout, server.Stop).Stop()
		server.GracefulStop()
		return nil
	})
}
