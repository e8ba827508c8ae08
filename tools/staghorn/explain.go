package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/internal/report"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/savedmodels/explain"
	"golang.org/x/sync/errgroup"
)

// explainedPerThread is how many pictures each thread draws before their lines are printed, in order.
const explainedPerThread = 8

// explained is one line of explain's output.
type explained struct {
	answer
	Layer   string      `json:"layer,omitempty"`
	Picture string      `json:"picture,omitempty"`
	Heat    [][]float32 `json:"heat,omitempty"`
}

type explainFlags struct {
	dir, class, layer string
	force             bool
	folder            *wholefile.Folder
}

func explainCommand() *cobra.Command {
	command := &cobra.Command{Use: "explain MODEL FILE|DIR...", Short: "Draw where a model finds the evidence for a class", Args: takes(2, -1)}
	var flags explainFlags
	command.Flags().StringVarP(&flags.dir, "output", "o", "explanations", "the folder for the pictures")
	command.Flags().StringVar(&flags.class, "class", "", "the class to find evidence for (default: the most probable one)")
	command.Flags().StringVar(&flags.layer, "layer", "", "use Grad-CAM at this layer (default: all the feature maps or tokens that the model's head reads)")
	forceFlag(command, &flags.force)
	model, asJSON := runningFlags(command), jsonFlag(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		paths, err := dataset.Files(args[1:]...)
		if err != nil {
			return err
		}
		pictures := pictureNames(paths)
		flags.folder = wholefile.Open(flags.dir, wholefile.Explanation)
		if err := flags.folder.Check(flags.force, paths, pictures...); err != nil {
			return err
		}
		explainer, class, err := flags.start(args[0], *model)
		if err != nil {
			return err
		}
		defer explainer.Close()
		var answers []answer
		threads := cmp.Or(model.Threads, runtime.GOMAXPROCS(0))
		for len(answers) < len(paths) {
			first, drawing := len(answers), new(errgroup.Group)
			lines := make([]explained, min(explainedPerThread*threads, len(paths)-first))
			drawing.SetLimit(threads)
			for i := range lines {
				drawing.Go(func() (err error) {
					lines[i], err = flags.draw(command.Context(), explainer, class, paths[first+i], pictures[first+i])
					return err
				})
			}
			if err := drawing.Wait(); err != nil {
				return err
			}
			for _, line := range lines {
				if err := unlessUnread(line.print(*asJSON)); err != nil {
					return err
				}
				answers = append(answers, line.answer)
			}
		}
		return failures(answers)
	}
	return command
}

// pictureNames gives each image a file of its own, although images of different folders share names.
func pictureNames(paths []string) []string {
	names, uses := make([]string, len(paths)), map[string]int{}
	for i, path := range paths {
		stem := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		uses[strings.ToLower(stem)]++
		number := ""
		if use := uses[strings.ToLower(stem)]; use > 1 {
			number = fmt.Sprint("-", use)
		}
		names[i] = stem + ".gradcam" + number + ".png"
	}
	return names
}

func (f explainFlags) start(path string, options savedmodels.Options) (explainer *explain.Explainer, class int, err error) {
	classifier, err := savedmodels.Load(path, options)
	if err != nil {
		return nil, 0, err
	}
	defer classifier.Close()
	warn(classifier.Warnings)
	labels := classNames(classifier)
	if class = slices.Index(labels, f.class); f.class == "" {
		class = explain.Predicted
	} else if class < 0 {
		label, err := schema.Choose("class", f.class, labels)
		if err != nil {
			return nil, 0, err
		}
		class = slices.Index(labels, label)
	}
	explainer, err = explain.New(classifier, explain.Options{Layer: f.layer, Threads: options.Threads})
	return explainer, class, err
}

// draw writes one image's picture. A bad image is an error in the line, and stops nothing.
func (f explainFlags) draw(ctx context.Context, explainer *explain.Explainer, class int, path, picture string) (explained, error) {
	var e *explain.Explanation
	file, err := dataset.ReadFile(path)
	if err == nil {
		e, err = explainer.Explain(ctx, file, class)
	}
	if err != nil {
		return explained{Path: path, Error: err.Error()}, ctx.Err()
	}
	var encoded bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&encoded, e.Overlay); err != nil {
		return explained{}, err
	}
	return explained{answer{Path: path, Label: e.Result.Label, Confidence: e.Result.Confidence, Labels: e.Result.Labels},
		explainer.Layer, f.folder.Path(picture), slices.Collect(slices.Chunk(e.Heat.Values, e.Heat.Width))}, f.folder.Write(picture, wholefile.Marked(encoded.Bytes()))
}

func (e explained) print(asJSON bool) error {
	switch {
	case e.Error != "":
		return e.answer.print(asJSON)
	case asJSON:
		return json.NewEncoder(os.Stdout).Encode(e)
	}
	if !slices.ContainsFunc(e.Heat, func(row []float32) bool { return slices.Max(row) > 0 }) {
		warn([]string{fmt.Sprintf("no part of %s speaks for %s", e.Path, e.Label)})
	}
	_, err := fmt.Printf("%s\t%s\t%s\t%s\n", printable(e.Path), printable(e.Label), report.Percent(e.Confidence), printable(e.Picture))
	return err
}
