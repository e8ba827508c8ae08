package layout

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
)

// disk is files by their relative paths. No image is decoded here, so each holds only its name.
type disk map[string]string

var alternatives = regexp.MustCompile(`\{[^{}]*\}`)

// expand does what a shell does with braces.
func expand(pattern string) (paths []string) {
	at := alternatives.FindStringIndex(pattern)
	if at == nil {
		return []string{pattern}
	}
	for choice := range strings.SplitSeq(pattern[at[0]+1:at[1]-1], ",") {
		paths = append(paths, expand(pattern[:at[0]]+choice+pattern[at[1]:])...)
	}
	return paths
}

// with adds files. A # stands for the numbers from 0 to 5.
func with(patterns ...string) disk {
	d := disk{}
	for _, pattern := range patterns {
		for _, path := range expand(strings.ReplaceAll(pattern, "#", "{0,1,2,3,4,5}")) {
			d[path] = path
		}
	}
	return d
}

func (d disk) and(path, content string) disk {
	d = maps.Clone(d)
	d[path] = content
	return d
}

// rows returns a header and six lines, in which # is the line's number and @ is ant, bee or cow in turn.
func rows(header, line string) string {
	text := header + "\n"
	for i := range 6 {
		text += strings.NewReplacer("#", fmt.Sprint(i), "@", []string{"ant", "bee", "cow"}[i%3], "%", []string{"1,0,0", "0,1,0", "0,0,1"}[i%3]).Replace(line) + "\n"
	}
	return strings.TrimPrefix(text, "\n")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write puts the files into a new folder called set, and makes the one above it the working folder.
func (d disk) write(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("STAGHORN_CACHE", t.TempDir())
	for name, content := range d {
		must(t, os.MkdirAll(filepath.Join("set", filepath.Dir(name)), 0o777))
		must(t, os.WriteFile(filepath.Join("set", name), []byte(content), 0o666))
	}
}

func (d disk) zipped() string {
	var file bytes.Buffer
	writer := zip.NewWriter(&file)
	for name, content := range d {
		member, _ := writer.Create(name)
		_, _ = member.Write([]byte(content))
	}
	_ = writer.Close()
	return file.String()
}

func (d disk) tarred() string {
	var file bytes.Buffer
	packer := gzip.NewWriter(&file)
	writer := tar.NewWriter(packer)
	for name, content := range d {
		_ = writer.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
		_, _ = writer.Write([]byte(content))
	}
	_, _ = writer.Close(), packer.Close()
	return file.String()
}

func read(t *testing.T, mode Mode, settings ...string) (*Layout, error) {
	t.Helper()
	c := config.Default()
	must(t, c.Set(mapped(append([]string{"train=set"}, settings...), func(setting string) string { return "data." + setting })...))
	return Read(t.Context(), c.Data, mode)
}

// outline returns the labels and how many images each split has: "ant bee 12/0/6".
func outline(l *Layout) string {
	labels, counts := set{}, [splitCount]int{}
	for _, s := range l.Sources {
		for _, row := range s.Rows {
			labels.add(strings.Join(row.Classes, "+"))
			counts[row.Split]++
		}
	}
	return fmt.Sprintf("%s %d/%d/%d", strings.Join(labels.sorted(), " "), counts[Train], counts[Validation], counts[Test])
}

// example is a data set, and either its outline or, after "!", part of the message with which it stops.
type example struct {
	files    disk
	want     string
	settings []string
}

func gives(files disk, want string, settings ...string) example {
	return example{files, want, settings}
}

var offeredFlag = regexp.MustCompile(`--set (?:'data\.([^']*)'|data\.(\S+))`)

// check reads each example. What was worked out must read the same again, and each flag that a doubt offers must settle it.
func check(t *testing.T, examples map[string]example) {
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			e.files.write(t)
			l, err := read(t, ForTraining, e.settings...)
			if part, stops := strings.CutPrefix(e.want, "!"); stops {
				if err == nil {
					t.Fatalf("got %s, want an error with %q", outline(l), part)
				}
				mention(t, withoutWorkingFolder(err), part)
				checkOffers(t, err, e.settings)
				return
			}
			must(t, err)
			if got := outline(l); got != e.want {
				t.Fatalf("got %s, want %s; %s", got, e.want, l.Summary)
			}
			for _, classes := range [][]string{l.Data.Classes, l.Sources[0].Classes()} {
				l.Data.Classes = classes
				again, err := Read(t.Context(), l.Data, ForTraining)
				must(t, err)
				rowsOf := func(s *Source) []Row { return s.Rows }
				if !reflect.DeepEqual(mapped(again.Sources, rowsOf), mapped(l.Sources, rowsOf)) || !reflect.DeepEqual(again.Data, l.Data) {
					t.Errorf("%+v reads again as %s, %+v", l.Data, outline(again), again.Data)
				}
			}
		})
	}
}

func checkOffers(t *testing.T, doubt error, settings []string) {
	for _, line := range strings.Split(doubt.Error(), "\n")[1:] {
		offered := mapped(offeredFlag.FindAllStringSubmatch(line, -1), func(match []string) string { return match[1] + match[2] })
		if _, err := read(t, ForTraining, slices.Concat(settings, offered)...); err != nil && !strings.Contains(line, "not yet readable") {
			t.Errorf("%s does not settle it: %v", line, err)
		}
	}
}

func withoutWorkingFolder(err error) string {
	working, _ := os.Getwd()
	return strings.ReplaceAll(err.Error(), working+"/", "")
}

func mention(t *testing.T, message any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(message), part) {
			t.Errorf("want %q in: %v", part, message)
		}
	}
}
