package main

import (
	"cmp"
	"os"
	"runtime"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/engine"
)

func doctorCommand() *cobra.Command {
	command := &cobra.Command{Use: "doctor", Short: "Show the versions, the devices and which fast path is on", Args: takes(0, 0)}
	asJSON := jsonFlag(command)
	command.RunE = func(*cobra.Command, []string) error {
		devices, err := tfgraph.Devices()
		if err != nil {
			return err
		}
		fastPath, threads := cmp.Or(engine.FastPath(), "off"), runtime.GOMAXPROCS(0)
		if *asJSON {
			return printJSON(map[string]any{"go": runtime.Version(), "tensorflow": tfgraph.Version(), "onednn": tfgraph.OneDNN(),
				"fast_path": fastPath, "threads": threads, "devices": devices})
		}
		rows := [][]any{{"Go", runtime.Version()}, {"TensorFlow", tfgraph.Version()},
			{"oneDNN", map[bool]string{true: "on", false: "off"}[tfgraph.OneDNN()]}, {"Fast path", fastPath}, {"Threads", threads}}
		for _, device := range devices {
			rows = append(rows, []any{"Device", device.Type + " " + device.Name})
		}
		return printTable(os.Stdout, rows)
	}
	return command
}
