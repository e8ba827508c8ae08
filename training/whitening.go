package training

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"gonum.org/v1/gonum/mat"
)

// A whitening kernel is fitted on so many training images, and on so many patches of each.
const whiteningBatches, whiteningBatch, patchesPerImage = 40, 25, 100

// whiteners returns the new layers with a weight whose initializer is Whitening.
func (j *job) whiteners() []*layers.Node {
	return slices.DeleteFunc(slices.Clone(j.model.Nodes), func(node *layers.Node) bool {
		return !slices.ContainsFunc(node.Weights, (*layers.Weight).Whitens) || slices.Contains(j.built.Base, node)
	})
}

func (j *job) checkWhitening() error {
	for _, node := range j.whiteners() {
		image := j.model.Input()
		conv, ok := node.Layer.(*layers.Conv2D)
		if !ok || node.Inputs[0] != image || conv.Groups != 1 || conv.DilationRate != [2]int{1, 1} ||
			conv.KernelSize[0] > image.Shape[0] || conv.KernelSize[1] > image.Shape[1] {
			return config.Spec{Name: node.Class, Line: node.Line}.Errorf("the Whitening initializer needs a Conv2D that takes the " +
				"image itself, without groups or dilation and with a kernel that fits in it; scale the image under preprocess")
		}
	}
	return nil
}

// whiten fits the whitening kernels on training images, without augmentation.
func (f *Fit) whiten(ctx context.Context) error {
	for _, node := range f.whiteners() {
		kernel := node.Weights[0]
		patches, err := f.samplePatches(ctx, kernel.Shape[0], kernel.Shape[1])
		if err != nil {
			return err
		}
		if err := kernel.Whiten(patches); err != nil {
			return err
		}
	}
	return nil
}

// samplePatches returns a patch in each row.
func (f *Fit) samplePatches(ctx context.Context, rows, columns int) (*mat.Dense, error) {
	shape, random := f.Model.Input().Shape, rand.New(rand.NewPCG(uint64(f.cfg.Seed), 0))
	height, width, channels := shape[0], shape[1], shape[2]
	var values []float64
	for batch, err := range f.data.Train.Batches(ctx, dataset.BatchOptions{Size: whiteningBatch, Limit: whiteningBatches, Shuffle: true}) {
		if err != nil {
			return nil, err
		}
		for image := range slices.Chunk(batch.Images.Floats(), shape.Size()) {
			for range patchesPerImage {
				top, left := random.IntN(height-rows+1), random.IntN(width-columns+1)
				for row := top; row < top+rows; row++ {
					for _, value := range image[(row*width+left)*channels:][:columns*channels] {
						values = append(values, float64(value))
					}
				}
			}
		}
	}
	size := rows * columns * channels
	return mat.NewDense(len(values)/size, size, values), nil
}
