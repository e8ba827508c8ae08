package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/savedmodels/serving"
	configpb "github.com/wamuir/graft/tensorflow/serving/config_go_proto"
	batchingpb "github.com/wamuir/graft/tensorflow/serving/servables/tensorflow_go_proto"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// readSmallFile also reads a pipe, which is how secrets are often handed over.
func readSmallFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := bounded.ReadAll(file, path, 16<<20)
	return bytes.TrimPrefix(content, []byte("\ufeff")), err
}

// TensorFlow Serving's configuration files are protocol buffers in text form.
func readTextProto(path string, into proto.Message) error {
	text, err := readSmallFile(path)
	if err != nil {
		return err
	}
	if err := prototext.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s must be a %s in protobuf's text form, saved as UTF-8: %w", path, into.ProtoReflect().Descriptor().Name(), err)
	}
	return nil
}

// readModelConfig reads TensorFlow Serving's --model_config_file. The models are nil for a file
// without a list, such as one that is being written.
func readModelConfig(path string) ([]serving.Model, error) {
	var stored configpb.ModelServerConfig
	if err := readTextProto(path, &stored); err != nil {
		return nil, err
	}
	if stored.GetCustomModelConfig() != nil {
		return nil, fmt.Errorf("%s: custom_model_config is not supported; write a model_config_list", path)
	} else if stored.GetModelConfigList() == nil {
		return nil, nil
	}
	models := []serving.Model{}
	for _, entry := range stored.GetModelConfigList().GetConfig() {
		if entry.ModelPlatform != "" && entry.ModelPlatform != "tensorflow" {
			return nil, fmt.Errorf("%s: model_platform must be \"tensorflow\", got %q", path, entry.ModelPlatform)
		}
		if entry.LoggingConfig != nil {
			return nil, fmt.Errorf("%s: logging_config is not supported; remove it from the model %q", path, entry.Name)
		}
		policy := entry.ModelVersionPolicy
		model := serving.Model{Name: entry.Name, Path: entry.BasePath, Labels: entry.VersionLabels,
			Latest: int(policy.GetLatest().GetNumVersions()), Versions: policy.GetSpecific().GetVersions()}
		if policy.GetAll() != nil {
			model.Latest = math.MaxInt
		}
		models = append(models, model)
	}
	return models, nil
}

// readBatchingParameters sets the batch and queue limits from TensorFlow Serving's
// --batching_parameters_file, and returns the file's other keys, which have no effect.
func readBatchingParameters(path string, l *serving.Limits) (unused []string, err error) {
	var stored batchingpb.BatchingParameters
	if err := readTextProto(path, &stored); err != nil {
		return nil, err
	}
	if stored.MaxBatchSize != nil {
		l.MaxBatch = int(stored.MaxBatchSize.Value)
	}
	if stored.MaxEnqueuedBatches != nil {
		l.MaxQueue = int(min(stored.MaxEnqueuedBatches.Value, math.MaxInt32)) * min(l.MaxBatch, math.MaxInt32)
	}
	for field := range stored.ProtoReflect().Range {
		if !slices.Contains([]protoreflect.Name{"max_batch_size", "max_enqueued_batches"}, field.Name()) {
			unused = append(unused, string(field.Name()))
		}
	}
	slices.Sort(unused)
	return unused, nil
}

// readMonitoringConfig returns the path of the metrics in TensorFlow Serving's --monitoring_config_file.
func readMonitoringConfig(path string) (string, error) {
	var stored configpb.MonitoringConfig
	err := readTextProto(path, &stored)
	return stored.GetPrometheusConfig().GetPath(), err
}

// readSSLConfig reads TensorFlow Serving's --ssl_config_file.
func readSSLConfig(path string) (*tls.Config, error) {
	var stored configpb.SSLConfig
	if readTextProto(path, &stored) != nil { // its message could quote the key
		return nil, fmt.Errorf("%s must be a readable SSLConfig in protobuf's text form", path)
	}
	certificate, err := tls.X509KeyPair([]byte(stored.ServerCert), []byte(stored.ServerKey))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	settings := &tls.Config{Certificates: []tls.Certificate{certificate}}
	if stored.ClientVerify {
		settings.ClientAuth, settings.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if !settings.ClientCAs.AppendCertsFromPEM([]byte(stored.CustomCa)) {
			return nil, fmt.Errorf("%s: client_verify needs a certificate in custom_ca", path)
		}
	}
	return settings, nil
}
