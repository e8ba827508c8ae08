package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/staghorn-ml/staghorn/internal/testkit"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// testCertificate returns a certificate for loopback with its key, as PEM, and a transport that trusts it.
func testCertificate(t *testing.T) (certificate, key []byte, trusting *http.Transport) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	testkit.Must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), server.Client().Transport.(*http.Transport)
}

func TestServeFollowsTensorFlowServingsConfigFiles(t *testing.T) {
	dir := t.TempDir()
	write := func(name, format string, args ...any) {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, format, args...), 0o600))
	}
	trainTinyRun(t, dir)
	certificate, key, trusting := testCertificate(t)
	const models = "model_config_list { config { name: %q base_path: 'run' } }"
	write("models", models, "first")
	write("ssl", "server_cert: %q server_key: %q", certificate, key)
	write("monitoring", "prometheus_config { enable: true path: '/figures' }")
	server := exec.CommandContext(t.Context(), "staghorn", "serve", "--port=-1", "--rest_api_port=-1", "--json", "--ssl_config_file=ssl",
		"--monitoring_config_file=monitoring", "--model_config_file=models", "--model_config_file_poll_wait_seconds=1")
	server.Dir = dir
	stdout, err := server.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, server.Start())
	var at struct{ REST, GRPC string }
	testkit.Must(t, json.NewDecoder(stdout).Decode(&at))
	await := func(path string, want int) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
			response, err := http.Get(at.REST + path)
			testkit.Must(t, err)
			response.Body.Close()
			if response.StatusCode == want {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("%s gives %s, want %d", path, response.Status, want)
			}
		}
	}
	await("/v1/models/first/metadata", http.StatusOK)
	await("/figures", http.StatusOK)

	connection, err := grpc.NewClient(at.GRPC, grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{RootCAs: trusting.TLSClientConfig.RootCAs})))
	testkit.Must(t, err)
	defer connection.Close()
	health, err := grpc_health_v1.NewHealthClient(connection).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	if health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("gRPC's health check over TLS gave %v, %v", health, err)
	}

	write("models", models, "second")
	await("/v1/models/second/metadata", http.StatusOK)
	await("/v1/models/first/metadata", http.StatusNotFound)
	testkit.Must(t, server.Process.Signal(syscall.SIGTERM))
	testkit.Must(t, server.Wait())
}
