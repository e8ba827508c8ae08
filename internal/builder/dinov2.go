package builder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/internal/download"
	"github.com/staghorn-ml/staghorn/tfgraph/applications"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

const dinov2Name = "DINOv2"

// pinnedDINOv2 is as [pinned]. It holds the part of each config.json that differs from the defaults.
var pinnedDINOv2 = map[string]struct {
	pin
	card string
}{
	"facebook/dinov2-small": {pin{"ed25f3a31f01632728cabb09d1542f84ab7b0056", "sha256:ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"},
		`{"model_type": "dinov2", "hidden_size": 384, "num_attention_heads": 6}`},
	"timm/vit_small_patch14_dinov2.lvd142m": {pin{"4610ca143709d58a633b6397a74412c2c3842454", "sha256:04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081"},
		`{"architecture": "vit_small_patch14_dinov2", "crop_pct": 1}`},
}

// dinov2Source is DINOv2's safetensors weights in Hugging Face's layout or in timm's, on the hub or in a file.
type dinov2Source struct {
	dinov2Card
	torchWeights
}

// dinov2FromHub finds the weights of OWNER/NAME or OWNER/NAME@REVISION.
func dinov2FromHub(ctx context.Context, reference string) (s dinov2Source, err error) {
	if s.torchWeights, err = findOnHub(ctx, reference, func(repo string) pin { return pinnedDINOv2[repo].pin }); err != nil {
		return s, err
	}
	if s.hash != "" {
		s.dinov2Card, err = parseDINOv2Card([]byte(pinnedDINOv2[s.hub.repo].card))
		return s, err
	}
	s.dinov2Card, err = readDINOv2Card(func(name string) (string, error) { return s.hub.file(ctx, name, "", nil) })
	return s, err
}

func dinov2FromFile(path string) (source, error) {
	card, err := readDINOv2Card(func(name string) (string, error) { return filepath.Join(filepath.Dir(path), name), nil })
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("a safetensors file needs its config.json beside it: %w", err)
	}
	return dinov2Source{dinov2Card: card, path: path}, err
}

// readDINOv2Card reads the files that describe the weights, whose paths find gives.
func readDINOv2Card(find func(name string) (string, error)) (card dinov2Card, err error) {
	read := func(name string, parse func([]byte) error) error {
		path, err := find(name)
		if err != nil {
			return err
		}
		text, err := bounded.ReadFile(path, maxCardBytes)
		if err != nil {
			return err
		}
		if err := parse(text); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	}
	err = read(cardFile, func(text []byte) (err error) {
		card, err = parseDINOv2Card(text)
		return err
	})
	if err != nil || card.timm {
		return card, err
	}
	if err := read(processorFile, card.readProcessor); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, download.ErrNotFound) {
		return card, err
	}
	return card, nil
}

func (s dinov2Source) configure(options *applications.Options) error {
	if options.Classes > 0 && s.classes == 0 {
		return errors.New("these weights have no top; add a Dense layer after the base, with pooling: token, or state include_top: false")
	}
	options.Timm, options.Transformer = s.timm, s.size
	return nil
}

func (s dinov2Source) load(ctx context.Context, base *layers.Model, _ applications.Options, notify func(string)) error {
	return s.readWith(ctx, notify, func(file *safetensors) error { return s.readTensors(file, base) })
}
