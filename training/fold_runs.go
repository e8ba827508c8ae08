package training

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

func (f *Fit) trainFold(ctx context.Context, fold int) (*Result, error) {
	cfg, err := config.Load(f.folder.path(ConfigFile), fmt.Sprint("data.fold=", fold))
	if err != nil {
		return nil, err
	}
	options := f.options
	options.Dir, options.Opened = filepath.Join(f.folder.Dir, FoldsFolder, strconv.Itoa(fold)), nil
	options.Force, options.Resume = false, wholefile.Absent(options.Dir) != nil
	options.notify("Cross-validating: fold %d of %d", fold, cfg.Data.Folds)
	return Train(ctx, cfg, options)
}
