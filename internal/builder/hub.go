package builder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/staghorn-ml/staghorn/internal/bounded"
	"github.com/staghorn-ml/staghorn/internal/cachedir"
	"github.com/staghorn-ml/staghorn/internal/download"
	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

const (
	mainBranch  = "main"
	cardFile    = "config.json"
	weightsFile = "model.safetensors"
	// refreshTimeout bounds the question whether a model that is in a cache has changed.
	refreshTimeout = 10 * time.Second
)

var (
	validReference = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*)(?:@(\w[\w.+-]*(?:/\w[\w.+-]*)*))?$`)
	validCommit    = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// hubModel is one revision of a repository on Hugging Face.
type hubModel struct {
	repo     string // owner/name
	revision string // a branch, a tag or a commit
	commit   string // what the revision stands for; "" if neither the server nor a cache says
}

func parseHubModel(reference string) (hubModel, error) {
	parts := validReference.FindStringSubmatch(reference)
	if parts == nil {
		return hubModel{}, fmt.Errorf("a model on Hugging Face is named OWNER/NAME or OWNER/NAME@REVISION, such as timm/resnet50.a1_in1k, got %q", reference)
	}
	return hubModel{repo: parts[1], revision: parts[2]}, nil
}

// String returns the value of `weights` that gives the same files again.
func (m hubModel) String() string {
	return strings.TrimSuffix("hf:"+m.repo+"@"+cmp.Or(m.commit, m.revision), "@"+mainBranch)
}

// findCommit asks the server what the revision stands for now. Without an answer, a cached copy decides.
func (m *hubModel) findCommit(ctx context.Context) error {
	if validCommit.MatchString(m.revision) {
		m.commit = m.revision
		return nil
	}
	request, err := m.request(cardFile)
	if err != nil {
		return err
	}
	remembered, _ := m.refPath()
	for _, ref := range []string{remembered, filepath.Join(m.sharedCache(), "refs", m.revision)} {
		if commit := readLine(ref); m.commit == "" && validCommit.MatchString(commit) {
			m.commit = commit
		}
	}
	if isSet("HF_HUB_OFFLINE") {
		return nil
	}
	asking, isCached := ctx, m.commit != "" || download.Check(request.Path, "") == nil
	if isCached {
		var cancel context.CancelFunc
		asking, cancel = context.WithTimeout(ctx, refreshTimeout)
		defer cancel()
	}
	commit, err := download.Header(asking, request, "X-Repo-Commit")
	if validCommit.MatchString(commit) {
		m.commit = commit
	}
	if isCached && !errors.Is(err, download.ErrNotFound) {
		return ctx.Err()
	}
	return err
}

// rememberCommit notes the commit for use without a network, once its files are all here. A cache
// that cannot be written only goes without the note.
func (m hubModel) rememberCommit() {
	if path, err := m.refPath(); err == nil && m.commit != "" && m.commit != m.revision && readLine(path) != m.commit {
		_ = wholefile.Create(path, true, func(draft string) error { return os.WriteFile(draft, []byte(m.commit), 0o666) })
	}
}

func (m hubModel) refPath() (string, error) {
	return cachedir.Path("weights", m.repo, "refs", url.PathEscape(m.revision))
}

// request says where a file is on the server and in Staghorn's cache. There, the files of a main
// branch whose commit is unknown lie in the repository's own folder.
func (m hubModel) request(name string) (request download.Request, err error) {
	endpoint := strings.TrimSuffix(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	revision := url.PathEscape(cmp.Or(m.commit, m.revision))
	request.URL = fmt.Sprintf("%s/%s/resolve/%s/%s", endpoint, m.repo, revision, name)
	if !isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		request.Token = cmp.Or(strings.TrimSpace(os.Getenv("HF_TOKEN")), readLine(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(hubHome(), "token"))))
	}
	if revision == mainBranch {
		revision = ""
	}
	request.Path, err = cachedir.Path("weights", m.repo, revision, name)
	return request, err
}

// file returns the path of one of the model's files: in Hugging Face's own cache if it is there,
// else in Staghorn's, downloaded if need be. A file with a hash may come from any revision.
func (m hubModel) file(ctx context.Context, name, hash string, notify func(string)) (string, error) {
	request, err := m.request(name)
	if err != nil {
		return "", err
	}
	request.Hash, request.Notify = hash, notify
	snapshots := filepath.Join(m.sharedCache(), "snapshots")
	copies := []string{filepath.Join(snapshots, m.commit, name), request.Path}
	if hash != "" {
		others, _ := filepath.Glob(filepath.Join(snapshots, "*", name))
		copies = slices.Concat(copies, others, []string{filepath.Join(request.Path, "..", "..", name)})
	}
	for _, path := range copies {
		if download.Check(path, hash) == nil {
			return path, nil
		}
	}
	if isSet("HF_HUB_OFFLINE") {
		return "", fmt.Errorf("HF_HUB_OFFLINE is set: %w\n%s", download.Check(request.Path, hash), request.OfflineAdvice())
	}
	return request.Path, download.File(ctx, request)
}

func hubHome() string {
	cache, _ := folderFrom("XDG_CACHE_HOME", ".cache")
	return cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cache, "huggingface"))
}

// sharedCache returns the folder in which Hugging Face's libraries keep the repository.
func (m hubModel) sharedCache() string {
	return filepath.Join(cmp.Or(os.Getenv("HF_HUB_CACHE"), filepath.Join(hubHome(), "hub")), "models--"+strings.ReplaceAll(m.repo, "/", "--"))
}

// isSet reads a variable as Hugging Face's libraries read their switches.
func isSet(variable string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(os.Getenv(variable)))
}

// readLine returns the text of a small file, or "" if there is none.
func readLine(path string) string {
	text, _ := bounded.ReadFile(path, 1<<16)
	return strings.TrimSpace(string(text))
}
