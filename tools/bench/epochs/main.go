// Command epochs trains a config one epoch at a time, so that a benchmark can interleave it with a peer:
//
//	epochs CONFIG RUN EPOCHS [KEY=VALUE]...
//
// It exports the untrained model as RUN/start.h5 and prints the config as JSON. Then each line on
// standard input starts an epoch, and is answered with the seconds that it took, including its
// validation and the checkpoint of the epoch before.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/training"
)

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: epochs CONFIG RUN EPOCHS [KEY=VALUE]...")
	}
	cfg, err := config.Load(os.Args[1], append(os.Args[4:], "fit.epochs="+os.Args[3], "fit.callbacks=[]")...)
	if err != nil {
		log.Fatal(err)
	}
	requests := bufio.NewScanner(os.Stdin)
	var started time.Time
	answer := func(line any) error {
		fmt.Println(line)
		requests.Scan()
		started = time.Now()
		return requests.Err()
	}
	pace := training.Callback{
		TrainBegin: func(f *training.Fit) error {
			if err := f.Save(filepath.Join(f.Dir(), "start.h5")); err != nil {
				return err
			}
			forPeer := *cfg
			forPeer.Preprocess = cfg.Preprocess.WithDefaults()
			text, err := schema.MarshalJSON(forPeer)
			if err != nil {
				return err
			}
			return answer(string(text))
		},
		EpochEnd: func(*training.Fit) error { return answer(time.Since(started).Seconds()) },
	}
	if _, err := training.Train(context.Background(), cfg, training.Options{Dir: os.Args[2], Callbacks: []training.Callback{pace}}); err != nil {
		log.Fatal(err)
	}
}
