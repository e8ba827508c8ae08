package pretrained

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/download"
)

// hubRepo names a model on Hugging Face: owner/name.
type hubRepo string

var validRepo = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*$`)

// file returns the path of one of the repository's files: in Hugging Face's own cache if it is
// there, else in Staghorn's, downloaded if need be. It honours HF_HUB_CACHE, HF_HOME, HF_ENDPOINT,
// HF_TOKEN and HF_HUB_OFFLINE.
func (r hubRepo) file(ctx context.Context, name, hash string, notify func(string)) (string, error) {
	if !validRepo.MatchString(string(r)) {
		return "", fmt.Errorf("a Hugging Face repository is named owner/name, such as timm/resnet50.a1_in1k, got %q", r)
	}
	endpoint := strings.TrimSuffix(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	request := download.Request{URL: fmt.Sprintf("%s/%s/resolve/main/%s", endpoint, r, name), Hash: hash, Header: http.Header{}}
	var err error
	if request.Path, err = download.CachePath("weights", string(r), name); err != nil {
		return "", err
	}
	if shared := r.inSharedCache(name); shared != "" && download.Check(shared, hash) == nil {
		return shared, nil
	}
	if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))) {
		if err := download.Check(request.Path, hash); err != nil {
			return "", fmt.Errorf("HF_HUB_OFFLINE is set: %w\n%s", err, byHand(request))
		}
		return request.Path, nil
	}
	if token := cmp.Or(os.Getenv("HF_TOKEN"), readLine(filepath.Join(hubHome(), "token"))); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return request.Path, fetch(ctx, request, notify)
}

func hubHome() string {
	cache, _ := folderFrom("XDG_CACHE_HOME", ".cache")
	return cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cache, "huggingface"))
}

// inSharedCache returns where Hugging Face's libraries keep a file of the main branch, or "".
func (r hubRepo) inSharedCache(name string) string {
	root := filepath.Join(cmp.Or(os.Getenv("HF_HUB_CACHE"), filepath.Join(hubHome(), "hub")), "models--"+strings.ReplaceAll(string(r), "/", "--"))
	commit := readLine(filepath.Join(root, "refs", "main"))
	if commit == "" {
		return ""
	}
	return filepath.Join(root, "snapshots", commit, name)
}

// readLine returns the text of a small file, or "" if there is none.
func readLine(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}
