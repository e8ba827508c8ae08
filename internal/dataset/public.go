package dataset

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/image/bmp"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/cachedir"
	"github.com/staghorn-ml/staghorn/internal/download"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

// publicSets are the files that keras.datasets downloads, with its hashes.
var publicSets = map[string]struct{ url, sha256 string }{
	"cifar10":  {"https://storage.googleapis.com/tensorflow/tf-keras-datasets/cifar-10-python.tar.gz", "6d958be074577803d12ecdefd02955f39262c83c16fe9348329d7fe0b5c001ce"},
	"cifar100": {"https://storage.googleapis.com/tensorflow/tf-keras-datasets/cifar-100-python.tar.gz", "85cd44d02ba6437773c5bbd22e183051d648de2e7d6b014e1ef29b855ba677a7"},
	"mnist":    {"https://storage.googleapis.com/tensorflow/tf-keras-datasets/mnist.npz", "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"},
}

// zipVersion is the version of the layout that a public set has in the cache.
const zipVersion = 1

// packedImages are images as CIFAR and MNIST publish them: one after the other, a channel at a time.
type packedImages struct {
	height, width, channels int
	pixels                  []byte
	labels                  []int
}

// packedSet is a whole public set. Without class names, the labels are their own names.
type packedSet struct {
	classes []string
	splits  [splitCount]packedImages
}

// withPublicSet returns the data section with data.dataset replaced by the sources it stands for.
func withPublicSet(ctx context.Context, data config.Data) (config.Data, error) {
	if data.Train != "" || data.Test != "" {
		return data, errors.New("brings its own training and test images; remove it, or data.train and data.test")
	}
	path := string(data.Dataset)
	if !schema.NamesPath(string(data.Dataset)) {
		name, err := schema.Choose("data set", strings.ReplaceAll(path, "-", ""), slices.Collect(maps.Keys(publicSets)))
		if err != nil {
			return data, fmt.Errorf("%w; write a path as ./%s", err, path)
		}
		set := publicSets[name]
		if path, err = cachedir.Path("datasets", filepath.Base(set.url)); err != nil {
			return data, err
		}
		if err := download.File(ctx, download.Request{URL: set.url, Path: path, Hash: "sha256:" + set.sha256}); err != nil {
			return data, err
		}
	}
	zipped, err := asZip(ctx, path)
	if err != nil {
		return data, fmt.Errorf("%s: %w", path, err)
	}
	data.Train, data.Test = filepath.Join(zipped, train.String()), filepath.Join(zipped, test.String())
	return data, nil
}

// asZip returns a zip of class folders with the images of a published file, or of a folder of such
// files, so that each image has a path like any other. It is made once and named by their content.
func asZip(ctx context.Context, path string) (string, error) {
	files, err := publishedFiles(path)
	if err != nil {
		return "", err
	}
	content := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintln(content, name, fingerprintOf(files[name]))
	}
	zipped, err := cachedir.Path("datasets", fmt.Sprintf("%.6x-v%d.zip", content.Sum(nil), zipVersion))
	if err != nil || wholefile.Exists(zipped) {
		return zipped, err
	}
	set, err := parsePublished(files)
	if err != nil {
		return "", err
	}
	return zipped, wholefile.Create(zipped, true, func(draft string) error {
		file, err := os.Create(draft)
		if err != nil {
			return err
		}
		writer := zip.NewWriter(file)
		return errors.Join(set.write(ctx, writer), writer.Close(), file.Close())
	})
}

func (s *packedSet) write(ctx context.Context, writer *zip.Writer) error {
	for _, split := range []splitID{train, test} {
		images := s.splits[split]
		for i, label := range images.labels {
			class := fmt.Sprint(label)
			if s.classes != nil {
				class = s.classes[label]
			}
			file, err := writer.CreateHeader(&zip.FileHeader{Name: fmt.Sprintf("%s/%s/%05d.bmp", split, class, i)})
			if err != nil {
				return err
			}
			if err := errors.Join(ctx.Err(), bmp.Encode(file, images.image(i))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p packedImages) image(index int) image.Image {
	area, bounds := p.height*p.width, image.Rect(0, 0, p.width, p.height)
	planes := p.pixels[index*area*p.channels:][:area*p.channels]
	if p.channels == 1 {
		return &image.Gray{Pix: planes, Stride: p.width, Rect: bounds}
	}
	colour := image.NewRGBA(bounds)
	for i := range area {
		copy(colour.Pix[4*i:], []byte{planes[i], planes[area+i], planes[2*area+i], 255})
	}
	return colour
}
