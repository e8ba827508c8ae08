package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

// unlessUnread drops the error of printing to a reader that has left, as `head` does.
func unlessUnread(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == os.Stdout.Name() && errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

// modelFiles returns the paths that a MODEL or CONFIG argument stands for, which no output may replace.
// Some may not exist.
func modelFiles(path string, options savedmodels.Options) []string {
	files := append(wholefile.Open(path, wholefile.Run).Files(), path, options.Architecture)
	if wholefile.IsRun(path) {
		files = append(files, filepath.Join(path, runfolder.SavedModelDir))
	}
	if source, err := savedmodels.Locate(path); err == nil {
		files = append(files, source.Path, filepath.Join(filepath.Dir(source.Path), "labels.txt"))
		_ = fs.WalkDir(os.DirFS(source.Path), ".", func(name string, _ fs.DirEntry, _ error) error { // a file has nothing under it
			files = append(files, filepath.Join(source.Path, name))
			return nil
		})
	}
	if !isConfig(path) {
		return files
	}
	cfg, err := config.Load(path, options.Set...)
	if err != nil {
		return files // reading the model reports it
	}
	bases := []string{cfg.Model.From}
	for _, layer := range cfg.Model.Layers {
		if weights, ok := layer.Args["weights"].(string); ok {
			bases = append(bases, layer.ResolvePath("weights", weights))
		}
	}
	for _, base := range bases {
		if source, err := savedmodels.Locate(base); err == nil {
			files = append(files, source.Path)
		}
	}
	return append(files, cfg.Model.Architecture)
}
