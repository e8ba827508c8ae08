// Command classify times prediction: `classify MODEL` answers each line `BATCH SECONDS [PHOTO]` on standard
// input with the seconds that an image takes. It predicts preprocessed batches, or classifies the photo, for at
// least that long.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strings"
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
	runs := map[string]func(){}
	fmt.Println("ready")
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		request, size, seconds := requests.Text(), 0, 0.0
		must(fmt.Sscan(request, &size, &seconds))
		if runs[request] == nil {
			runs[request] = newRun(classifier, size, strings.SplitN(request, " ", 3)[2:])
			runs[request]()
		}
		start, count := time.Now(), 0
		for ; count == 0 || time.Since(start).Seconds() < seconds; count += size {
			runs[request]()
		}
		fmt.Println(time.Since(start).Seconds() / float64(count))
	}
}

func newRun(classifier *savedmodels.Classifier, size int, photo []string) func() {
	if len(photo) > 0 {
		file := must(os.ReadFile(photo[0]))
		return func() { must(classifier.Classify(context.Background(), file)) }
	}
	shape := classifier.Recipe.Shape()
	batch := must(tf.NewTensor[float32](size, shape[0], shape[1], shape[2]))
	for i, values := 0, batch.Floats(); i < len(values); i++ {
		values[i] = rand.Float32()
	}
	return func() { must(classifier.Predict(batch)) }
}
