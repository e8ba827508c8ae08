package search

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/runfolder"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestMcNemarEqualsTryingEverySign(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		leads, total := make([]int, random.IntN(10)), 0
		for i := range leads {
			leads[i] = random.IntN(9) - 3
			total += leads[i]
		}
		var want float64
		for signs := range 1 << len(leads) {
			sum := 0
			for i, lead := range leads {
				sum += lead * (1 - 2*(signs>>i&1))
			}
			if sum*sum >= total*total {
				want += math.Ldexp(1, -len(leads))
			}
		}
		if got := mcNemar(leads); math.Abs(got-want) > 1e-12 {
			t.Fatalf("%v: got %v, want %v", leads, got, want)
		}
	}
}

func TestCompareCountsScenesAndReadsVersion1(t *testing.T) {
	const images = 30
	folder := func(answer string, scores map[string]any) string {
		dir, rows := t.TempDir(), "filepath,true_label,predicted_label,confidence\n"
		for i := range images {
			rows += fmt.Sprintf("/photos/%d.png,a,%s,1\n", i, answer)
		}
		text, err := json.Marshal(scores)
		testkit.Must(t, err)
		testkit.Must(t, os.WriteFile(filepath.Join(dir, runfolder.MetricsFile), text, 0o666))
		testkit.Must(t, os.WriteFile(filepath.Join(dir, runfolder.PredictionsFile), []byte(rows), 0o666))
		return dir
	}
	var scenes []int
	for i := range images {
		scenes = append(scenes, 1+i/10)
	}
	stored := folder("a", map[string]any{"version": 1, "accuracy": 1, "macro_average": map[string]any{"f1": 0.5},
		"per_class": []map[string]any{{"f1": 1, "support": images}, {"f1": 0, "support": 0}}})
	c, err := Compare(stored, folder("b", map[string]any{"version": 2, "scenes": 3, "image_scenes": scenes}))
	testkit.Must(t, err)
	if f1, p := c.Runs[0].MacroF1, *c.Runs[1].PValue; f1 != 1 || p != 0.25 {
		t.Errorf("got a macro F1 of %v and p = %v, want 1 and, from three scenes, 0.25", f1, p)
	}
	if _, err := Compare(folder("b", map[string]any{"version": 2, "image_scenes": scenes[1:]})); err == nil {
		t.Error("scenes that do not match the predictions were accepted")
	}
}
