// Photos reads image files and resizes them to 224 pixels, for tools/bench/heic.py. It does so once for
// each line of its input, and answers with the seconds.
//
//	photos THREADS FILE...
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/staghorn-ml/staghorn/config"
	_ "github.com/staghorn-ml/staghorn/internal/startup"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: photos THREADS FILE...")
	}
	threads, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	recipe, err := preprocessing.NewRecipe(config.Preprocess{TargetSize: [2]int{224, 224}, Interpolation: "bilinear"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		start := time.Now()
		var group errgroup.Group
		group.SetLimit(threads)
		for _, path := range os.Args[2:] {
			group.Go(func() error {
				file, err := os.ReadFile(path)
				if err == nil {
					_, _, err = recipe.PrepareFile(file)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			log.Fatal(err)
		}
		fmt.Println(time.Since(start).Seconds())
	}
}
