package dataset

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

type publishedSplit struct {
	Labels []int
	Pixels []float32
}

// asPublished returns a split's labels and pixels in the order of the published file.
func asPublished(t *testing.T, s *Split) (published publishedSplit) {
	t.Helper()
	got := collect(t, s, BatchOptions{Size: 4})
	slices.SortFunc(got.indices, func(a, b int) int {
		return strings.Compare(filepath.Base(s.Items[a].Path), filepath.Base(s.Items[b].Path))
	})
	size := s.dataset.imageSize()
	for _, index := range got.indices {
		published.Labels, published.Pixels = append(published.Labels, s.Items[index].Label), append(published.Pixels, got.images[index*size:][:size]...)
	}
	return published
}

func TestPublishedFiles(t *testing.T) {
	root := t.TempDir()
	var sets map[string]map[string]publishedSplit
	testkit.Python(t, "testdata/published.py", root, &sets)
	equal(t, "formats", len(sets), 6)
	check := func(value, name string) {
		shape, classes := "preprocess={target_size: 28, color_mode: grayscale}", []string{"0", "1", "2"}
		if strings.HasPrefix(name, "cifar") {
			shape, classes = "preprocess.target_size=32", []string{"ant", "bee", "cat"}
		}
		d := open(t, load(t, root, "dataset: "+value, shape), Options{})
		equal(t, value+" classes", d.Classes, classes)
		equal(t, value, map[string]publishedSplit{"train": asPublished(t, d.Train), "test": asPublished(t, d.Test)}, sets[name])
	}
	for name := range sets {
		check("./"+name, name)
	}

	defer maps.Copy(publicSets, maps.Clone(publicSets))
	t.Setenv("STAGHORN_CACHE", t.TempDir())
	server := httptest.NewServer(http.FileServer(http.Dir(root)))
	defer server.Close()
	for name, set := range publicSets {
		file := filepath.Base(set.url)
		equal(t, "address", set.url, "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"+file)
		set.url = server.URL + "/" + file
		publicSets[name] = set
		_, err := List(t.Context(), load(t, root, "dataset: "+name).Data)
		mentions(t, err, "hash must be "+set.sha256)

		content, err := os.ReadFile(filepath.Join(root, file))
		testkit.Must(t, err)
		set.sha256 = fmt.Sprintf("%x", sha256.Sum256(content))
		publicSets[name] = set
		check(name, file)
	}
	server.Close()
	check("CIFAR-10", "cifar-10-python.tar.gz")

	for _, name := range []string{"mnist.npz", "cifar-10-python.tar.gz", "idx/t10k-labels-idx1-ubyte"} {
		info, err := os.Stat(filepath.Join(root, name))
		testkit.Must(t, err)
		testkit.Must(t, os.Truncate(filepath.Join(root, name), info.Size()-2))
		source, _, _ := strings.Cut(name, "/")
		_, err = List(t.Context(), load(t, root, "dataset: ./"+source).Data)
		mentions(t, err, "data.dataset: "+filepath.Join(root, source))
	}
}

func FuzzIDXAndBinaryCIFAR(f *testing.F) {
	f.Add([]byte("\x00\x00\x08\x03\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x02ab"), []byte("\x00\x00\x08\x01\x00\x00\x00\x01\x05"))
	f.Add(make([]byte, 1+cifarBytes), []byte("ant bee"))
	f.Fuzz(func(t *testing.T, images, labels []byte) {
		for _, files := range []map[string][]byte{
			{"train-images-idx3-ubyte": images, "train-labels-idx1-ubyte": labels, "t10k-images-idx3-ubyte": images, "t10k-labels-idx1-ubyte": labels},
			{"data_batch_1.bin": images, "test_batch.bin": images, "batches.meta.txt": labels},
		} {
			if set, err := parsePublished(files); err == nil {
				if last := set.splits[test].image(len(set.splits[test].labels) - 1); last.Bounds().Empty() {
					t.Error("an empty image was accepted")
				}
			}
		}
	})
}
