// Command classify times prediction: `classify MODEL COUNT` answers each line on standard input with
// the seconds that COUNT batches of 32 preprocessed images take.
package main

import (
	"bufio"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strconv"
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
	if len(os.Args) != 3 {
		log.Fatal("usage: classify MODEL COUNT")
	}
	classifier, count := must(savedmodels.Load(os.Args[1], savedmodels.Options{})), must(strconv.Atoi(os.Args[2]))
	defer classifier.Close()
	shape := classifier.Recipe.Shape()
	batch := must(tf.NewTensor[float32](32, shape[0], shape[1], shape[2]))
	defer batch.Free()
	for i, values := 0, batch.Floats(); i < len(values); i++ {
		values[i] = rand.Float32()
	}
	must(classifier.Predict(batch))
	fmt.Println("ready")
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		start := time.Now()
		for range count {
			must(classifier.Predict(batch))
		}
		fmt.Println(time.Since(start).Seconds())
	}
}
