package builder

import (
	"cmp"
	"context"
	"fmt"
)

// pin is the commit of a repository that is meant when no revision is stated, and the hash of its weights.
type pin struct{ commit, hash string }

// torchWeights is a safetensors file of PyTorch's tensors, on the hub or at a path.
type torchWeights struct {
	hub  hubModel
	hash string // "" unless the commit is a pinned one
	path string
}

// findOnHub finds the weights of OWNER/NAME or OWNER/NAME@REVISION. pinOf gives the zero value for a
// repository that is not pinned.
func findOnHub(ctx context.Context, reference string, pinOf func(repo string) pin) (w torchWeights, err error) {
	if w.hub, err = parseHubModel(reference); err != nil {
		return w, err
	}
	known := pinOf(w.hub.repo)
	w.hub.revision = cmp.Or(w.hub.revision, known.commit, mainBranch)
	if err = w.hub.findCommit(ctx); w.hub.commit == known.commit {
		w.hash = known.hash
	}
	return w, err
}

// readWith opens the file for read, and downloads it first if need be.
func (w torchWeights) readWith(ctx context.Context, notify func(string), read func(*safetensors) error) (err error) {
	if w.path == "" {
		if w.path, err = w.hub.file(ctx, weightsFile, w.hash, notify); err != nil {
			return err
		}
		w.hub.rememberCommit()
	}
	file, err := openSafetensors(w.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := read(file); err != nil {
		return fmt.Errorf("%s: %w", w.path, err)
	}
	return nil
}
