package metrics_test

import (
	"fmt"
	"log"

	"github.com/staghorn-ml/staghorn/training/metrics"
)

// The best epoch of a run, from its history.csv. Its metrics.json unmarshals into [metrics.Scores].
func Example() {
	history, err := metrics.ParseHistory([]byte("epoch,loss,val_loss\n1,0.9,0.8\n2,0.5,0.6\n3,0.3,0.7\n"))
	if err != nil {
		log.Fatal(err)
	}
	best := 0
	for epoch, logs := range history {
		if logs["val_loss"] < history[best]["val_loss"] {
			best = epoch
		}
	}
	fmt.Println("epoch", best+1, "had the lowest validation loss,", history[best]["val_loss"])
	// Output: epoch 2 had the lowest validation loss, 0.6
}
