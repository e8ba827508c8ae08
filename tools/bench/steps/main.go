// Command steps trains a config a few steps at a time, so that a benchmark can interleave it with peers:
//
//	steps CONFIG RUN STEPS [KEY=VALUE]...
//
// It prints a line once it is warm. Then each line on standard input starts so many steps, and is answered
// with the seconds that one took. All must lie within the first epoch.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/training"
)

const warmUp = 2 // steps

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: steps CONFIG RUN STEPS [KEY=VALUE]...")
	}
	cfg, err := config.Load(os.Args[1], os.Args[4:]...)
	steps, stepsErr := strconv.Atoi(os.Args[3])
	if err := errors.Join(err, stepsErr); err != nil {
		log.Fatal(err)
	}
	requests, started, left := bufio.NewScanner(os.Stdin), time.Now(), warmUp
	pace := training.Callback{BatchEnd: func(*training.Fit) error {
		if left--; left > 0 {
			return nil
		}
		if fmt.Println(time.Since(started).Seconds() / float64(steps)); !requests.Scan() {
			return io.EOF
		}
		started, left = time.Now(), steps
		return nil
	}}
	if _, err := training.Train(context.Background(), cfg, training.Options{Dir: os.Args[2], Callbacks: []training.Callback{pace}}); !errors.Is(err, io.EOF) {
		log.Fatal("the run ended before its input: ", err)
	}
}
