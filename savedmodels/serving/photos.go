package serving

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"image/jpeg"
	"io"
	"mime"
	"mime/multipart"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels/explain"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// photo is a posted file, and then the answer for it.
type photo struct {
	Name       string    `json:"name,omitempty"`
	Label      string    `json:"label,omitempty"`
	Confidence float64   `json:"confidence,omitempty"`
	Labels     []string  `json:"labels,omitzero"` // nil unless the model is multi-label
	Scores     []float32 `json:"scores,omitempty"`
	Top        []guess   `json:"top,omitempty"`
	Overlay    string    `json:"overlay,omitempty"`
	Error      string    `json:"error,omitempty"`

	file []byte
	err  error
}

type guess struct {
	Label      string  `json:"label"`
	Confidence float64 `json:"confidence"`
}

const defaultTop = 5

func (c *restCall) predictImage() ([]byte, error) {
	photos, err := c.classifyPhotos()
	if err != nil {
		return nil, err
	}
	return c.writePhotos(photos)
}

// writePhotos gives a bad file its error in its row, and fails only if all are bad.
func (c *restCall) writePhotos(photos []photo) ([]byte, error) {
	if !slices.ContainsFunc(photos, func(p photo) bool { return p.err == nil }) {
		return nil, photos[0].err
	}
	for i, p := range photos {
		if p.err != nil {
			photos[i] = photo{Name: p.Name, Error: c.server.refusal(p.err).Message()}
		}
	}
	return json.Marshal(struct {
		Model       string  `json:"model"`
		Version     int64   `json:"version,string"`
		Predictions []photo `json:"predictions"`
	}{c.version.model, c.version.number, photos})
}

func (c *restCall) classifyPhotos() ([]photo, error) {
	v := c.version
	if v.noPhotos != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "%s takes no photos: %v", v.model, v.noPhotos)
	}
	stated := cmp.Or(c.request.URL.Query().Get("top"), strconv.Itoa(defaultTop))
	top, err := strconv.ParseUint(stated, 10, 31)
	if err != nil {
		return nil, invalid("top must be a number of classes, got %.20q", stated)
	}
	photos, err := c.readPhotos()
	if err != nil {
		return nil, err
	}
	if v.photos == nil {
		c.forEachPhoto(photos, func(i int) error {
			result, err := v.classifier.Classify(c.ctx, photos[i].file)
			if err == nil {
				err = v.answer(&photos[i], result.Scores, int(top))
			}
			return err
		})
		return photos, c.ctx.Err()
	}
	shape := v.classifier.Recipe.Shape()
	size := shape[0] * shape[1] * shape[2]
	room, err := c.buffer(4 * size * min(len(photos), c.server.options.MaxBatch))
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(photos, c.server.options.MaxBatch) {
		if c.ctx.Err() != nil {
			break
		}
		images := floatTensor(viewAs[float32](room)[:size*len(some)], append([]int{len(some)}, shape[:]...)...)
		c.forEachPhoto(some, func(i int) error {
			return v.classifier.Recipe.InputContext(c.ctx, images.rows(i, i+1).floats(), some[i].file)
		})
		if !slices.ContainsFunc(some, func(p photo) bool { return p.err == nil }) {
			continue
		}
		for i := range some {
			if some[i].err != nil { // its row holds whatever the buffer did
				clear(images.rows(i, i+1).data)
			}
		}
		outputs, err := v.photos.do(c.ctx, []tensor{images})
		if err != nil {
			return nil, err
		}
		for i := range some {
			if some[i].err == nil {
				some[i].err = v.answer(&some[i], outputs[0].rows(i, i+1).floats(), int(top))
			}
		}
	}
	return photos, c.ctx.Err()
}

// forEachPhoto calls decode for each photo that is within the limits, on as many threads as are
// free, and gives each photo its error.
func (q *activeRequest) forEachPhoto(photos []photo, decode func(i int) error) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < len(photos); i = int(next.Add(1)) - 1 {
			photos[i].err = photoError(q.decodeInSlot(photos[i].file, func() error { return decode(i) }))
		}
	}
	var helpers sync.WaitGroup
	for range min(len(photos), cap(q.server.slots)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}

