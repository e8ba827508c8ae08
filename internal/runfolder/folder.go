package runfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/staghorn-ml/staghorn/internal/wholefile"
)

// Folder is a run folder that this process alone may write. Ranks after the first only read it.
type Folder struct {
	// Folder receives the run's files. It is home or, while an earlier run stands there, its staging folder.
	*wholefile.Folder
	home    *wholefile.Folder
	release func() error // nil on ranks after the first
}

// Claim makes or reopens the run folder at dir, and locks it. With force, a run that stands there stays
// until [Folder.Commit]. With resume, the last run that was begun there goes on.
func Claim(dir string, force, resume bool) (r *Folder, err error) {
	home := wholefile.Open(dir, wholefile.Run)
	r, replaces := &Folder{Folder: home, home: home}, force && wholefile.IsRun(dir)
	if r.release, err = home.Claim(); err != nil {
		return nil, err
	}
	if resume {
		r.Folder = home.Pending(ConfigFile)
	} else if replaces {
		if r.Folder, err = home.Stage(); err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	return r, nil
}

// Follow returns the folder that another process has claimed, given its Home and its Dir.
func Follow(home, dir string) *Folder {
	return &Folder{Folder: wholefile.Open(dir, wholefile.Run), home: wholefile.Open(home, wholefile.Run)}
}

// Home returns where the run stands once it is whole.
func (r *Folder) Home() string { return r.home.Dir }

// Notices returns what the user should be told once the folder is claimed.
func (r *Folder) Notices() (notices []string) {
	if r.home.Notice != "" {
		notices = append(notices, r.home.Notice)
	}
	if r.IsStaged() {
		notices = append(notices, "The earlier run in "+r.home.Dir+" stays until this one is whole")
	}
	return notices
}

// IsStaged reports whether an earlier run still stands at home.
func (r *Folder) IsStaged() bool { return r.Dir != r.home.Dir }

// Close releases the lock.
func (r *Folder) Close() error {
	if r.release == nil {
		return nil
	}
	return r.release()
}

// Commit has a whole run take the place of the earlier one.
func (r *Folder) Commit() error {
	if r.release == nil || !r.IsStaged() {
		return nil
	}
	if err := r.home.Commit(); err != nil {
		return fmt.Errorf("the new run is whole, and resuming %s puts it in place: %w", r.home.Dir, err)
	}
	return nil
}

// AfterFailure says what a run that failed has left. A replacement that diverged is set aside, since
// resuming it would only fail again.
func (r *Folder) AfterFailure(err error, diverged bool) error {
	if r.release == nil || !r.IsStaged() {
		return err
	}
	if diverged {
		if path, failure := r.home.Abandon(divergedFolder); failure == nil {
			err = fmt.Errorf("%w. This run's files are in %s", err, path)
		}
	}
	return fmt.Errorf("%w. The earlier run in %s is unchanged", err, r.home.Dir)
}

// Numbered returns runs/<name> for 1, and runs/<name>-2 and so on after it.
func Numbered(name string, number int) string {
	if number > 1 {
		name = fmt.Sprintf("%s-%d", name, number)
	}
	return filepath.Join("runs", name)
}

// LastNumbered returns the last [Numbered] folder that holds a run, or else the first.
func LastNumbered(name string) string {
	number := 1
	for wholefile.IsRun(Numbered(name, number+1)) {
		number++
	}
	return Numbered(name, number)
}

// NewNumbered makes the first [Numbered] folder that does not exist.
func NewNumbered(name string) (string, error) {
	if err := os.MkdirAll("runs", 0o777); err != nil {
		return "", err
	}
	for number := 1; ; number++ {
		dir := Numbered(name, number)
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}
