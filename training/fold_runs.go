package training

import (
	"context"
	"path/filepath"
	"strconv"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

func (f *Fit) trainFold(ctx context.Context, fold int) (*Result, error) {
	cfg, options := config.Config(*f.cfg), f.options
	cfg.Data.Fold = fold
	options.Dir, options.Opened = filepath.Join(f.folder.Dir, runfolder.FoldsFolder, strconv.Itoa(fold)), nil
	options.Force, options.Resume = false, wholefile.Exists(options.Dir)
	options.SplitLike = f.folder.Dir
	options.notify("Cross-validating: fold %d of %d", fold, cfg.Data.Folds)
	return Train(ctx, &cfg, options)
}
