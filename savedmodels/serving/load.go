package serving

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/savedmodels/explain"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/bundle"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	corepb "github.com/wamuir/graft/tensorflow/core/protobuf/for_core_protos_go_proto"
)

// version is one version of a model, running.
type version struct {
	model  string
	number int64
	stamp  stamp

	stored     map[string]*corepb.SignatureDef
	signatures map[string]*signature
	// layers runs the layer graph, if there is one.
	layers *signature
	// photos runs images that classifier's recipe has prepared; it is nil for a model that takes the
	// files themselves. Without a classifier, noPhotos says why.
	photos     *batcher
	classifier *savedmodels.Classifier
	noPhotos   error

	explaining sync.Mutex
	explainer  *explain.Explainer // started at its first use

	users   sync.WaitGroup
	closers []func() error
}

func (v *version) close() error {
	var err error
	for _, closer := range v.closers {
		err = errors.Join(err, closer())
	}
	if v.explainer != nil {
		err = errors.Join(err, v.explainer.Close())
	}
	return err
}

// loader starts a version.
type loader struct {
	*version
	server *Server
}

// load starts a version, and runs it once, which both warms and tries it.
func (s *Server) load(model string, number int64, source savedmodels.Source) (_ *version, err error) {
	l := loader{&version{model: model, number: number, signatures: map[string]*signature{}}, s}
	defer func() {
		if s.logPanic(err); err != nil {
			err = errors.Join(err, l.close())
		}
	}()
	defer catchPanic(&err)
	start := l.startKerasFile
	if source.IsSavedModel {
		start = l.startSavedModel
	}
	if err := start(source); err != nil {
		return nil, err
	}
	return l.version, nil
}

func (l loader) newBatcher(run runFunc, batched bool) *batcher {
	b := &batcher{run: run, lanes: l.server.options.Threads, slots: l.server.slots, observe: l.server.metrics.batchRows.WithLabelValues(l.model).Observe}
	if batched {
		b.maxRows, b.lanes = l.server.options.MaxBatch, 1
	}
	return b
}

func (l loader) startKerasFile(source savedmodels.Source) error {
	description, err := savedmodels.Read(source.Path, l.server.options.Options)
	if err != nil {
		return err
	}
	if err := l.startDescribed(description); err != nil {
		return err
	}
	stored := layersSignature(description.Model) // that of the model's export
	l.stored = map[string]*corepb.SignatureDef{defaultSignature: stored, "serve": stored}
	for name := range l.stored {
		l.signatures[name] = newSignature(name, stored, nil)
		l.signatures[name].batcher = l.layers.batcher
	}
	if l.classifier != nil && l.classifier.CheckBytesSignature() == nil {
		l.addBytesSignature(stored)
	}
	return nil
}

func layersSignature(model *layers.Model) *corepb.SignatureDef {
	end := func(key string, node *layers.Node) map[string]*corepb.TensorInfo {
		return map[string]*corepb.TensorInfo{key: {
			Encoding: &corepb.TensorInfo_Name{Name: node.Name + ":0"}, Dtype: floatType, TensorShape: shapeProto(node.Shape.Batched())}}
	}
	return &corepb.SignatureDef{Inputs: end(model.Input().Name, model.Input()), Outputs: end(bundle.OutputName, model.Output()),
		MethodName: "tensorflow/serving/predict"} //nolint:staticcheck // clients still read it
}

// startDescribed starts what takes photos, and the layer graph, as far as the model has them.
func (l loader) startDescribed(description *savedmodels.Description) error {
	options := l.server.options.Options
	l.classifier, l.noPhotos = savedmodels.New(description, options)
	if l.noPhotos != nil && description.Preprocess != nil && !errors.Is(l.noPhotos, savedmodels.ErrOutputsUnknown) {
		return l.noPhotos // it has a recipe, so it is meant for photos
	}
	var run runFunc
	if l.noPhotos == nil {
		l.closers, description = append(l.closers, l.classifier.Close), &l.classifier.Description
		if !description.TakesFiles() {
			run = classifierRun(l.classifier)
			l.photos = l.newBatcher(run, true)
		}
	}
	for _, warning := range description.Warnings {
		l.server.options.Log.Warn(warning, "model", l.model, "version", l.number)
	}
	model := description.Model
	if model == nil {
		return nil
	}
	l.layers = newSignature(defaultSignature, layersSignature(model), nil)
	if l.layers.batcher = l.photos; run == nil {
		predictor, err := network.NewPredictor(model, network.Options{
			Device: l.server.options.device, Threads: options.Threads, StockOps: options.StockOps, Int8: description.Int8})
		if err != nil {
			return err
		}
		l.closers, l.layers.batcher = append(l.closers, predictor.Close), l.newBatcher(predictorRun(predictor), true)
	}
	return l.layers.try()
}

func classifierRun(classifier *savedmodels.Classifier) runFunc {
	image, scores := classifier.Recipe.Shape(), layers.Shape{classifier.Outputs()}.Batched()
	if classifier.Model != nil {
		scores = classifier.Model.Output().Shape.Batched()
	}
	return func(inputs [][]tensor) ([]tensor, error) {
		batch, err := stack(inputs[0], image[:]...)
		if err != nil {
			return nil, err
		}
		defer batch.Free()
		prediction, err := classifier.Predict(batch)
		return []tensor{floatTensor(slices.Clip(prediction.Output), withRows(scores, batch.Shape()[0])...)}, err
	}
}

