package serving

import "slices"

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
