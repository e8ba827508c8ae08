package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels/serving"
)

// startServer runs serve until the test ends, when it must exit with 0. announced waits for its addresses.
func startServer(t *testing.T, dir string, variables []string, args ...string) (announced func() map[string]string, log *bufio.Scanner) {
	server := exec.Command("staghorn", append([]string{"serve", "--json"}, args...)...)
	server.Dir, server.Env = dir, append(os.Environ(), variables...)
	stdout, err := server.StdoutPipe()
	testkit.Must(t, err)
	stderr, err := server.StderrPipe()
	testkit.Must(t, err)
	testkit.Must(t, server.Start())
	t.Cleanup(func() {
		testkit.Must(t, server.Process.Signal(syscall.SIGTERM))
		testkit.Must(t, server.Wait())
	})
	return func() (addresses map[string]string) {
		testkit.Must(t, json.NewDecoder(stdout).Decode(&addresses))
		return addresses
	}, bufio.NewScanner(stderr)
}

func TestPortsOpenAfterTheFirstModelInAServerSetUpByVariables(t *testing.T) {
	dir := t.TempDir()
	trainTinyRun(t, dir)
	testkit.Must(t, os.Mkdir(filepath.Join(dir, "base"), 0o777))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	testkit.Must(t, free.Close())
	announced, log := startServer(t, dir, []string{"STAGHORN_MODEL_BASE_PATH=base", "STAGHORN_MODEL_NAME=shapes", "STAGHORN_PORT=0",
		fmt.Sprint("STAGHORN_REST_API_PORT=", free.Addr().(*net.TCPAddr).Port)})
	if !log.Scan() || !strings.Contains(log.Text(), "found no version") {
		t.Fatalf("logged %q, want that there is no version", log.Text())
	}
	if early, err := net.Dial("tcp", free.Addr().String()); err == nil {
		early.Close()
		t.Error("the port is open before there is a model")
	}
	testkit.Must(t, os.Rename(filepath.Join(dir, "run"), filepath.Join(dir, "base", "1")))
	request, err := http.NewRequest(http.MethodGet, announced()["rest"]+"/v1/models/shapes", nil)
	testkit.Must(t, err)
	for host, want := range map[string]string{"localhost": "AVAILABLE", "other.example": "--allow_host"} {
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		testkit.Must(t, err)
		if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), want) {
			t.Errorf("as %s, got %s, want %s", host, body, want)
		}
		response.Body.Close()
	}
}

func TestAnEmptyListStartsAndSSLConfigLeavesRESTOff(t *testing.T) {
	dir := t.TempDir()
	certificate, key, _ := testCertificate(t)
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "models"), []byte("model_config_list {}"), 0o600))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "ssl"),
		fmt.Appendf(nil, "server_cert: %q server_key: %q custom_ca: %[1]q client_verify: true", certificate, key), 0o600))
	announced, _ := startServer(t, dir, nil, "--port=-1", "--model_config_file=models", "--ssl_config_file=ssl")
	if at := announced(); len(at) != 1 || at["grpc"] == "" {
		t.Errorf("listens at %v, want gRPC alone", at)
	}
}

func TestReadingAModelConfig(t *testing.T) {
	path := filepath.Join(t.TempDir(), "models.config")
	for text, want := range map[string][]serving.Model{
		"":                     nil, // which leaves a running server's models as they are
		"model_config_list {}": {},
		"\ufeff" + `model_config_list { # comment
		config { name: 'all' base_path: 'a' model_version_policy { all {} } version_labels { key: 'stable' value: 2 } }
		config { name: 'two' base_path: 'b' model_platform: 'tensorflow' model_version_policy { latest { num_versions: 2 } } }
		config { name: 'old' base_path: 'c' model_version_policy { specific { versions: 1 } } } }`: {
			{Name: "all", Path: "a", Latest: math.MaxInt, Labels: map[string]int64{"stable": 2}},
			{Name: "two", Path: "b", Latest: 2}, {Name: "old", Path: "c", Versions: []int64{1}}},
	} {
		testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
		if got, err := readModelConfig(path); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v, want %+v", text, got, err, want)
		}
	}
}
