package serving

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// guard decides who may use the server.
type guard struct {
	token       string
	hosts       []string
	origins     []string
	crossOrigin *http.CrossOriginProtection
}

func newGuard(options Options) (*guard, error) {
	machine, _ := os.Hostname() // without one, the other names remain
	g := &guard{options.Token, append([]string{"localhost", machine}, options.AllowHosts...), options.AllowOrigins, http.NewCrossOriginProtection()}
	for _, origin := range g.origins {
		if err := g.crossOrigin.AddTrustedOrigin(origin); err != nil && origin != "*" {
			return nil, fmt.Errorf("Options.AllowOrigins must hold origins like https://example.com: %w", err)
		}
	}
	return g, nil
}

func (g *guard) checkToken(authorization string) error {
	if g.token == "" {
		return nil
	}
	scheme, token, _ := strings.Cut(authorization, " ")
	got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(g.token))
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return status.Error(codes.Unauthenticated, "this server needs its token, sent as the header `Authorization: Bearer TOKEN`")
	}
	return nil
}

// checkSite refuses the pages of other sites, and lets those that are allowed read the reply.
func (g *guard) checkSite(reply http.Header, r *http.Request) error {
	origin := r.Header.Get("Origin")
	if len(g.origins) > 0 {
		reply.Add("Vary", "Origin")
	}
	if origin != "" && (slices.Contains(g.origins, origin) || slices.Contains(g.origins, "*")) {
		reply.Set("Access-Control-Allow-Origin", origin)
		reply.Set("Access-Control-Allow-Methods", "GET, POST")
		reply.Set("Access-Control-Allow-Headers", "Authorization, Content-Encoding, Content-Type")
		return nil
	}
	if g.crossOrigin.Check(r) != nil {
		return status.Errorf(codes.PermissionDenied, "the pages of another site may not use this server; allow %.100q with Options.AllowOrigins", origin)
	}
	if host := (&url.URL{Host: r.Host}).Hostname(); g.mayBeRebound(r) && !g.knowsHost(host) {
		return status.Errorf(codes.PermissionDenied, "this server does not know itself as %.100q; allow that name with Options.AllowHosts", host)
	}
	return nil
}

// mayBeRebound reports whether a request could come from a site that has pointed its own name at
// this server, and so passes for the same origin. Such a site has neither the token nor a certificate.
func (g *guard) mayBeRebound(r *http.Request) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	fromBrowser := r.Header.Get("Origin") != "" || strings.HasPrefix(r.UserAgent(), "Mozilla/")
	return g.token == "" && r.TLS == nil && (fromBrowser || local != nil && local.IP.IsLoopback())
}

func (g *guard) knowsHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || host == "" || slices.ContainsFunc(g.hosts, func(known string) bool { return known == "*" || strings.EqualFold(known, host) })
}
