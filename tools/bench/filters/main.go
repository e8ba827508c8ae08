// Command filters is Staghorn's side of tools/bench/filters/compare.py. It reads jobs from standard
// input, one JSON object a line, and answers each with the seconds that it took and a checksum.
package main

import (
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"log"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

type job struct {
	Images  string // a file of square RGB images, one after the other
	Side    int
	Filters json.RawMessage
	Threads int
	Passes  int
}

type result struct {
	Seconds  float64
	Checksum uint32 // CRC-32 of the filtered images
}

func main() {
	jobs, results := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var next job
		err := jobs.Decode(&next)
		if errors.Is(err, io.EOF) {
			return
		}
		check(err)
		check(results.Encode(next.run()))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func (j job) run() result {
	settings := config.Preprocess{TargetSize: [2]int{j.Side, j.Side}}
	check(schema.Unmarshal(j.Filters, &settings.Filters))
	recipe, err := preprocessing.NewRecipe(settings)
	check(err)
	data, err := os.ReadFile(j.Images)
	check(err)
	images := slices.Collect(slices.Chunk(data, j.Side*j.Side*3))
	filtered := make([]*preprocessing.Pixels, len(images))

	start := time.Now()
	var workers errgroup.Group
	for worker := range j.Threads {
		workers.Go(func() (err error) {
			for range j.Passes {
				for i := worker; i < len(images) && err == nil; i += j.Threads {
					filtered[i], err = recipe.Prepare(&preprocessing.Pixels{Height: j.Side, Width: j.Side, Channels: 3, Data: images[i]})
				}
			}
			return err
		})
	}
	check(workers.Wait())
	done := result{Seconds: time.Since(start).Seconds()}
	for _, p := range filtered {
		done.Checksum = crc32.Update(done.Checksum, crc32.IEEETable, p.Data)
	}
	return done
}
