package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
)

// A setting is a flag that belongs to the machine or the deployment. Where the command line leaves
// it out, it comes from a STAGHORN_* variable, or else from the settings file.

// source is where a setting's value came from. A larger one beats a smaller.
type source int

const (
	fromDefault source = iota
	fromFile
	fromVariable
	fromFlag
)

// sourceKey is the annotation that marks a flag as a setting, and holds its source.
const sourceKey = "source"

func setSource(flag *pflag.Flag, from source) {
	if flag.Annotations == nil {
		flag.Annotations = map[string][]string{}
	}
	flag.Annotations[sourceKey] = []string{strconv.Itoa(int(from))}
}

func markSetting(flag *pflag.Flag) { setSource(flag, fromDefault) }

func sourceOf(flag *pflag.Flag) source {
	from, _ := strconv.Atoi(strings.Join(flag.Annotations[sourceKey], "")) // other flags have none
	if source(from) == fromDefault && flag.Changed {
		return fromFlag
	}
	return source(from)
}

func variableOf(flag *pflag.Flag) string { return "STAGHORN_" + strings.ToUpper(flag.Name) }

// nameOf names a setting as the user gave it.
func nameOf(flag *pflag.Flag) string {
	switch sourceOf(flag) {
	case fromFile:
		return flag.Name + " in " + settingsFile()
	case fromVariable:
		return variableOf(flag)
	}
	return "--" + flag.Name
}

func settingsOf(set *pflag.FlagSet) (settings []*pflag.Flag) {
	set.VisitAll(func(flag *pflag.Flag) {
		if flag.Annotations[sourceKey] != nil {
			settings = append(settings, flag)
		}
	})
	return settings
}

// allSettings returns every setting, at its default. serve has them all.
func allSettings() *pflag.FlagSet {
	set := serveCommand().Flags()
	cacheFlags(set)
	return set
}

// settingsFile returns "" for a user without a config folder.
func settingsFile() string {
	folder, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(folder, "staghorn", "settings.yaml")
}

// useSettings has each of root's commands read its settings before it runs.
func useSettings(root *cobra.Command) {
	cacheFlags(root.PersistentFlags())
	for _, command := range root.Commands() {
		run := command.RunE
		command.RunE = func(command *cobra.Command, args []string) error {
			if err := readSettings(command.Flags()); err != nil {
				return err
			}
			for _, flag := range settingsOf(root.PersistentFlags()) {
				if !flag.Changed {
					continue
				}
				if err := os.Setenv(variableOf(flag), flag.Value.String()); err != nil { // that is how the library is told
					return err
				}
			}
			return nameDeviceSource(run(command, args), command.Flag("device"))
		}
	}
}

// serviceAddress is what Kubernetes and Docker's links put into STAGHORN_PORT for a service named staghorn.
var serviceAddress = regexp.MustCompile(`^(tcp|udp|sctp)://`)

// readSettings gives each setting of a parsed flag set the value that wins, and checks it.
func readSettings(set *pflag.FlagSet) error {
	values, err := readSettingsFile()
	if err != nil {
		return err
	}
	for _, flag := range settingsOf(set) {
		variable, exported := os.LookupEnv(variableOf(flag))
		switch {
		case flag.Changed:
		case variable != "" && !serviceAddress.MatchString(variable), exported && slices.Contains(accessSettings, flag.Name):
			setSource(flag, fromVariable)
			values.MustBindEnv(flag.Name, variableOf(flag))
		case values.IsSet(flag.Name), slices.Contains(accessSettings, flag.Name) && slices.Contains(values.AllKeys(), flag.Name): // also without a value
			setSource(flag, fromFile)
		default:
			continue
		}
		if !flag.Changed {
			err = assign(flag, values)
		}
		if err := cmp.Or(err, checkSetting(flag)); err != nil {
			return fmt.Errorf("%s: %w", nameOf(flag), err)
		}
	}
	return nil
}

