package serving

import (
	"slices"

	"github.com/staghorn-ml/staghorn/savedmodels/internal/bundle"
	corepb "github.com/wamuir/graft/tensorflow/core/protobuf/for_core_protos_go_proto"
	"google.golang.org/protobuf/proto"
)

// addBytesSignature gives a Keras file the signature for files that its export has, beside the one for tensors.
func (v *version) addBytesSignature(forTensors *corepb.SignatureDef) {
	stored := proto.CloneOf(forTensors)
	stored.Inputs = map[string]*corepb.TensorInfo{bundle.BytesInput: {
		Encoding: &corepb.TensorInfo_Name{Name: bundle.BytesInput + ":0"}, Dtype: stringType, TensorShape: shapeProto([]int{-1})}}
	s := newSignature(bundle.BytesSignature, stored, nil)
	s.takeFiles = v.classifyFiles
	v.stored[s.name], v.signatures[s.name] = stored, s
}

// classifyFiles stands in for the signature of Staghorn's SavedModels that takes files. The model's own
// classifier keeps to the server's limits on photos, reads every format, and needs no second copy of the weights.
func (v *version) classifyFiles(q *activeRequest, files tensor) ([]tensor, error) {
	photos, scores := make([]photo, len(files.strings)), make([][]float32, len(files.strings))
	for i, file := range files.strings {
		photos[i].file = []byte(file)
	}
	q.forEachPhoto(photos, func(i int) error {
		result, err := v.classifier.Classify(q.ctx, photos[i].file)
		scores[i] = result.Scores
		return err
	})
	for _, p := range photos {
		if p.err != nil {
			return nil, p.err
		}
	}
	return []tensor{floatTensor(slices.Concat(scores...), withRows(v.layers.outputs[0].shape, len(photos))...)}, nil
}
