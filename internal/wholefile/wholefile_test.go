package wholefile

import (
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

// wantFiles compares the files under dir with a list of name=content.
func wantFiles(t *testing.T, dir, want string) {
	t.Helper()
	var got []string
	must(t, walkFiles(dir, func(name string) error {
		content, err := os.ReadFile(filepath.Join(dir, name))
		got = append(got, name+"="+string(content))
		return err
	}))
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("got the files %q, want %s", got, want)
	}
}

func endedProcess(t *testing.T) string {
	child := exec.CommandContext(t.Context(), "true")
	must(t, child.Run())
	return fmt.Sprint(thisHost(), "-", child.Process.Pid)
}

func withoutFlock(t *testing.T) {
	flock = func(int, int) error { return unix.ENOSYS }
	t.Cleanup(func() { flock = unix.Flock })
}

func TestOnlyAbandonedDraftsAreCleared(t *testing.T) {
	for _, hasFlock := range []bool{true, false} {
		if !hasFlock {
			withoutFlock(t)
		}
		dir, ended, longAgo := t.TempDir(), endedProcess(t), time.Now().Add(-2*abandonedAfter)
		live, _, err := newDraftFolder(dir)
		must(t, err)
		stays := map[string]bool{filepath.Base(live): true, ".partial-" + ended + "-1": false, ".partial-00000000-7-1": true,
			".partial-1": true, ".partial-2": false, ".partial-results": true}
		for name := range stays {
			put(t, filepath.Join(dir, name, "new"), "")
		}
		put(t, filepath.Join(dir, ".partial-"+ended+"-1", setAside+"model", "weights"), "old")
		for _, name := range []string{filepath.Base(live), ".partial-2", ".partial-results"} {
			for _, inside := range []string{"new", draftLock, ""} {
				_ = os.Chtimes(filepath.Join(dir, name, inside), longAgo, longAgo) // not all have a lock
			}
		}
		cleared.Clear() // as in the next process
		must(t, Create(filepath.Join(dir, "file"), false, Bytes(nil)))
		for name, want := range stays {
			if Exists(filepath.Join(dir, name)) != want {
				t.Errorf("with flock %v, %s: want it to stay: %v", hasFlock, name, want)
			}
		}
		wantFiles(t, filepath.Join(dir, "model"), "weights=old")
	}
}

func TestARunIsClaimedWithoutFlock(t *testing.T) {
	withoutFlock(t)
	run := Open(t.TempDir(), Run)
	put(t, run.Path(runLock), endedProcess(t))
	for range 2 {
		release, err := run.Claim()
		must(t, err)
		must(t, run.Write("model.h5", nil))
		if _, err := run.Claim(); !errors.Is(err, ErrLocked) {
			t.Errorf("a second claim got %v", err)
		}
		must(t, release())
	}
}

func TestAChangedFileIsTheUsers(t *testing.T) {
	folder := Open(t.TempDir(), Inspection)
	must(t, folder.Write("exclude.csv", []byte("ours")))
	must(t, folder.Write("audit.json", nil))
	if err := folder.Check(false, nil, "audit.json", "exclude.csv"); !errors.Is(err, ErrReplaceable) {
		t.Errorf("got %v, want advice to force", err)
	}
	put(t, folder.Path("exclude.csv"), "mine")
	for _, err := range []error{folder.Check(false, nil, "audit.json", "exclude.csv"), folder.Write("exclude.csv", nil),
		Open(folder.Dir, Evaluation).Write("audit.json", []byte("other"))} {
		if err == nil || errors.Is(err, ErrReplaceable) {
			t.Errorf("got %v, want a refusal", err)
		}
	}
	must(t, folder.Remove("exclude.csv"))
	wantFiles(t, folder.Dir, "audit.json= exclude.csv=mine")
}

func writeRun(t *testing.T, run *Folder, content string, names ...string) {
	for _, name := range names {
		must(t, run.Write(name, []byte(content)))
	}
	must(t, run.Create("saved_model", func(draft string) error {
		put(t, filepath.Join(draft, modelNotes), content)
		return nil
	}))
}

