package starter

import (
	"context"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset"
)

// source is the images at a path, with the overrides of the data section applied before their layout is worked out.
type source struct {
	// stated gives the listing. It leaves the layout open, so that whoever lists it again can say what was left out.
	stated    config.Data
	listing   *dataset.Listing
	overrides []string
}

func openSource(ctx context.Context, path string, overrides []string) (*source, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	cfg := config.Default()
	cfg.Data.Train = path
	s := &source{overrides: within(overrides, "data")}
	if err := cfg.Set(s.overrides...); err != nil {
		return nil, err
	}
	if s.listing, err = dataset.List(ctx, cfg.Data); err != nil {
		return nil, err
	}
	s.stated = cfg.Data
	found, around := s.listing.Data, s.listing.Data
	if s.stated.Train != path { // the folder still has the other splits
		whole := s.stated
		whole.Train, whole.Layout = path, ""
		if listing, err := dataset.List(ctx, whole); err == nil {
			around = listing.Data
		}
	}
	wanted := found
	wanted.Validation = s.heldOut("data.validation", s.stated.Validation, found.Validation, around.Validation)
	wanted.Test = s.heldOut("data.test", s.stated.Test, found.Test, around.Test)
	if wanted.Validation == found.Validation && wanted.Test == found.Test {
		return s, nil
	}
	s.stated = wanted
	s.listing, err = dataset.List(ctx, wanted)
	return s, err
}

// heldOut returns the source of a split: none if an override clears it, or else the one found under or beside the training images.
func (s *source) heldOut(key, stated, found, beside string) string {
	switch {
	case s.states(key) && stated == "":
		return ""
	case found != "" || beside == s.listing.Data.Train:
		return found
	}
	return beside
}

func (s *source) states(key string) bool { return len(within(s.overrides, key)) > 0 }

// drawing returns a data section in which each split that is neither given nor overridden is drawn with its share.
func (s *source) drawing(data config.Data, validation, test float64) config.Data {
	if !s.listing.HasValidation() && !s.states("data.validation_split") {
		data.ValidationSplit = validation
	}
	if !s.listing.HasTest() && !s.states("data.test_split") {
		data.TestSplit = test
	}
	return data
}
