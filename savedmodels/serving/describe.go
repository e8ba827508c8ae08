package serving

import (
	"slices"
	"strings"

	apipb "github.com/wamuir/graft/tensorflow/serving/apis_go_proto"
	tslpb "github.com/wamuir/graft/tensorflow/tsl/protobuf/for_core_protos_go_proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// spec says in a reply what answered.
func (v *version) spec(signature string) *apipb.ModelSpec {
	return &apipb.ModelSpec{Name: v.model, VersionChoice: &apipb.ModelSpec_Version{Version: wrapperspb.Int64(v.number)}, SignatureName: signature}
}

// modelStatus lists the versions that run, newest first, and then those that failed to load.
func (q *activeRequest) modelStatus(request *apipb.GetModelStatusRequest) (*apipb.GetModelStatusResponse, error) {
	spec := request.GetModelSpec()
	model := q.server.model(spec.GetName())
	if model == nil || len(model.versions)+len(model.failures) == 0 {
		return nil, notFound("Could not find any versions of model %.200s", spec.GetName())
	}
	var states []*apipb.ModelVersionStatus
	for _, number := range newestFirst(model.versions) {
		states = append(states, &apipb.ModelVersionStatus{Version: number, State: apipb.ModelVersionStatus_AVAILABLE, Status: &apipb.StatusProto{}})
	}
	for _, number := range newestFirst(model.failures) {
		if model.versions[number] == nil {
			states = append(states, &apipb.ModelVersionStatus{Version: number, State: apipb.ModelVersionStatus_END,
				Status: &apipb.StatusProto{ErrorCode: tslpb.Code_UNKNOWN, ErrorMessage: strings.ToValidUTF8(q.server.options.Reword(model.failures[number].err.Error()), "?")}})
		}
	}
	if spec.VersionChoice != nil {
		number, err := model.choose(spec)
		if err != nil {
			return nil, err
		}
		if states = slices.DeleteFunc(states, func(state *apipb.ModelVersionStatus) bool { return state.Version != number }); len(states) == 0 {
			return nil, notFound("Could not find version %d of model %s", number, model.Name)
		}
	}
	return &apipb.GetModelStatusResponse{ModelVersionStatus: states}, nil
}

const signaturesField = "signature_def"

func (q *activeRequest) modelMetadata(request *apipb.GetModelMetadataRequest) (*apipb.GetModelMetadataResponse, error) {
	if !slices.Equal(slices.Compact(request.MetadataField), []string{signaturesField}) {
		return nil, invalid("metadata_field must be [%q], got %.100q", signaturesField, strings.Join(request.MetadataField, ","))
	}
	v, err := q.use(request.GetModelSpec())
	if err != nil {
		return nil, err
	}
	signatures, err := anypb.New(&apipb.SignatureDefMap{SignatureDef: v.stored})
	return &apipb.GetModelMetadataResponse{ModelSpec: v.spec(""), Metadata: map[string]*anypb.Any{signaturesField: signatures}}, err
}

// listedModel is a model in the list. All but its name and versions is of the newest one that runs.
type listedModel struct {
	Name     string           `json:"name"`
	Versions []int64          `json:"versions"`
	Labels   map[string]int64 `json:"labels,omitempty"`
	Classes  []string         `json:"classes,omitempty"`
	// Thresholds has one for each class of a multi-label model.
	Thresholds []float64 `json:"thresholds,omitempty"`
	Photos     bool      `json:"photos"`
	Explains   bool      `json:"explains"`
	// FastPath says whether the default signature runs as a layer graph.
	FastPath bool `json:"fast_path"`
	// Reason says why it takes no photos.
	Reason string `json:"reason,omitempty"`
}

func (s *Server) listModels() []listedModel {
	listed := []listedModel{}
	for _, model := range s.snapshot() {
		entry := listedModel{Name: model.Name, Versions: append([]int64{}, newestFirst(model.versions)...), Labels: model.labels}
		if len(entry.Versions) == 0 {
			entry.Reason = model.problem.Error()
		} else {
			entry.describe(model.versions[entry.Versions[0]])
		}
		entry.Reason = s.options.Reword(entry.Reason)
		listed = append(listed, entry)
	}
	return listed
}

func (m *listedModel) describe(v *version) {
	usual := v.signatures[defaultSignature]
	m.FastPath = v.layers != nil && usual != nil && usual.batcher == v.layers.batcher
	if v.noPhotos != nil {
		m.Reason = v.noPhotos.Error()
		return
	}
	m.Classes, m.Photos, m.Explains = v.classifier.Classes, true, v.layers != nil
	m.Thresholds = v.classifier.Thresholds
}
