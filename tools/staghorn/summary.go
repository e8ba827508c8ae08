package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

type modelSummary struct {
	Name               string         `json:"name"`
	InputShape         layers.Shape   `json:"input_shape"`
	TotalParams        int            `json:"total_params"`
	TrainableParams    int            `json:"trainable_params"`
	NonTrainableParams int            `json:"non_trainable_params"`
	Layers             []layerSummary `json:"layers"`
}

type layerSummary struct {
	Name        string       `json:"name"`
	Class       string       `json:"class"`
	OutputShape layers.Shape `json:"output_shape"`
	Params      int          `json:"params"`
	Trainable   bool         `json:"trainable"`
	Inputs      []string     `json:"inputs"`
}

func summaryCommand() *cobra.Command {
	command := &cobra.Command{Use: "summary CONFIG|MODEL", Short: "List a model's layers, shapes and parameters", Args: takes(1, 1)}
	options, asJSON := readingFlags(command), jsonFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		saved, _, err := readModelOrConfig(command.Context(), args[0], *options)
		if err != nil {
			return err
		}
		if saved.Model == nil {
			return fmt.Errorf("%s holds no list of layers; predict and evaluate can still run it through its signature", args[0])
		}
		if *asJSON {
			return printJSON(summarize(saved.Model))
		}
		return summarize(saved.Model).print()
	}
	return command
}

func summarize(model *layers.Model) modelSummary {
	s := modelSummary{Name: model.Name, InputShape: model.Input().Shape}
	s.TotalParams, s.TrainableParams = model.Parameters()
	s.NonTrainableParams = s.TotalParams - s.TrainableParams
	for _, node := range model.Nodes[1:] {
		layer := layerSummary{Name: node.Name, Class: node.Class, OutputShape: node.Shape, Trainable: node.Trainable}
		layer.Params, _ = node.Parameters()
		for _, input := range node.Inputs {
			layer.Inputs = append(layer.Inputs, input.Name)
		}
		s.Layers = append(s.Layers, layer)
	}
	return s
}

func (s modelSummary) print() error {
	english := message.NewPrinter(language.English)
	rows := [][]any{{"Layer (type)", "Output Shape", "Param #", "Connected to"}}
	for _, layer := range s.Layers {
		rows = append(rows, []any{fmt.Sprintf("%s (%s)", layer.Name, layer.Class), layer.OutputShape, english.Sprint(layer.Params), strings.Join(layer.Inputs, ", ")})
	}
	if !slices.ContainsFunc(s.Layers, func(layer layerSummary) bool { return len(layer.Inputs) > 1 }) {
		for i := range rows {
			rows[i] = rows[i][:3]
		}
	}
	fmt.Printf("Model: %q, input %v\n", s.Name, s.InputShape)
	if err := printTable(os.Stdout, rows); err != nil {
		return err
	}
	_, err := english.Printf("Total params: %d\nTrainable params: %d\nNon-trainable params: %d\n", s.TotalParams, s.TrainableParams, s.NonTrainableParams)
	return err
}
