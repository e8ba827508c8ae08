package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/cachedir"
	"github.com/staghorn-ml/staghorn/internal/featurecache"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/libheif"
	"github.com/staghorn-ml/staghorn/internal/libtiff"
	"github.com/staghorn-ml/staghorn/training/cluster"
)

// diagnosis is what doctor finds in one process.
type diagnosis struct {
	Go         string   `json:"go"`
	TensorFlow string   `json:"tensorflow"`
	CUDA       bool     `json:"cuda"` // the library is the GPU-enabled one
	OneDNN     bool     `json:"onednn"`
	Libtiff    string   `json:"libtiff"`
	Libheif    string   `json:"libheif"` // its version, or why it cannot be loaded
	FastPath   string   `json:"fast_path"`
	MPI        string   `json:"mpi"`
	Host       string   `json:"host"`
	Threads    int      `json:"threads"`
	Devices    []device `json:"devices"`
	Auto       string   `json:"auto"`                 // the device that auto means
	UnusedGPU  string   `json:"unused_gpu,omitempty"` // why a GPU that is there is not that device

	FeatureCache cacheUse  `json:"feature_cache"`
	SettingsFile string    `json:"settings_file"`
	Settings     []setting `json:"settings"`

	Ranks []diagnosis `json:"ranks,omitempty"`
}

type setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Source string `json:"source"`
}

type device struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Model    string `json:"model,omitempty"`
	MemoryMB int    `json:"memory_mb,omitempty"`
}

func doctorCommand() *cobra.Command {
	command := &cobra.Command{Use: "doctor", Short: "Show the versions, the devices, the fast path and the settings", Args: takes(0, 0)}
	var threads int
	threadsFlag(command, &threads)
	asJSON := jsonFlag(command)
	runOnRanks(command, func(_ []string, ranks *cluster.Group) error {
		settings := pflag.NewFlagSet("", pflag.ContinueOnError)
		settings.AddFlagSet(command.Flags())
		settings.AddFlagSet(allSettings())
		if err := ranks.Settle(readSettings(settings)); err != nil {
			return err
		}
		cache, err := featurecache.Locate()
		if err := ranks.Settle(err); err != nil {
			return err
		}
		own := diagnose(ranks)
		own.FeatureCache = useOf(cache)
		own.Threads, own.SettingsFile, own.Settings = cmp.Or(threads, own.Threads), settingsFile(), listSettings(settings)
		all, err := cluster.Gather(ranks, own)
		if err != nil || !ranks.Leads() {
			return err
		}
		first := all[0]
		if len(all) > 1 {
			first.Ranks = all
		}
		if *asJSON {
			return printJSON(first)
		}
		rows := [][]any{{"Setting", "Value", "From"}}
		for _, s := range first.Settings {
			rows = append(rows, []any{s.Name, cmp.Or(s.Value, "-"), s.Source})
		}
		if err := printTable(os.Stdout, first.rows()); err != nil {
			return err
		}
		fmt.Println()
		return printTable(os.Stdout, rows)
	})
	return command
}

// listSettings gives the machine's settings first, and never the token itself.
func listSettings(set *pflag.FlagSet) []setting {
	var machine, server []setting
	for _, flag := range settingsOf(set) {
		s := setting{flag.Name, flag.Value.String(), []string{"default", "settings file", variableOf(flag), "--" + flag.Name}[sourceOf(flag)]}
		if list, is := flag.Value.(pflag.SliceValue); is {
			s.Value = strings.Join(list.GetSlice(), ",")
		}
		switch flag.Name {
		case "cache":
			s.Value, _ = cachedir.Path() // a user may have none
			fallthrough
		case "device", "feature_disk_mb", "threads":
			machine = append(machine, s)
		default:
			server = append(server, s)
		}
	}
	if _, exported := os.LookupEnv(tokenVariable); exported && !tokenIsInFile(set) {
		server = append(server, setting{"token", "(hidden)", tokenVariable})
	}
	return append(machine, server...)
}

func diagnose(ranks *cluster.Group) diagnosis {
	d := diagnosis{Go: runtime.Version(), TensorFlow: tf.Version(), CUDA: tf.CUDA(), OneDNN: tf.OneDNN(), Libtiff: libtiff.Version(),
		FastPath: cmp.Or(network.FastPath(), "off"), MPI: cluster.Library(), Threads: ranks.Threads(), Devices: []device{{Name: "cpu", Type: "CPU"}}}
	var err error
	if d.Libheif, err = libheif.Version(); err != nil {
		d.Libheif = err.Error()
	}
	d.Host, _ = os.Hostname() // it only labels a row
	for _, gpu := range tf.GPUs() {
		d.Devices = append(d.Devices, device{fmt.Sprint("gpu:", gpu.Number), "GPU", gpu.Name, gpu.MemoryMB})
	}
	turn, _ := ranks.Local()
	auto, err := tf.ChooseDevice(config.DeviceGPU, turn)
	if d.Auto = auto.String(); err != nil && !errors.Is(err, tf.ErrNoGPU) {
		d.UnusedGPU = err.Error()
	}
	return d
}

func (d diagnosis) rows() [][]any {
	rows := [][]any{{"Go", d.Go}, {"TensorFlow", d.TensorFlow + map[bool]string{true: ", GPU-enabled", false: ", CPU only"}[d.CUDA]},
		{"libtiff", d.Libtiff}, {"libheif", d.Libheif},
		{"oneDNN", map[bool]string{true: "on", false: "off"}[d.OneDNN]}, {"Fast path", d.FastPath}, {"MPI", cmp.Or(d.MPI, "not built in")}, {"Threads", d.Threads},
		{"Feature cache", d.FeatureCache.String()}, {"Settings file", cmp.Or(d.SettingsFile, "none, for lack of a home folder")}}
	for _, device := range d.Devices {
		if device.Model != "" {
			device.Name += fmt.Sprintf(" (%s, %d MB)", device.Model, device.MemoryMB)
		}
		rows = append(rows, []any{"Device", device.Name})
	}
	rows = append(rows, []any{"Auto takes", d.Auto})
	if d.UnusedGPU != "" {
		rows = append(rows, []any{"GPU unused", d.UnusedGPU})
	}
	for rank, other := range d.Ranks {
		rows = append(rows, []any{fmt.Sprint("Rank ", rank), fmt.Sprintf("%s, %d thread(s), %s", other.Host, other.Threads, other.Auto)})
		if other.UnusedGPU != d.UnusedGPU && other.UnusedGPU != "" {
			rows = append(rows, []any{"", other.UnusedGPU})
		}
	}
	return rows
}
