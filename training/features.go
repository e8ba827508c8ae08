package training

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/featurecache"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"github.com/staghorn-ml/staghorn/training/cluster"
)

const (
	// featureBatch is how many images pass the frozen prefix at once on a rank while its output is being
	// kept. It is fixed, so that a resumed run computes the same bits.
	featureBatch = 8
	// largestOnDisk is the most values for an image that go into the cache on disk. Larger features come
	// from early layers, and are about as quick to compute as to read.
	largestOnDisk = 256 << 10
)

// extractor gives the features of images: the output of a model's frozen prefix. It is not safe for concurrent use.
type extractor struct {
	prefix  *layers.Model
	options network.Options
	data    *dataset.Dataset
	ranks   *cluster.Group
	notify  func(format string, args ...any)

	predictor *network.Predictor   // nil until an image has to be computed
	onDisk    *featurecache.Bucket // nil: features are not kept between runs
	reserved  bool
}

// newExtractor returns an extractor for the layers up to end, as their weights now are. The caller closes it.
func (f *Fit) newExtractor(end *layers.Node) *extractor {
	return &extractor{prefix: f.Model.Until(end), options: f.onImages(), data: f.data, ranks: f.ranks, notify: f.notifyOnce}
}

// onImages says how a model that takes images is run.
func (f *Fit) onImages() network.Options {
	options := network.Options{Device: f.device, Threads: f.options.Threads, StockOps: f.options.StockOps}
	if f.device.IsGPU() || f.options.pixels {
		options.Pixels = f.data.Recipe.PixelScaling()
	}
	return options
}

// notifyOnce tells the user what the run has not said yet.
func (f *Fit) notifyOnce(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !slices.Contains(f.said, message) {
		f.said = append(f.said, message)
		f.options.notify("%s", message)
	}
}

// featuresOf returns the output of the frozen layers up to end, with a row for each image of the split.
// Every rank must call it, and gets all rows. The caller frees them.
func (f *Fit) featuresOf(ctx context.Context, split *dataset.Split, end *layers.Node) (*tf.Tensor, error) {
	e := f.newExtractor(end)
	defer e.close()
	e.useCache(f.featureCache)
	return e.matrix(ctx, split, f.extractionProgress(split))
}

func (f *Fit) extractionProgress(split *dataset.Split) func(done, total int) {
	return f.options.progressOf("Running the frozen layers on the " + split.Name + " images")
}

// shape returns that of one image's features, and size the number of their values.
func (e *extractor) shape() layers.Shape { return e.prefix.Output().Shape }

func (e *extractor) size() int { return e.shape().Size() }

// close frees the session. The extractor starts another if it is used again.
func (e *extractor) close() {
	if e != nil && e.predictor != nil {
		e.predictor.Close()
		e.predictor = nil
	}
}

// useCache has the extractor read and write the cache on disk, unless the features are too large for it.
func (e *extractor) useCache(cache featurecache.Cache) {
	if cache.Limit == 0 || e.size() > largestOnDisk {
		return
	}
	key, err := e.key()
	if err == nil {
		e.onDisk, err = cache.Bucket(key, floatBytes*e.size())
	}
	if err == nil {
		err = e.onDisk.Fits(len(e.images()))
	}
	if err != nil {
		e.onDisk = nil
		e.notKept(err)
	}
}

func (e *extractor) notKept(why error) {
	if why != nil {
		e.notify("The base's features are not kept for later runs: %v", why)
	}
}

// key digests all that the features depend on beside the image: the recipe, the ops, the weights' values,
// and what computes them.
func (e *extractor) key() (key [sha256.Size]byte, err error) {
	recipe, err := schema.MarshalJSON(e.data.Recipe.Preprocess)
	if err != nil {
		return key, err
	}
	digest := sha256.New()
	fmt.Fprintln(digest, string(recipe), tf.Version(), e.options.Backend(), e.options.Pixels != nil)
	e.prefix.Lower(false).Graph.Describe(digest)
	for _, weight := range e.prefix.Weights() {
		digest.Write(runfolder.BytesOf(weight.Values))
	}
	return [sha256.Size]byte(digest.Sum(nil)), nil
}

// images lists those of every split.
func (e *extractor) images() (images []featurecache.Image) {
	for _, item := range slices.Concat(e.data.Train.Items, e.data.Validation.Items, e.data.Test.Items) {
		images = append(images, item.Fingerprint)
	}
	return images
}

// output runs the prefix on a batch of images. The caller frees the result.
func (e *extractor) output(images *tf.Tensor) (_ *tf.Tensor, err error) {
	if e.predictor == nil {
		if e.predictor, err = network.NewPredictor(e.prefix, e.options); err != nil {
			return nil, err
		}
	}
	return e.predictor.Output(images)
}

// compute runs the prefix on the split's images at the indices, and lends use the features of the i-th of them.
func (e *extractor) compute(ctx context.Context, split *dataset.Split, indices []int, use func(i int, features []float32)) error {
	for batch, err := range split.Select(indices).Batches(ctx, dataset.BatchOptions{Size: featureBatch, Pixels: e.options.Pixels != nil}) {
		if err != nil {
			return err
		}
		features, err := e.output(batch.Images)
		if err != nil {
			return err
		}
		for row, i := range batch.Indices {
			use(i, features.Floats()[row*e.size():][:e.size()])
		}
		features.Free()
	}
	return nil
}

// fetch is [extractor.compute] that takes from the disk what is there, and adds the rest to it. The order of the calls to use is open.
func (e *extractor) fetch(ctx context.Context, split *dataset.Split, indices []int, use func(i int, features []float32)) error {
	var missing, places []int
	stored := make([]float32, e.size())
	for i, index := range indices {
		if err := ctx.Err(); err != nil {
			return err
		}
		if e.onDisk.Get(split.Items[index].Fingerprint, runfolder.BytesOf(stored)) {
			use(i, stored)
		} else {
			missing, places = append(missing, index), append(places, i)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if e.onDisk != nil && !e.reserved {
		e.reserved = true
		e.notKept(e.onDisk.Reserve(e.images()))
	}
	return e.compute(ctx, split, missing, func(i int, features []float32) {
		e.notKept(e.onDisk.Put(split.Items[missing[i]].Fingerprint, runfolder.BytesOf(features)))
		use(places[i], features)
	})
}

// portion returns the indices of the images that this rank takes in a pass of batches of so many for each rank.
func (e *extractor) portion(split *dataset.Split, batchSize int) (indices []int) {
	for _, batch := range split.Plan(dataset.BatchOptions{Size: batchSize * e.ranks.Size(), Divided: true}) {
		indices = append(indices, batch.Indices...)
	}
	return indices
}

// matrix has each rank fetch a portion of a split's features, and gives all of them to all. The caller frees them.
func (e *extractor) matrix(ctx context.Context, split *dataset.Split, progress func(done, total int)) (*tf.Tensor, error) {
	matrix, err := tf.NewTensor[float32](len(split.Items), e.size())
	if err != nil {
		return nil, err
	}
	values, own, done := matrix.Floats(), e.portion(split, featureBatch), 0
	if e.ranks != nil {
		clear(values)
	}
	err = e.fetch(ctx, split, own, func(i int, features []float32) {
		copy(values[own[i]*e.size():], features)
		done++
		progress(done*len(split.Items)/len(own), len(split.Items))
	})
	if err == nil {
		err = e.ranks.Sum(values)
	}
	if err != nil {
		matrix.Free()
		return nil, err
	}
	return matrix, nil
}
