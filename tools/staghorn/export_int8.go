package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/internal/report"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/training"
)

// int8Export is the part of `export` that --int8 adds.
type int8Export struct {
	wanted  bool
	options training.QuantizeOptions

	*training.Quantization
	// The sizes of the weights in float32, and of what was written.
	Float32Bytes int64 `json:"float32_bytes"`
	Int8Bytes    int64 `json:"int8_bytes"`
}

func int8Flags(command *cobra.Command) *int8Export {
	e := &int8Export{}
	command.Flags().BoolVar(&e.wanted, "int8", false, "quantize the model, which makes it about a quarter of the size and faster on a CPU")
	e.options.MaxLoss = command.Flags().Float64("max-loss", 1, "with --int8: the most `POINTS` of accuracy that the model may lose")
	command.Flags().StringVar(&e.options.Images, "images", "", "with --int8: labelled images to calibrate and score on, in place of the run's")
	threadsFlag(command, &e.options.Threads)
	return e
}

// check refuses, before any work is done, flags or a destination that do not go together.
func (e *int8Export) check(command *cobra.Command, path, script string) error {
	if loss := *e.options.MaxLoss; e.wanted && !(loss >= 0 && loss <= 100) {
		return fmt.Errorf("--max-loss must be from 0 to 100 points, got %v", loss)
	}
	if e.wanted {
		return savedmodels.CheckInt8Name(path, script != "")
	}
	for _, name := range []string{"max-loss", "images"} {
		if command.Flags().Changed(name) {
			return fmt.Errorf("--%s applies only with --int8", name)
		}
	}
	return nil
}

// quantize returns the model to write.
func (e *int8Export) quantize(ctx context.Context, model *savedmodels.Description) (_ *savedmodels.Description, err error) {
	if !e.wanted {
		return model, nil
	}
	if model.Model != nil {
		parameters, _ := model.Model.Parameters()
		e.Float32Bytes = 4 * int64(parameters)
	}
	bar := newProgress()
	defer bar.clear()
	e.options.Progress = bar.update
	if e.Quantization, err = training.Quantize(ctx, model, e.options); e.Quantization == nil {
		return nil, err
	}
	if warn(e.Warnings); err != nil {
		return nil, fmt.Errorf("%w: it has %s, against %s in float32. Nothing was written; --max-loss POINTS allows more",
			err, report.Percent(e.Int8.Score), report.Percent(e.Float32.Score))
	}
	return e.Model, nil
}

// bytesAt returns the size of a file, or of the files in a folder.
func bytesAt(path string) (bytes int64) {
	path, _ = filepath.EvalSymlinks(path)
	_ = filepath.WalkDir(path, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}

// report adds the comparison to what is printed as JSON, or else prints it.
func (e *int8Export) report(written map[string]any, path string, asJSON bool) error {
	if !e.wanted {
		return nil
	}
	if e.Int8Bytes, written["int8"] = bytesAt(path), e; asJSON {
		return nil
	}
	rows := [][]any{{"", e.Measure, "size", "an image in a batch", "one image"}}
	for i, side := range []training.Performance{e.Float32, e.Int8} {
		rows = append(rows, []any{[]string{"float32", "int8"}[i], report.Percent(side.Score), fmt.Sprintf("%.2f MB", float64([]int64{e.Float32Bytes, e.Int8Bytes}[i])/1e6),
			fmt.Sprintf("%.2f ms", side.BatchMilliseconds), fmt.Sprintf("%.2f ms", side.SingleMilliseconds)})
	}
	if err := printTable(os.Stdout, rows); err != nil {
		return err
	}
	images := map[string]string{"cross-validation": "cross-validated training", "train": "training"}[e.Split]
	if images == "" {
		images = e.Split
	}
	fmt.Printf("The two give different answers for %d of %d %s images. The times are Staghorn's, on this CPU.\n", e.Changed, e.Images, images)
	if len(e.FloatLayers) > 0 {
		fmt.Println("These layers would suffer, and compute in float32:", strings.Join(e.FloatLayers, ", "))
	}
	return nil
}
