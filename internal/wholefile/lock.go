package wholefile

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// ErrLocked is wrapped by the error of [Lock] while a live process holds the lock.
var ErrLocked = errors.New("another process is writing")

var flock = unix.Flock // tests replace it

// thisHost and thisProcess name the maker of a draft, and the holder of a lock where there is no flock.
var thisHost = sync.OnceValue(func() string {
	name, _ := os.Hostname() // machines without a name count as one
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(name)))
})

func thisProcess() string { return fmt.Sprint(thisHost(), "-", os.Getpid()) }

const processPattern = `[0-9a-f]{8}-\d+`

// probe reports whether a process is of this machine and, if so, whether it runs.
func probe(process string) (local, runs bool) {
	number, local := strings.CutPrefix(process, thisHost()+"-")
	pid, err := strconv.Atoi(number)
	return local, local && err == nil && !errors.Is(unix.Kill(pid, 0), unix.ESRCH)
}

// Lock takes the lock file at path without waiting, until unlock is called or the process ends. On a
// file system without flock it keeps out only the processes of this machine.
func Lock(path string) (unlock func() error, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if err = flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		return file.Close, nil
	}
	holder, _ := os.ReadFile(path) // a lock that cannot be read names no holder
	if _, runs := probe(string(holder)); runs || errors.Is(err, unix.EWOULDBLOCK) {
		return nil, errors.Join(ErrLocked, file.Close())
	}
	return func() error { return os.Truncate(path, 0) }, errors.Join(file.Close(), os.WriteFile(path, []byte(thisProcess()), 0o666))
}

const (
	draftLock = "lock"
	setAside  = "old-"
	// abandonedAfter is how long an unlocked draft must lie still if its maker is not known to have ended.
	abandonedAfter = time.Hour
)

var draftFolderName = regexp.MustCompile(`^\.partial-(?:(` + processPattern + `)-)?\d+$`)

// cleared holds when each folder was last cleared of drafts, so that writing many files reads it once.
var cleared sync.Map

// newDraftFolder makes a hidden folder in dir, which other processes leave alone while this one lives.
func newDraftFolder(dir string) (path string, remove func(), err error) {
	if last, ok := cleared.Load(dir); !ok || time.Since(last.(time.Time)) > time.Minute {
		clearDrafts(dir)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", nil, err
	}
	if path, err = os.MkdirTemp(dir, ".partial-"+thisProcess()+"-"); err != nil {
		return "", nil, err
	}
	unlock, err := Lock(filepath.Join(path, draftLock))
	if err != nil {
		return "", nil, errors.Join(err, os.RemoveAll(path))
	}
	return path, func() { _, _ = unlock(), os.RemoveAll(path) }, nil // what stays is cleared by the next process
}

// clearDrafts removes the drafts that killed processes left in dir. What cannot be removed stops nothing.
func clearDrafts(dir string) {
	cleared.Store(dir, time.Now())
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		match := draftFolderName.FindStringSubmatch(entry.Name())
		path := filepath.Join(dir, entry.Name())
		if match == nil || !entry.IsDir() || !isAbandoned(path, match[1]) {
			continue
		}
		inside, _ := fs.Glob(os.DirFS(path), setAside+"*")
		for _, name := range inside {
			if home := filepath.Join(dir, strings.TrimPrefix(name, setAside)); !Exists(home) {
				_ = os.Rename(filepath.Join(path, name), home)
			}
		}
		_ = os.RemoveAll(path)
	}
}

// isAbandoned trusts neither sign alone: a lock may not reach other machines, nor a process number
// other containers.
func isAbandoned(drafts, maker string) bool {
	if local, runs := probe(maker); !local || runs {
		recent := false
		_ = filepath.Walk(drafts, func(_ string, info fs.FileInfo, err error) error {
			recent = recent || err != nil || time.Since(info.ModTime()) < abandonedAfter
			return nil
		})
		if recent {
			return false
		}
	}
	unlock, err := Lock(filepath.Join(drafts, draftLock))
	return err == nil && unlock() == nil
}
