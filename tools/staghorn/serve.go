package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/savedmodels/serving"
)

func serveCommand() *cobra.Command {
	command := &cobra.Command{Use: "serve [MODEL|BASE]", Short: "Serve models: TensorFlow Serving's API, posted photos and an upload page", Args: takes(0, 1)}
	flags := addServeFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := serve(command.Context(), flags, args); !errors.Is(err, context.Canceled) {
			return flags.reworded(err)
		}
		return nil
	}
	return command
}

func serve(ctx context.Context, flags *serveFlags, args []string) error {
	options, err := flags.resolve()
	if err != nil {
		return err
	}
	models, err := flags.models(args)
	if err != nil {
		return err
	}
	// Like TensorFlow Serving, wait for a model that its flags name. A MODEL that cannot be served is a mistake.
	options.WaitForModels, options.Log = len(args) == 0, flags.logger()
	// Go looks at the network only every 10 ms while all its threads compute, so it gets one more.
	options.Threads = cmp.Or(options.Threads, runtime.GOMAXPROCS(0))
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	var rest, rpc serving.Listener
	if rest.TLS, rpc.TLS, err = flags.tls(); err != nil {
		return err
	}
	server, err := serving.New(models, options)
	if err != nil {
		return err
	}
	defer server.Close()
	if flags.modelConfig != "" && flags.configPollSeconds > 0 {
		go followConfig(ctx, server, flags, options.Log)
	}
	// Deployments take an open port to mean that the server can answer.
	if err := server.AwaitModel(ctx); err != nil {
		return err
	}
	if rest.Listener, err = listen(flags.host, flags.restPort, "rest_api_port"); err != nil {
		return err
	}
	if rpc.Listener, err = listen(flags.host, flags.port, "port"); err != nil {
		return err
	}
	if err := announce(rest, rpc, options.Token != "", *flags.asJSON); err != nil {
		return err
	}
	return server.Serve(ctx, rest, rpc)
}

// models returns what one of MODEL, --model_base_path and --model_config_file names. One on the
// command line beats a variable, and that beats the settings file.
func (f *serveFlags) models(args []string) ([]serving.Model, error) {
	base, list := f.source("model_base_path"), f.source("model_config_file")
	if base < fromFlag && (len(args) > 0 || base < list) {
		f.basePath = ""
	}
	if list < fromFlag && (len(args) > 0 || list < base) {
		f.modelConfig = ""
	}
	switch {
	case len(args) == 0 && f.modelConfig != "":
		if f.basePath != "" || f.modelName != "" { // TensorFlow Serving's image always passes them
			notify("Warning: --model_name and --model_base_path have no effect beside --model_config_file")
		}
		models, err := readModelConfig(f.modelConfig)
		return models, about("model_config_file", err)
	case len(args) == 0 && f.basePath != "":
		return []serving.Model{{Name: cmp.Or(f.modelName, "default"), Path: f.basePath}}, nil
	case len(args) == 0 || f.basePath != "" || f.modelConfig != "":
		return nil, errors.New("name what to serve in one way: as MODEL, with --model_base_path, or with --model_config_file")
	}
	path, err := filepath.Abs(args[0])
	name := filepath.Base(path)
	for _, ending := range []string{".h5", ".hdf5", ".keras"} {
		name = strings.TrimSuffix(name, ending)
	}
	return []serving.Model{{Name: cmp.Or(f.modelName, name), Path: args[0]}}, err
}

// listen takes no port for 0, as TensorFlow Serving does, and any free one for -1.
func listen(host string, port int, flag string) (net.Listener, error) {
	if port == 0 {
		return nil, nil
	}
	if port == -1 {
		port = 0
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --%s or --host", err, flag)
	}
	return listener, nil
}

func announce(rest, rpc serving.Listener, hasToken, asJSON bool) error {
	addresses, local := map[string]string{}, true
	for protocol, listener := range map[string]serving.Listener{"rest": rest, "grpc": rpc} {
		if listener.Listener != nil {
			addresses[protocol] = listener.Addr().String()
			local = local && listener.Addr().(*net.TCPAddr).IP.IsLoopback()
		}
	}
	if rest.Listener != nil {
		addresses["rest"] = map[bool]string{false: "http://", true: "https://"}[rest.TLS != nil] + addresses["rest"]
	}
	if local {
		notify("Only this machine can connect. For other machines, and in a container, add --host=0.0.0.0 or set STAGHORN_HOST.")
	} else if !hasToken {
		notify("Warning: whoever can reach this machine can use the models; --token_file asks them for a token")
	}
	if asJSON {
		return printJSON(addresses)
	}
	return printTable(os.Stdout, [][]any{{"Page and REST API", cmp.Or(addresses["rest"], "off")}, {"gRPC", cmp.Or(addresses["grpc"], "off")}})
}

// followConfig reads the list of models again and again. One that cannot be read changes nothing.
func followConfig(ctx context.Context, server *serving.Server, flags *serveFlags, log *slog.Logger) {
	reported := ""
	for range time.Tick(time.Duration(flags.configPollSeconds) * time.Second) {
		models, err := readModelConfig(flags.modelConfig)
		if models != nil {
			err = server.SetModels(models)
		}
		if ctx.Err() != nil {
			return
		}
		if err != nil && err.Error() != reported {
			log.Warn("the models stay as they were", "error", err)
		}
		reported = fmt.Sprint(err)
	}
}
