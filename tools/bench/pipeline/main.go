// Pipeline times Staghorn's input pipeline alone, for tools/bench/pipeline.py.
//
//	pipeline CONFIG       prints the seconds of each stage and the peak memory as JSON
//	pipeline DIR COUNT    fills DIR with COUNT small, distinct JPEG files in ten classes
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strconv"
	"syscall"
	"time"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

func main() {
	err := errors.New("usage: pipeline CONFIG, or pipeline DIR COUNT")
	switch len(os.Args) {
	case 2:
		err = measure(context.Background(), os.Args[1])
	case 3:
		err = generate(os.Args[1], os.Args[2])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type result struct {
	Images int       `json:"images"`
	Open   float64   `json:"open"` // listing, decoding, auditing and caching
	Epochs []float64 `json:"epochs"`
	PeakMB int64     `json:"peak_mb"`
}

func measure(ctx context.Context, path string) error {
	if profile, err := os.Create(os.Getenv("CPU_PROFILE")); err == nil && pprof.StartCPUProfile(profile) == nil {
		defer pprof.StopCPUProfile()
	}
	c, err := config.Load(path)
	if err != nil {
		return err
	}
	recipe, recipeErr := preprocessing.NewRecipe(c.Preprocess)
	augmenter, augmenterErr := preprocessing.NewAugmenter(c.Augment, c.Seed)
	_, _, startErr := preprocessing.Decode(noise(0)) // starting TensorFlow is not timed for the peers either
	if err := errors.Join(recipeErr, augmenterErr, startErr); err != nil {
		return err
	}
	start := time.Now()
	listing, err := dataset.List(ctx, c.Data)
	if err != nil {
		return err
	}
	d, err := dataset.Open(ctx, listing, recipe, dataset.Options{})
	if err != nil {
		return err
	}
	defer d.Close()
	r := result{Images: len(d.Train.Items), Open: time.Since(start).Seconds()}
	for epoch := range c.Fit.Epochs {
		start = time.Now()
		for _, err := range d.Train.Batches(ctx, dataset.BatchOptions{Size: c.Fit.BatchSize, Shuffle: true, Epoch: epoch, Augmenter: augmenter}) {
			if err != nil {
				return err
			}
		}
		r.Epochs = append(r.Epochs, time.Since(start).Seconds())
	}
	var usage syscall.Rusage
	err = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	r.PeakMB = usage.Maxrss >> 10
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(r))
}

func generate(root, countText string) error {
	count, err := strconv.Atoi(countText)
	for i := 0; i < count && err == nil; i++ {
		folder := filepath.Join(root, strconv.Itoa(i%10))
		err = errors.Join(os.MkdirAll(folder, 0o777), os.WriteFile(filepath.Join(folder, strconv.Itoa(i)+".jpg"), noise(i), 0o666))
	}
	return err
}

// noise returns a small colour JPEG that depends on the number alone.
func noise(number int) []byte {
	picture := image.NewRGBA(image.Rect(0, 0, 32, 32))
	random := rand.New(rand.NewPCG(uint64(number), 0))
	for i := range picture.Pix {
		picture.Pix[i] = uint8(random.Uint32())
	}
	var file bytes.Buffer
	_ = jpeg.Encode(&file, picture, nil) // a bytes.Buffer takes every write
	return file.Bytes()
}
