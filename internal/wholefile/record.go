package wholefile

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Owner is the kind of output that a file belongs to. Only the same kind replaces it.
type Owner string

// The kinds of output.
const (
	Run         Owner = "run"
	Search      Owner = "search"
	Evaluation  Owner = "evaluation"
	Inspection  Owner = "inspection"
	Explanation Owner = "explanation"
	Model       Owner = "model"
	Result      Owner = "result" // a table that the user named
)

// recordFile lists what Staghorn wrote into one folder. After recordHeader, each line has an owner, a
// file's size and CRC-32C, and its quoted name. A line is appended before its file appears.
const (
	recordFile   = ".staghorn"
	recordHeader = "# The files that Staghorn wrote here and may replace, format 1.\n"
)

// record is the recordFile of one folder.
type record struct {
	dir    string
	stored bool // or else files are recognised as those of a release that kept no record
	lines  map[string][]recordLine
	legacy func(name string) Owner
}

type recordLine struct {
	owner    Owner
	checksum string
}

func readRecord(dir string) *record {
	text, _ := os.ReadFile(filepath.Join(dir, recordFile)) // without it, fewer files count as Staghorn's
	r := &record{dir: dir, stored: len(text) > 0, lines: map[string][]recordLine{}, legacy: legacyOwners(dir)}
	r.parse(string(text))
	return r
}

// parse passes over a line that is damaged or cut short.
func (r *record) parse(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		if fields := strings.SplitN(line, " ", 3); len(fields) == 3 {
			if name, err := strconv.Unquote(fields[2]); err == nil {
				r.lines[name] = append(r.lines[name], recordLine{Owner(fields[0]), fields[1]})
			}
		}
	}
}

// ownerOf returns "" unless the file is as Staghorn wrote it.
func (r *record) ownerOf(name string) Owner {
	if owner := recognize(unrecorded, r.dir, name); owner != "" {
		return owner
	}
	if !r.stored {
		return r.legacy(name)
	}
	if lines := r.lines[name]; len(lines) > 0 {
		checksum, err := checksumOf(filepath.Join(r.dir, name))
		for _, line := range slices.Backward(lines) {
			if err == nil && line.checksum == checksum {
				return line.owner
			}
		}
	}
	return ""
}

// add records that the file at draft is about to take a name, or has it. A new record starts with the
// files that were recognised without one.
func (r *record) add(owner Owner, name, draft string) error {
	var text strings.Builder
	addLine := func(owner Owner, name, path string) error {
		checksum, err := checksumOf(path)
		fmt.Fprintf(&text, "%s %s %q\n", owner, checksum, name)
		return err
	}
	if !r.stored {
		text.WriteString(recordHeader)
		entries, _ := os.ReadDir(r.dir)
		for _, entry := range entries {
			if path := filepath.Join(r.dir, entry.Name()); path != draft {
				if owner := r.legacy(entry.Name()); owner != "" {
					_ = addLine(owner, entry.Name(), path) // a file that cannot be read matches no line
				}
			}
		}
	}
	if err := addLine(owner, name, draft); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(r.dir, recordFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text.String())
	r.parse(text.String())
	r.stored = true
	return errors.Join(err, file.Close())
}

// recordAll starts anew the records of a draft folder, with all its files.
func recordAll(draft string, owner Owner) error {
	records := map[string]*record{}
	return walkFiles(draft, func(name string) error {
		path := filepath.Join(draft, name)
		dir := filepath.Dir(path)
		if records[dir] == nil {
			records[dir] = &record{dir: dir, stored: true, lines: map[string][]recordLine{}}
			if err := os.WriteFile(filepath.Join(dir, recordFile), []byte(recordHeader), 0o666); err != nil {
				return err
			}
		}
		return records[dir].add(owner, filepath.Base(name), path)
	})
}

// openRegular follows no link, since Staghorn writes none.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(err, fmt.Errorf("%s is not a regular file", path))
	}
	return os.Open(path)
}

func checksumOf(path string) (string, error) {
	file, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err := io.Copy(hash, file)
	return fmt.Sprintf("%d:%08x", size, hash.Sum32()), err
}
