package training

import "testing"

func TestATestScoreIsOptimisticWhereEachClassIsOneScene(t *testing.T) {
	root := saveBursts(t, 4, 20, 0)
	result := train(t, tinyConfig(t, "data.train="+root, "data.validation_split=0", "data.test_split=0.25", "fit.epochs=1"), Options{})
	if s := result.Scores; s.Split != "test" || s.Images != 20 || !s.Optimistic {
		t.Errorf("got %d %s images and optimistic: %v, want 20 test images and true", s.Images, s.Split, s.Optimistic)
	}
}
