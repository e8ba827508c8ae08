// Command classify times prediction: `classify MODEL` answers each line `BATCH SECONDS` on standard input
// with the seconds that a preprocessed image takes, in such batches that run for at least that long.
package main

import (
	"bufio"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"time"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: classify MODEL")
	}
	classifier := must(savedmodels.Load(os.Args[1], savedmodels.Options{}))
	defer classifier.Close()
	batches := map[int]*tf.Tensor{}
	fmt.Println("ready")
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		size, seconds := 0, 0.0
		must(fmt.Sscan(requests.Text(), &size, &seconds))
		if batches[size] == nil {
			batches[size] = randomBatch(size, classifier.Recipe.Shape())
			must(classifier.Predict(batches[size]))
		}
		start, count := time.Now(), 0
		for ; count == 0 || time.Since(start).Seconds() < seconds; count += size {
			must(classifier.Predict(batches[size]))
		}
		fmt.Println(time.Since(start).Seconds() / float64(count))
	}
}

func randomBatch(size int, shape [3]int) *tf.Tensor {
	batch := must(tf.NewTensor[float32](size, shape[0], shape[1], shape[2]))
	for i, values := 0, batch.Floats(); i < len(values); i++ {
		values[i] = rand.Float32()
	}
	return batch
}
