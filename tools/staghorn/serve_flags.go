package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/savedmodels/serving"
)

// TensorFlow Serving's other flags. Those that only tune it are accepted with a warning. Those that
// change what is served, or to whom, are an error unless they have their default. A name that ends
// in ? takes no value.
var (
	tuningFlags = strings.Fields(`rest_api_num_threads grpc_max_threads grpc_channel_arguments num_load_threads num_unload_threads
		max_num_load_retries load_retry_interval_micros flush_filesystem_caches? tensorflow_inter_op_parallelism
		tensorflow_session_config_file per_process_gpu_memory_fraction enable_model_warmup? num_request_iterations_for_warmup
		remove_unused_fields_from_bundle_metagraph? xla_cpu_compilation_enabled? xla_gpu_compilation_enabled? enable_profiler?
		thread_pool_factory_config_file skip_initialize_tpu? enable_per_model_batching_parameters? num_tflite_pools
		num_tflite_interpreters_per_pool enable_signature_method_name_check?`)
	refusedFlags = map[string]string{"grpc_socket_path": "", "platform_config_file": "", "mixed_precision": "", "saved_model_tags": "serve",
		"use_alts_credentials?": "false", "prefer_tflite_model?": "false", "enable_serialization_as_tensor_content?": "false"}
	alwaysOnFlags = []string{"allow_version_labels_for_unavailable_models?", "enable_grpc_healthcheck_service?"}
)

type serveFlags struct {
	set     *pflag.FlagSet
	options serving.Options
	running *savedmodels.Options
	asJSON  *bool

	host                             string
	port, restPort                   int
	modelName, basePath, modelConfig string
	pollSeconds, configPollSeconds   int
	timeoutMilliseconds, maxBodyMiB  int
	batching, monitoring             string
	anyOrigin                        bool
	tokenFile, cert, key, sslConfig  string
}

func addServeFlags(command *cobra.Command) *serveFlags {
	set, limits := command.Flags(), serving.DefaultLimits()
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "tensorflow_intra_op_parallelism" || name == "tensorflow_session_parallelism" {
			return "threads"
		}
		return pflag.NormalizedName(strings.ReplaceAll(name, "-", "_"))
	})
	f := &serveFlags{set: set}
	set.StringVar(&f.host, "host", "127.0.0.1", "the address to listen on; 0.0.0.0 is every interface")
	set.IntVar(&f.port, "port", 8500, "the port for gRPC; 0 is none, -1 any free one")
	set.IntVar(&f.restPort, "rest_api_port", 8501, "the port for REST and the page; 0 is none, -1 any free one")
	set.StringVar(&f.modelName, "model_name", "", "the model's name in requests (default: that of MODEL)")
	set.StringVar(&f.basePath, "model_base_path", "", "a folder of versions, in place of MODEL")
	set.StringVar(&f.modelConfig, "model_config_file", "", "TensorFlow Serving's list of models, in place of MODEL")
	set.IntVar(&f.configPollSeconds, "model_config_file_poll_wait_seconds", 0, "how often to read that list again; 0 is never")
	set.IntVar(&f.pollSeconds, "file_system_poll_wait_seconds", 1, "how often to look for new versions; 0 is never")
	set.BoolVar(&f.options.BatchSignatures, "enable_batching", false, "also batch SavedModels whose layers are unknown; all others always are")
	set.StringVar(&f.batching, "batching_parameters_file", "", "TensorFlow Serving's file, for max_batch_size and max_enqueued_batches")
	set.StringVar(&f.monitoring, "monitoring_config_file", "", "TensorFlow Serving's file, for a further path of the metrics")

	set.IntVar(&f.timeoutMilliseconds, "rest_api_timeout_in_ms", int(limits.Timeout.Milliseconds()), "the longest that a request may take, on both protocols")
	set.IntVar(&f.maxBodyMiB, "max_body_mib", limits.MaxBody>>20, "the largest request, after gzip")
	set.IntVar(&f.options.MaxPixels, "max_pixels", limits.MaxPixels, "the most pixels of a photo")
	set.IntVar(&f.options.MaxInstances, "max_instances", limits.MaxInstances, "the most rows or photos of a request")
	set.IntVar(&f.options.MaxBatch, "max_batch_size", limits.MaxBatch, "the most rows that run together")
	set.IntVar(&f.options.MaxQueue, "max_queue", limits.MaxQueue, "the most requests in progress; further ones get 503")

	set.StringVar(&f.tokenFile, "token_file", "", "a file with the bearer token that clients must send (or set STAGHORN_TOKEN)")
	set.StringVar(&f.cert, "tls_cert", "", "a PEM certificate, for TLS on both protocols")
	set.StringVar(&f.key, "tls_key", "", "the PEM key of --tls_cert")
	set.StringVar(&f.sslConfig, "ssl_config_file", "", "TensorFlow Serving's file, for TLS on gRPC; REST is then off unless its port is given")
	set.StringSliceVar(&f.options.AllowHosts, "allow_host", nil, "a name under which browsers or a local proxy reach the server")
	set.StringSliceVar(&f.options.AllowOrigins, "allow_origin", nil, "another site whose pages may call the server, as in https://example.com")
	set.BoolVar(&f.anyOrigin, "rest_api_enable_cors_support", false, "let the pages of every site call the server")
	set.VisitAll(markSetting)

	f.running, f.asJSON = runningFlags(command), jsonFlag(command)

	for _, name := range append(tuningFlags, alwaysOnFlags...) {
		addHidden(set, name, "")
	}
	for name, value := range refusedFlags {
		addHidden(set, name, value)
	}
	return f
}

func addHidden(set *pflag.FlagSet, name, value string) {
	name, isSwitch := strings.CutSuffix(name, "?")
	set.String(name, value, "")
	flag := set.Lookup(name)
	if flag.Hidden = true; isSwitch {
		flag.NoOptDefVal = "true"
	}
}