func predictorRun(predictor *network.Predictor) runFunc {
	return func(inputs [][]tensor) ([]tensor, error) {
		batch, err := stack(inputs[0])
		if err != nil {
			return nil, err
		}
		defer batch.Free()
		output, err := predictor.Output(batch)
		if err != nil {
			return nil, err
		}
		defer output.Free()
		return []tensor{copyOut(output)}, nil
	}
}

// startSavedModel runs each signature in TensorFlow, except those that prove to be the layer graph.
func (l loader) startSavedModel(source savedmodels.Source) error {
	saved, err := bundle.Read(source.Path)
	if err != nil {
		return err
	}
	if err := source.CheckArrived(saved); err != nil {
		return err
	}
	session, values, err := saved.Start(tf.SessionOptions{Device: l.server.options.device, Threads: l.server.options.Threads})
	if err != nil {
		return err
	}
	l.closers = append(l.closers, session.Close)
	description, err := savedmodels.Read(source.Path, l.server.options.Options)
	if err == nil {
		err = l.startDescribed(description)
	} else if _, noClassifier := saved.Signature(); noClassifier != nil {
		l.noPhotos, err = noClassifier, nil
	}
	if err != nil {
		return err
	}
	l.stored = saved.Signatures()
	needsSession := false
	for name, stored := range l.stored {
		if name == "__saved_model_init_op" {
			continue
		}
		s := newSignature(name, stored, values)
		batched := l.server.options.BatchSignatures && !slices.ContainsFunc(slices.Concat(s.inputs, s.outputs), func(p port) bool { return !p.hasRows() })
		s.batcher, l.signatures[name] = l.newBatcher(sessionRun(session, s), batched), s
		if l.layers != nil && s.hasPortsOf(l.layers) && (saved.WrittenByStaghorn() || s.agreesWith(l.layers)) {
			s.batcher = l.layers.batcher
			continue
		}
		if name == bundle.BytesSignature && saved.WrittenByStaghorn() && l.layers != nil && l.classifier != nil && len(s.inputs) == 1 {
			s.takeFiles = l.classifyFiles
			continue
		}
		s.allowRows()
		if needsSession = true; name == defaultSignature || len(l.stored) == 1 {
			if err := s.try(); err != nil {
				return err
			}
		}
	}
	if !needsSession {
		return session.Close()
	}
	return nil
}

func sessionRun(session *tf.Session, s *signature) runFunc {
	var fetches []tf.Value
	for _, output := range s.outputs {
		fetches = append(fetches, output.value)
	}
	return func(inputs [][]tensor) ([]tensor, error) {
		feeds := make([]tf.Feed, len(inputs))
		for i, parts := range inputs {
			batch, err := stack(parts)
			if err != nil {
				return nil, err
			}
			defer batch.Free()
			feeds[i] = tf.Feed{Input: s.inputs[i].value, Tensor: batch}
		}
		results, err := session.Run(feeds, fetches)
		if errors.Is(err, tf.ErrOutOfMemory) {
			return nil, err
		} else if err != nil {
			return nil, invalid("%v", err) // the model has been tried, so the input is at fault
		}
		defer tf.Free(results...)
		outputs := make([]tensor, len(results))
		for i, result := range results {
			outputs[i] = copyOut(result)
		}
		return outputs, nil
	}
}

// maxTrialValues bounds a made-up input.
const maxTrialValues = 64 << 20

// runMadeUp runs one sample of values up to top. It returns nothing where no input can be made up:
// for strings, integers and open sizes.
func (s *signature) runMadeUp(top float32) ([]tensor, error) {
	var inputs [][]tensor
	for _, input := range s.inputs {
		shape := input.shape
		if input.hasRows() {
			shape = withRows(shape, 1)
		}
		count, err := tf.Elements(shape)
		if err != nil || count == 0 || count > maxTrialValues || input.dtype != floatType || !input.ranked {
			return nil, nil
		}
		values := make([]float32, count)
		for i := range values {
			values[i] = top * float32(1+i*i%251) / 251
		}
		inputs = append(inputs, []tensor{floatTensor(values, shape...)})
	}
	if s.refusal != nil || inputs == nil {
		return nil, nil
	}
	return s.batcher.run(inputs)
}

func (s *signature) try() error {
	outputs, err := s.runMadeUp(1)
	if err != nil {
		return fmt.Errorf("a trial prediction failed: %s", messageOf(err))
	}
	for _, output := range outputs {
		if output.dtype == floatType && slices.ContainsFunc(output.floats(), func(value float32) bool { return value != value }) {
			return errors.New("a trial prediction gave NaN; the weights are damaged, or training diverged")
		}
	}
	return nil
}

func (s *signature) hasPortsOf(other *signature) bool {
	same := func(a, b port) bool { return a.dtype == b.dtype && slices.Equal(a.shape, b.shape) }
	return slices.EqualFunc(s.inputs, other.inputs, same) && slices.EqualFunc(s.outputs, other.outputs, same)
}

// agreesWith reports whether s computes what the layer graph does. A SavedModel can hold both a layer
// graph and a signature that does more, such as scaling its input first.
func (s *signature) agreesWith(graph *signature) bool {
	for _, top := range []float32{1, 255} {
		want, wantErr := s.runMadeUp(top)
		got, gotErr := graph.runMadeUp(top)
		if errors.Join(wantErr, gotErr) != nil || want == nil || got == nil || len(want[0].data) == 0 {
			return false
		}
		largest := float64(max(slices.Max(want[0].floats()), -slices.Min(want[0].floats())))
		near := func(a, b float32) bool { return math.Abs(float64(a-b)) <= 2e-3*math.Abs(float64(b))+1e-5*largest }
		if !slices.EqualFunc(got[0].floats(), want[0].floats(), near) {
			return false
		}
	}
	return true
}
