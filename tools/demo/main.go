// Command demo writes a small image set, and a config for it, into a folder.
package main

import (
	_ "embed"
	"log"
	"os"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/internal/shapes"
)

//go:embed shapes.yaml
var configText []byte

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: demo DIR")
	}
	if err := shapes.Draw(filepath.Join(os.Args[1], "shapes"), 300, 48, 1); err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(os.Args[1], "shapes.yaml"), configText, 0o666); err != nil {
		log.Fatal(err)
	}
}
