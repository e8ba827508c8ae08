package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/savedmodels"
	"github.com/staghorn-ml/staghorn/savedmodels/serving"
)

func exportCommand() *cobra.Command {
	command := &cobra.Command{Use: "export MODEL|CONFIG OUT", Short: "Write a model as .onnx, .tflite, .h5, .keras, or else as a SavedModel folder", Args: takes(2, 2)}
	var force bool
	forceFlag(command, &force)
	publish := command.Flags().Bool("publish", false, "add the model to the base folder OUT as its next version")
	rawPixels := command.Flags().Bool("raw-pixels", false, "put the normalizing inside the model, which then takes RGB values from 0 to 255")
	script := command.Flags().String("script", "", "also write a Python script that classifies image files with the export, to this .py file")
	command.MarkFlagsMutuallyExclusive("publish", "force")
	options, asJSON, quantizing := readingFlags(command), jsonFlag(command), int8Flags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := quantizing.check(command, args[1], *script); err != nil {
			return err
		}
		if err := checkScriptPath(*script, args[1], force, modelFiles(args[0], *options)); err != nil {
			return err
		}
		if !*publish {
			if err := savedmodels.CheckDestination(args[1], force, modelFiles(args[0], *options)...); err != nil {
				return err
			}
		} else if err := savedmodels.CheckName(args[1]); err != nil {
			return err
		}
		saved, loadWeights, err := readModelOrConfig(command.Context(), args[0], *options)
		if err == nil {
			err = loadWeights()
		}
		if err == nil {
			saved, err = quantizing.quantize(command.Context(), saved)
		}
		if err == nil && *rawPixels {
			saved, err = saved.ForRawPixels()
		}
		if err == nil && *script != "" {
			_, err = saved.Script(args[1]) // a model that can have none is refused before anything is written
		}
		if err != nil {
			return err
		}
		warn(saved.Warnings)
		path := args[1]
		if *publish {
			path, err = serving.Publish(saved, path)
		} else {
			err = saved.Save(path, force)
		}
		if err != nil {
			return err
		}
		if source, _ := savedmodels.Locate(path); source.IsSavedModel && !saved.TakesFiles() {
			if reason := saved.CheckBytesSignature(); reason != nil {
				notify("The signature that takes image files is left out: " + reason.Error() + ".")
			}
		}
		written := map[string]any{"path": path}
		if err := quantizing.report(written, path, *asJSON); err != nil {
			return err
		}
		if *script != "" {
			if err := writeScript(saved, path, *script, force); err != nil {
				return err
			}
			written["script"] = *script
		}
		if *asJSON {
			return printJSON(written)
		}
		fmt.Println("Wrote", printable(path))
		if *script != "" {
			fmt.Println("Wrote", printable(*script))
		}
		return nil
	}
	return command
}
