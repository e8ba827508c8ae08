// Package bundle reads, starts and writes the files of TensorFlow's SavedModel format.
package bundle

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/bounded"
	corepb "github.com/wamuir/graft/tensorflow/core/protobuf/for_core_protos_go_proto"
	"google.golang.org/protobuf/proto"
)

// File is the file that makes a folder a SavedModel.
const File = "saved_model.pb"

// DefaultSignature is the name of the signature that servers use unless told otherwise.
const DefaultSignature = "serving_default"

const (
	servingTag    = "serve"
	initSignature = "__saved_model_init_op"
	maxProtoBytes = 1<<31 - 1
)

func checkpointPrefix(dir string) string { return filepath.Join(dir, "variables", "variables") }

// SavedModel is a SavedModel's graph, read as data. Nothing in it runs until [SavedModel.Start].
type SavedModel struct {
	dir  string
	meta *corepb.MetaGraphDef
}

// Read reads the graph for serving from a SavedModel folder.
func Read(dir string) (*SavedModel, error) {
	dir, err := filepath.Abs(dir) // TensorFlow would take a relative "gs://x" for an address
	if err != nil {
		return nil, err
	}
	serialized, err := bounded.ReadFile(filepath.Join(dir, File), maxProtoBytes)
	if err != nil {
		return nil, err
	}
	var saved corepb.SavedModel
	if err := proto.Unmarshal(serialized, &saved); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", File, err)
	}
	var serving []*corepb.MetaGraphDef
	for _, meta := range saved.MetaGraphs {
		if slices.Contains(meta.GetMetaInfoDef().GetTags(), servingTag) || len(saved.MetaGraphs) == 1 {
			serving = append(serving, meta)
		}
	}
	if serving == nil {
		return nil, fmt.Errorf("%s holds no graph with the tag %q", File, servingTag)
	}
	// Further tags mark the graphs for a GPU or TPU.
	return &SavedModel{dir, slices.MinFunc(serving, func(a, b *corepb.MetaGraphDef) int {
		return len(a.GetMetaInfoDef().GetTags()) - len(b.GetMetaInfoDef().GetTags())
	})}, nil
}

// RootMetadata returns the JSON in which Keras described the model up to TensorFlow 2.4, or "".
func (m *SavedModel) RootMetadata() string {
	for _, root := range m.meta.GetObjectGraphDef().GetNodes() {
		return root.GetUserObject().GetMetadata() //nolint:staticcheck // old files are what it is read for
	}
	return ""
}

// Signatures returns the model's signatures by name, as stored. They must not be changed.
func (m *SavedModel) Signatures() map[string]*corepb.SignatureDef { return m.meta.SignatureDef }
