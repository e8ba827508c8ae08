package starter

import (
	"context"
	"fmt"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset/files"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

// Begun returns the config with which `train DIR --resume` continues a run that trains by epochs alone, as all of
// earlier releases do: the run's own, on the images at path. It returns nil for any other run, which
// [Transfer] describes again. An empty run means the last one under runs/.
func Begun(ctx context.Context, run, path string, options Options) (*config.Config, error) {
	if run == "" {
		named := config.Default()
		named.Name = nameOf(path)
		if err := named.Set(within(options.Overrides, "name")...); err != nil {
			return nil, err
		}
		run = runfolder.LastNumbered(named.Name)
	}
	file := wholefile.Open(run, wholefile.Run).Pending(runfolder.ConfigFile).Path(runfolder.ConfigFile)
	stored, err := config.Load(file)
	if err != nil || stored.Fit.LinearProbe != nil || len(stored.Model.Layers) == 0 { // training says what is wrong with the folder
		return nil, nil
	}
	if base := stored.Model.Layers[0].Name; options.Base != "" && !isNamed(base, options.Base) {
		return nil, fmt.Errorf("cannot resume %s with the base %s, because it began with %s", run, options.Base, base)
	}
	if options.FineTune {
		return nil, fmt.Errorf("cannot resume %s with --fine-tune, because it began without; train a new run", run)
	}
	if files.IsWithin(files.RealPath(stored.Data.Train), files.RealPath(path)) {
		return config.Load(file, options.Overrides...)
	}
	moved, err := openSource(ctx, path, options.Overrides)
	if err != nil {
		return nil, err
	}
	data := moved.listing.Data
	sources := []string{"data.classes=", fmt.Sprintf("data.train=%q", data.Train), fmt.Sprintf("data.validation=%q", data.Validation),
		fmt.Sprintf("data.test=%q", data.Test), fmt.Sprintf("data.directory=%q", data.Directory)}
	return config.Load(file, append(sources, options.Overrides...)...)
}

func isNamed(base, spelling string) bool {
	_, err := schema.Choose("base", spelling, []string{base})
	return err == nil
}