func (q *activeRequest) decodeInSlot(file []byte, decode func() error) (err error) {
	defer catchPanic(&err)
	info, err := preprocessing.Probe(file)
	switch limit := q.server.options.MaxPixels; {
	case err != nil:
		return err
	case info.Width*info.Height > limit:
		return tooLarge("a photo may have at most %d pixels, got %dx%d", limit, info.Width, info.Height)
	case info.IsHuge():
		return q.server.hugeSlot.do(q.ctx, decode)
	}
	return q.server.slots.do(q.ctx, decode)
}

// photoError gives the faults of a file their codes.
func photoError(err error) error {
	switch {
	case errors.Is(err, preprocessing.ErrTooLarge):
		return tooLarge("%v", err)
	case errors.Is(err, preprocessing.ErrNotImage), errors.Is(err, preprocessing.ErrUnsupported), errors.Is(err, preprocessing.ErrDamaged):
		return invalid("%v", err)
	}
	return err
}

func (v *version) answer(p *photo, scores []float32, top int) error {
	if err := task.CheckOutputs(scores); err != nil {
		return err
	}
	best := v.classifier.Result(scores)
	p.Label, p.Confidence, p.Labels, p.Scores = best.Label, best.Confidence, best.Labels, scores
	for _, ranked := range v.classifier.Top(scores, top) {
		p.Top = append(p.Top, guess{ranked.Label, ranked.Confidence})
	}
	return nil
}

// readPhotos takes the files of a form, base64 files in JSON, or else the body as one file.
func (c *restCall) readPhotos() ([]photo, error) {
	if mediaType, parameters, _ := mime.ParseMediaType(c.request.Header.Get("Content-Type")); mediaType == "multipart/form-data" {
		return c.readForm(parameters["boundary"])
	}
	if newScanner(c.body).peek() != '{' {
		return []photo{{file: c.body}}, nil
	}
	inputs, _, err := c.readInputs(c.body, []port{{name: "image", dtype: stringType}})
	if status.Code(err) == codes.InvalidArgument {
		return nil, invalid(`photos in JSON are written {"instances": [{"b64": "..."}]}: %s`, messageOf(err))
	} else if err != nil {
		return nil, err
	}
	if err := cmp.Or(c.checkInstances(len(inputs[0].strings)), c.hold(len(c.body))); err != nil {
		return nil, err
	}
	photos := make([]photo, len(inputs[0].strings))
	for i, file := range inputs[0].strings {
		photos[i].file = []byte(file)
	}
	return photos, nil
}

// readForm takes each part that has a file name, under any field name.
func (c *restCall) readForm(boundary string) ([]photo, error) {
	room, err := c.buffer(len(c.body))
	if err != nil {
		return nil, err
	}
	var photos []photo
	form, files := multipart.NewReader(bytes.NewReader(c.body), boundary), bytes.NewBuffer(room[:0])
	for parts := 1; ; parts++ {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a form that is cut short
			break
		}
		if err == nil && part.FileName() != "" {
			start := files.Len()
			_, err = files.ReadFrom(part)
			photos = append(photos, photo{Name: part.FileName(), file: files.Bytes()[start:]})
		}
		if err != nil {
			return nil, invalid("cannot read the form: %v", err)
		}
		if err := c.checkInstances(parts); err != nil {
			return nil, err
		}
	}
	if photos == nil {
		return nil, invalid("the form has no file; with curl, write -F image=@photo.jpg")
	}
	return photos, nil
}

// explainImage is predictImage, with each photo's heat map overlay as a data URL.
func (c *restCall) explainImage() ([]byte, error) {
	photos, err := c.classifyPhotos()
	if err != nil {
		return nil, err
	}
	explainer, err := c.version.startedExplainer(c.server.options.Threads)
	if err != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "%s cannot explain: %v", c.version.model, err)
	}
	for i, p := range photos {
		if p.err != nil {
			continue
		}
		explanation, err := explainer.Explain(c.ctx, p.file, explain.Predicted)
		if err != nil {
			return nil, err
		}
		var picture bytes.Buffer
		if err := cmp.Or(jpeg.Encode(&picture, explanation.Overlay, &jpeg.Options{Quality: 90}), c.hold(3*picture.Len())); err != nil {
			return nil, err
		}
		photos[i].Overlay = "data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(picture.Bytes())
	}
	return c.writePhotos(photos)
}

func (v *version) startedExplainer(threads int) (_ *explain.Explainer, err error) {
	v.explaining.Lock()
	defer v.explaining.Unlock()
	if v.explainer == nil {
		v.explainer, err = explain.New(v.classifier, explain.Options{Threads: threads})
	}
	return v.explainer, err
}
