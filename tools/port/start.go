package port

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// start finds the training in a file. It tries the file as it is run; then with each of its switches; then the files
// beside it that import it; then the functions and classes that it only defines.
func (s *surroundings) start(file string, code []byte, arguments []string) (*interpreter, error) {
	file = path.Clean(file)
	cells, err := parseFile(file, code, place{})
	if err != nil {
		return nil, err
	}
	plain := s.run(file, cells, arguments)
	if len(arguments) > 0 && !plain.taken && plain.isSettled() {
		return nil, cmp.Or(plain.err, fmt.Errorf("reads no command-line arguments, got %q", arguments))
	} else if plain.isSettled() {
		return plain, plain.err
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
	if called := in.callUnused(cells); in.isSettled() {
		return in.explained("The file starts no training; this is what %s would do, with default arguments.", strings.Join(called, ", "))
	}
	if plain.compiled != nil {
		in = plain
	}
	if in.compiled != nil {
		in.problems = append(in.problems, remarkf(in.compiled.origin, "no call of fit on this model was reached; state data, preprocess and fit"))
		in.fit(in.compiled, "fit", call{nil, &dict{}, in.compiled.origin})
		return in, in.err
	}
	return nil, errors.New(strings.Join(append([]string{"it compiles and fits no Keras model that can be followed; port the file that does, " +
		"or a saved model, or give the script's own arguments after --"}, sentences(plain.problems)...), "\n"))
}

func (s *surroundings) run(file string, cells []*node, arguments []string) *interpreter {
	in := &interpreter{surroundings: s, modules: map[string]*scope{}, saved: map[string]savedAt{}, splits: map[string]split{}, unknownModels: map[*node]*model{},
		scope: s.newModule("__main__", file), commandLine: commandLine{words: arguments}}
	known := len(s.earlierRuns)
	for _, cell := range cells {
		in.block(cell)
	}
	if len(s.earlierRuns) > known { // other conditions may have asked for the same files
		return s.run(file, cells, arguments)
	}
	return in
}

// isSettled reports whether a try has reached a training, or must not be followed by another.
func (in *interpreter) isSettled() bool { return len(in.fits) > 0 || in.err != nil }

func (in *interpreter) explained(format string, args ...any) (*interpreter, error) {
	for _, f := range in.fits {
		f.notes = append([]remark{remarkf(nil, format, args...)}, f.notes...)
	}
	return in, in.err
}

// runCaller follows the first file beside a module that imports it and trains.
func (s *surroundings) runCaller(module string, arguments []string) (*interpreter, string) {
	name := strings.TrimSuffix(path.Base(module), ".py")
	var files []string
	for _, folder := range slices.Compact([]string{s.home, "."}) {
		for _, pattern := range []string{"*.py", "*.ipynb"} {
			found, _ := fs.Glob(s.folder, path.Join(folder, pattern)) // a folder with an odd name has none
			files = append(files, found...)
		}
	}
	isModule := func(m *scope) bool { return m != nil && m.file == module }
	imports := regexp.MustCompile(`\b(from|import) [\w ,.]*\b` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `\b`)
	for _, file := range files[:min(len(files), maxCallers)] {
		code, err := readLimited(s.folder, file)
		if err != nil || file == module || !imports.Match(code) {
			continue
		}
		if cells, err := parseFile(file, code, place{module: file}); err == nil {
			if in := s.run(file, cells, arguments); in.isSettled() && slices.ContainsFunc(slices.Collect(maps.Values(in.modules)), isModule) {
				return in, file
			}
		}
	}
	return nil, ""
}

// callUnused calls, in their order and until one trains, the functions and the methods that nothing in the file names.
func (in *interpreter) callUnused(cells []*node) (called []string) {
	mentions := map[string]int{}
	var definitions []*node
	for _, cell := range cells {
		cell.countNames(mentions)
		definitions = append(definitions, cell.children...)
	}
	try := func(name string, definition *node, callee func() value) {
		if !in.isSettled() && mentions[definition.field("name").text] == 1 && (trains(definition) || !loadsModel(definition)) {
			called = append(called, name+"()")
			in.call(callee(), call{nil, &dict{}, definition})
		}
	}
	for _, definition := range definitions {
		if definition.broken || !among(definition.kind, "function_definition class_definition") || in.isSettled() {
			continue
		}
		name := definition.field("name").text
		c, isClass := in.scope.vars[name].(*class)
		if !isClass {
			try(name, definition, func() value { return in.scope.vars[name] })
			continue
		}
		if !trains(definition) {
			continue
		}
		called = append(called, name+"()")
		self := in.construct(c, call{nil, &dict{}, definition})
		for _, method := range definition.field("body").children {
			if method.kind == "function_definition" && !strings.HasPrefix(method.field("name").text, "_") {
				try("."+method.field("name").text, method, func() value { return in.attribute(self, method.field("name").text, method) })
			}
		}
	}
	return called
}