func readSettingsFile() (*viper.Viper, error) {
	values, path := viper.New(), settingsFile()
	values.AllowEmptyEnv(true)
	if _, err := os.Stat(path); err != nil { // also in a home folder that is another user's
		return values, nil
	}
	values.SetConfigFile(path)
	if err := values.ReadInConfig(); err != nil {
		return nil, fmt.Errorf("%s must be YAML with lines such as `device: cpu`: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	known := settingsOf(allSettings())
	for _, key := range slices.Sorted(slices.Values(values.AllKeys())) {
		nearest := slices.MinFunc(known, func(a, b *pflag.Flag) int {
			return levenshtein.ComputeDistance(key, a.Name) - levenshtein.ComputeDistance(key, b.Name)
		})
		if nearest.Name != key {
			return nil, fmt.Errorf("%s has the unknown key %q; the nearest setting is %s", path, key, nearest.Name)
		}
	}
	return values, nil
}

var (
	pathSetting = regexp.MustCompile(`^cache$|^tls_|_file$|_path$`)
	// accessSettings must not be empty, as that would leave a server open.
	accessSettings = []string{"token_file", "tls_cert", "tls_key", "ssl_config_file"}
	valueForms     = map[string]string{"int": "a whole number", "bool": "true or false", "string": "text", "stringSlice": "a list of text"}
)

// assign sets a flag from its variable or its key.
func assign(flag *pflag.Flag, values *viper.Viper) error {
	value, text, kind := values.Get(flag.Name), strings.TrimSpace(values.GetString(flag.Name)), flag.Value.Type()
	wrong := fmt.Errorf("must be %s, got %q", valueForms[kind], fmt.Sprint(value))
	switch value.(type) {
	case string, nil:
	case []any:
		if text = strings.Join(values.GetStringSlice(flag.Name), ","); kind != "stringSlice" {
			return wrong
		}
	default:
		if kind == "string" || kind == "stringSlice" { // YAML has read 1.10 as 1.1
			return fmt.Errorf("%w; put it in quotes", wrong)
		}
	}
	if sourceOf(flag) == fromFile && pathSetting.MatchString(flag.Name) && text != "" && !filepath.IsAbs(text) && !strings.Contains(text, "://") {
		base := filepath.Dir(settingsFile())
		if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(text+"/", "~/") {
			base, text = home, text[1:]
		}
		text = filepath.Join(base, text)
	}
	if flag.Changed = true; flag.Value.Set(text) != nil {
		return wrong
	}
	return nil
}

func checkSetting(flag *pflag.Flag) error {
	value := flag.Value.String()
	number, _ := strconv.Atoi(value) // it is looked at only for an int
	switch {
	case flag.Name == "device":
		_, _, err := config.Device(value).Parse()
		return err
	case value == "" && slices.Contains(accessSettings, flag.Name):
		return errors.New("must name a file, got nothing")
	case value == "" && flag.Name == "host":
		return errors.New("must be an address, such as 127.0.0.1, or 0.0.0.0 for every interface, got nothing")
	case strings.HasSuffix(flag.Name, "port") && (number < -1 || number > 65535):
		return fmt.Errorf("must be a port from 1 to 65535, 0 for none or -1 for any, got %d", number)
	case flag.Value.Type() == "int" && number < 0 && !strings.HasSuffix(flag.Name, "port") && !strings.HasSuffix(flag.Name, "poll_wait_seconds"):
		return fmt.Errorf("must not be negative, got %d", number)
	}
	return nil
}

// deviceFor returns the device of a command that takes a config. What the config states beats the
// settings file, and what --set states also beats the variable.
func deviceFor(command *cobra.Command, stated config.Device) config.Device {
	flag := command.Flag("device")
	overrides, _ := command.Flags().GetStringArray("set") // a command without it has none
	byFlag := slices.ContainsFunc(overrides, func(override string) bool { return strings.HasPrefix(override, "device=") })
	if from := sourceOf(flag); from < fromFlag && byFlag || from < fromVariable && stated != "" {
		return stated
	}
	return config.Device(flag.Value.String())
}

// nameDeviceSource says where a device that cannot be used was asked for, unless that was on the command line.
func nameDeviceSource(err error, flag *pflag.Flag) error {
	if err == nil || flag == nil || sourceOf(flag) == fromDefault || sourceOf(flag) == fromFlag {
		return err
	}
	if _, unusable := tf.ChooseDevice(config.Device(flag.Value.String()), 0); unusable != nil && strings.Contains(err.Error(), unusable.Error()) {
		return fmt.Errorf("%w (%s is %s)", err, nameOf(flag), flag.Value)
	}
	return err
}