func TestCommitKeepsUsersFilesAndSurvivesAKill(t *testing.T) {
	for _, killed := range []bool{false, true} {
		run := Open(t.TempDir(), Run)
		put(t, run.Path(runLock), "")
		writeRun(t, run, "old", "model.h5", "figures/loss.svg", "figures/mistakes.svg", "folds/1/model.h5")
		must(t, os.CopyFS(run.Path("copy"), os.DirFS(run.Path("figures"))))
		put(t, run.Path("figures/paper.svg"), "mine")
		put(t, run.Path("saved_model/assets.extra/warmup"), "mine")
		staging, err := run.Stage()
		must(t, err)
		writeRun(t, staging, "new", "model.h5", "figures/loss.svg", "report.html")

		put(t, run.Path("report.html"), "mine")
		if err := run.Commit(); err == nil {
			t.Fatal("a file of the user's was replaced")
		}
		wantFiles(t, run.Path("figures"), "loss.svg=old mistakes.svg=old paper.svg=mine")
		must(t, os.Remove(run.Path("report.html")))
		if killed {
			put(t, staging.Path(wholeMark), "")
			must(t, run.Write("model.h5", []byte("new")))
			_, err = Open(run.Dir, Run).Claim()
		} else {
			err = run.Commit()
		}
		must(t, err)
		wantFiles(t, run.Dir, `checkpoints/lock= copy/loss.svg=old copy/mistakes.svg=old figures/loss.svg=new figures/paper.svg=mine
			model.h5=new report.html=new saved_model/assets.extra/staghorn.json=new saved_model/assets.extra/warmup=mine`)
	}
}

func TestASearchKilledAsItBeganIsVacant(t *testing.T) {
	dir := t.TempDir()
	put(t, filepath.Join(dir, ".partial-123/new.json"), "{")
	put(t, filepath.Join(dir, recordFile), recordHeader)
	if !IsVacant(dir) {
		t.Error("a draft counts as an earlier search")
	}
}

func TestPicturesAreRecognisedWithoutARecord(t *testing.T) {
	dir := t.TempDir()
	put(t, filepath.Join(dir, "audit.json"), "{\n  \"version\": 1,\n  \"images\": 24")
	for _, c := range []struct {
		name  string
		level png.CompressionLevel
		want  Owner
	}{
		{"classes.png", png.DefaultCompression, Inspection},
		{"cat.gradcam-2.png", png.BestSpeed, Explanation},
		{"dog.gradcam.png", png.DefaultCompression, ""}, // as Pillow compresses
		{"cat/classes.png", png.DefaultCompression, ""},
	} {
		var file strings.Builder
		must(t, (&png.Encoder{CompressionLevel: c.level}).Encode(&file, image.NewGray(image.Rect(0, 0, 9, 9))))
		put(t, filepath.Join(dir, c.name), file.String())
		if got := Open(dir, Run).ownerOf(c.name); got != c.want {
			t.Errorf("%s: got the owner %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAnUnrecordedExcludeListWithRowsIsTheUsers(t *testing.T) {
	dir := t.TempDir()
	put(t, filepath.Join(dir, "audit.json"), "")
	for rows, want := range map[string]Owner{"": Inspection, "cat/1.jpg,blurred\n": ""} {
		put(t, filepath.Join(dir, "exclude.csv"), "filepath,reason\n"+rows)
		if got := Open(dir, Inspection).ownerOf("exclude.csv"); got != want {
			t.Errorf("%q: got the owner %q, want %q", rows, got, want)
		}
	}
}

func FuzzRecord(f *testing.F) {
	f.Add("run 1:0\x00 \"", "a b\n\"c")
	f.Fuzz(func(t *testing.T, damage, name string) {
		r := &record{lines: map[string][]recordLine{}}
		r.parse(fmt.Sprintf("%s\nrun 0:0 %q\n", damage, name))
		if !slices.Contains(r.lines[name], recordLine{Run, "0:0"}) {
			t.Errorf("the line of %q was lost", name)
		}
	})
}
