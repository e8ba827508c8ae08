package libraries

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// maxCallers limits the files beside a script that are searched for one that calls it.
const maxCallers = 100

// FindFits returns the calls of fit that a file leads to. It tries the file as it is run; then with each of its switches; then the files
// beside it that import it; then the functions and classes that it only defines.
func (s *Surroundings) FindFits(file string, code []byte, arguments []string) ([]*Fit, error) {
	file, s.earlierRuns = path.Join(s.Home, file), map[string]bool{}
	cells, err := python.ParseFile(file, code, "")
	if err != nil {
		return nil, err
	}
	plain := s.run(file, cells, arguments)
	if len(arguments) > 0 && !plain.taken && plain.isSettled() {
		return nil, cmp.Or(plain.Err, fmt.Errorf("reads no command-line arguments, got %q", arguments))
	} else if plain.isSettled() {
		return plain.fits, plain.Err
	}
	for _, word := range plain.switches {
		if in := s.run(file, cells, append([]string{word}, arguments...)); in.isSettled() {
			return in.explained("The script trains only with %s, and is ported as if started so.", word)
		}
	}
	if in, caller := s.runCaller(file, arguments); in != nil {
		return in.explained("The file starts no training; this is what %s does with it.", caller)
	}
	in := s.run(file, cells, arguments)
	mayTrain := func(definition *python.Node, isClass bool) bool {
		return trains(definition) || !isClass && !loadsModel(definition)
	}
	if called := in.CallUnused(cells, in.isSettled, mayTrain); in.isSettled() {
		return in.explained("The file starts no training; this is what %s would do, with default arguments.", strings.Join(called, ", "))
	}
	if plain.compiled != nil {
		in = plain
	}
	if in.compiled != nil {
		in.Problems = append(in.Problems, python.Remarkf(in.compiled.Origin, "no call of fit on this model was reached; state data, preprocess and fit"))
		in.fit(in.compiled, "fit", python.CallWith(in.compiled.Origin))
		return in.fits, in.Err
	}
	return nil, errors.New(strings.Join(append([]string{"it compiles and fits no Keras model that can be followed; port the file that does, " +
		"or a saved model, or give the script's own arguments after --"}, python.Sentences(plain.Problems)...), "\n"))
}

func (s *Surroundings) run(file string, cells []*python.Node, arguments []string) *tracer {
	in := &tracer{around: s, words: arguments,
		saved: map[string]savedAt{}, splits: map[string]split{}, unknownModels: map[*python.Node]*Model{}, subclassed: map[*python.Instance]*Model{}}
	in.Interpreter = python.NewInterpreter(s.Project, file, in)
	known := len(s.earlierRuns)
	in.Run(cells)
	if len(s.earlierRuns) > known { // other conditions may have asked for the same files
		return s.run(file, cells, arguments)
	}
	return in
}

// isSettled reports whether a try has reached a training, or must not be followed by another.
func (in *tracer) isSettled() bool { return len(in.fits) > 0 || in.Err != nil }

func (in *tracer) explained(format string, args ...any) ([]*Fit, error) {
	for _, f := range in.fits {
		f.Notes = append([]python.Remark{python.Remarkf(nil, format, args...)}, f.Notes...)
	}
	return in.fits, in.Err
}

// runCaller follows the first file beside a module that imports it and trains.
func (s *Surroundings) runCaller(module string, arguments []string) (*tracer, string) {
	name := strings.TrimSuffix(path.Base(module), ".py")
	var files []string
	for _, folder := range slices.Compact([]string{s.Home, "."}) {
		for _, pattern := range []string{"*.py", "*.ipynb"} {
			found, _ := fs.Glob(s.Folder, path.Join(folder, pattern)) // a folder with an odd name has none
			files = append(files, found...)
		}
	}
	imports := regexp.MustCompile(`\b(from|import) [\w ,.]*\b` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `\b`)
	for _, file := range files[:min(len(files), maxCallers)] {
		code, err := python.ReadLimited(s.Folder, file)
		if err != nil || file == module || !imports.Match(code) {
			continue
		}
		if cells, err := python.ParseFile(file, code, file); err == nil {
			if in := s.run(file, cells, arguments); in.isSettled() && in.Imported(module) {
				return in, file
			}
		}
	}
	return nil, ""
}

// Surroundings are the files around a script.
type Surroundings struct {
	*python.Project
	Dir         string          // the script's folder
	Data        string          // in place of the training images
	earlierRuns map[string]bool // the files that a first run does not find
}

// Locate returns a path that the script writes, as seen from the working folder.
func (s *Surroundings) Locate(path string) string {
	if filepath.IsAbs(path) || path == s.Data {
		return path
	}
	return filepath.Join(s.Dir, path)
}

func (s *Surroundings) Exists(path string) bool {
	_, err := os.Stat(s.Locate(path))
	return err == nil
}

// classesIn counts the folders in a folder that holds nothing else. It is 0 for any other.
func (s *Surroundings) classesIn(path string) (classes int) {
	entries, _ := os.ReadDir(s.Locate(path)) // an absent folder has none
	for _, entry := range entries {
		if entry.IsDir() && !isHidden(entry.Name()) {
			classes++
		} else if !isHidden(entry.Name()) {
			return 0
		}
	}
	return classes
}