func (f *serveFlags) nameUnsupported() error {
	for _, name := range tuningFlags {
		if flag := f.set.Lookup(strings.TrimSuffix(name, "?")); flag.Changed {
			notify("Warning: --" + flag.Name + " is not supported, and has no effect")
		}
	}
	var err error
	for name, value := range refusedFlags {
		if flag := f.set.Lookup(strings.TrimSuffix(name, "?")); flag.Value.String() != value {
			err = errors.Join(err, fmt.Errorf("--%s=%s is not supported; remove it", flag.Name, flag.Value))
		}
	}
	return err
}

// resolve reads the files that the flags name.
func (f *serveFlags) resolve() (options serving.Options, err error) {
	if err := f.nameUnsupported(); err != nil {
		return options, err
	}
	if f.sslConfig != "" && f.source("rest_api_port") == fromDefault { // REST would be a way around it
		f.restPort = 0
	} else if f.sslConfig != "" && f.restPort != 0 {
		notify("Warning: --ssl_config_file holds for gRPC alone, and not for --rest_api_port")
	}
	if f.maxBodyMiB >= 2048 {
		return options, fmt.Errorf("--max_body_mib must be under 2048, got %d", f.maxBodyMiB)
	}
	if f.port == 0 && f.restPort == 0 {
		return options, errors.New("--port and --rest_api_port cannot both be 0")
	}
	options = f.options
	options.Options, options.MaxBody = *f.running, f.maxBodyMiB<<20
	options.Timeout, options.Poll = time.Duration(f.timeoutMilliseconds)*time.Millisecond, time.Duration(cmp.Or(f.pollSeconds, -1))*time.Second
	options.Reword = inFlags
	if f.anyOrigin && f.source("rest_api_enable_cors_support") >= f.source("allow_origin") {
		options.AllowOrigins = []string{"*"}
	}
	if f.batching != "" {
		unused, err := readBatchingParameters(f.batching, &options.Limits)
		if err != nil {
			return options, about("batching_parameters_file", err)
		}
		if f.source("max_batch_size") > f.source("batching_parameters_file") {
			options.MaxBatch = f.options.MaxBatch
		}
		if f.source("max_queue") > f.source("batching_parameters_file") {
			options.MaxQueue = f.options.MaxQueue
		}
		if unused != nil {
			notify(fmt.Sprintf("Warning: %s: these keys are not supported, and have no effect: %s", f.batching, strings.Join(unused, ", ")))
		}
	}
	if f.monitoring != "" {
		if options.MetricsPath, err = readMonitoringConfig(f.monitoring); err != nil {
			return options, about("monitoring_config_file", err)
		}
	}
	options.Token, err = f.token()
	return options, err
}

const tokenVariable = "STAGHORN_TOKEN"

// tokenIsInFile reports whether token_file is set, and beats the token's own variable.
func tokenIsInFile(set *pflag.FlagSet) bool {
	_, exported := os.LookupEnv(tokenVariable)
	from := sourceOf(set.Lookup("token_file"))
	return from > fromFile || from == fromFile && !exported
}

// token refuses an empty one, which would leave the server open.
func (f *serveFlags) token() (string, error) {
	token, wanted := os.LookupEnv(tokenVariable)
	origin := tokenVariable
	if tokenIsInFile(f.set) {
		content, err := readSmallFile(f.tokenFile)
		if origin = "--token_file"; err != nil {
			return "", about("token_file", err)
		}
		token, wanted = string(content), true
	}
	token = strings.TrimSpace(token)
	if wanted && (token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		return "", fmt.Errorf("the token of %s must be one word of ASCII, and not empty", origin)
	}
	return token, nil
}

func (f *serveFlags) tls() (rest, rpc *tls.Config, err error) {
	if (f.cert == "") != (f.key == "") {
		return nil, nil, errors.New("--tls_cert and --tls_key must be given together")
	}
	if f.cert != "" {
		certificate, err := tls.LoadX509KeyPair(f.cert, f.key)
		if err != nil {
			return nil, nil, fmt.Errorf("--tls_cert and --tls_key: %w", err)
		}
		rest = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	if f.sslConfig == "" {
		return rest, rest, nil
	}
	rpc, err = readSSLConfig(f.sslConfig)
	return rest, rpc, about("ssl_config_file", err)
}

func (f *serveFlags) source(name string) source { return sourceOf(f.set.Lookup(name)) }

// about says which flag an error, if any, is about.
func about(flag string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("--%s: %w", flag, err)
}

// inFlags puts the flags in place of the library's fields, and adds the advice that other commands give.
func inFlags(message string) string {
	for _, known := range flagAdvice {
		if strings.HasSuffix(message, known.cause.Error()) {
			message += ", " + known.advice
		}
	}
	return flagsForFields.Replace(message)
}

var flagsForFields = strings.NewReplacer("Options.AllowHosts", "--allow_host", "Options.AllowOrigins", "--allow_origin",
	"Limits.MaxPixels", "--max_pixels", "Limits.MaxBatch", "--max_batch_size")

var flagInText = regexp.MustCompile(`--\w+`)

// reworded names each setting in an error as the user gave it.
func (f *serveFlags) reworded(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(flagInText.ReplaceAllStringFunc(inFlags(err.Error()), func(name string) string {
		if flag := f.set.Lookup(name[2:]); flag != nil {
			return nameOf(flag)
		}
		return name
	}))
}

func (f *serveFlags) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attribute slog.Attr) slog.Attr {
		if err, is := attribute.Value.Any().(error); is {
			return slog.Any(attribute.Key, f.reworded(err))
		}
		return attribute
	}}))
}
