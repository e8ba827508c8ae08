package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/featurecache"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

// takes requires from least to most arguments (-1: any number), and otherwise shows the usage line.
// It also refuses ranks that the command cannot use.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || (most >= 0 && len(args) > most) {
			return fmt.Errorf("the usage is `%s`, got %d arguments", command.UseLine(), len(args))
		}
		return refuseRanks(command)
	}
}

func jsonFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("json", false, "print the result as JSON")
}

func forceFlag(command *cobra.Command, force *bool) {
	command.Flags().BoolVar(force, "force", false, "replace what is already there")
}

func setFlag(command *cobra.Command, overrides *[]string) {
	command.Flags().StringArrayVar(overrides, "set", nil, "override a config key, as in --set preprocess.rescale=1/255 (repeatable)")
}

func threadsFlag(command *cobra.Command, threads *int) {
	command.Flags().IntVar(threads, "threads", 0, "the most threads to compute on (default: one for each processor)")
	markSetting(command.Flag("threads"))
}

// cacheFlags adds the settings that the library reads from their variables.
func cacheFlags(set *pflag.FlagSet) {
	set.String("cache", "", "the folder for downloads and cached features (default: staghorn in the user's cache folder)")
	set.Int("feature_disk_mb", featurecache.DefaultLimitMB, "the most disk space for features that are kept between runs; 0 keeps none")
	markSetting(set.Lookup("cache"))
	markSetting(set.Lookup("feature_disk_mb"))
}

// deviceFlag adds --device. A command that takes a config asks [deviceFor] which one holds.
func deviceFlag(command *cobra.Command, device *config.Device) {
	command.Flags().StringVar((*string)(device), "device", string(config.DeviceAuto), "where the model runs: auto, cpu, gpu or gpu:N")
	markSetting(command.Flag("device"))
}

// readingFlags adds the flags of a command that reads a MODEL.
func readingFlags(command *cobra.Command) *savedmodels.Options {
	options := &savedmodels.Options{}
	setFlag(command, &options.Set)
	command.Flags().StringVar(&options.Architecture, "architecture", "", "for a weights-only file: Keras' architecture JSON, or a config")
	return options
}

// runningFlags adds the flags of a command that runs a MODEL.
func runningFlags(command *cobra.Command) *savedmodels.Options {
	options := readingFlags(command)
	threadsFlag(command, &options.Threads)
	deviceFlag(command, &options.Device)
	return options
}
