package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/savedmodels"
)

func TestAdviceNamesOnlyFlagsThatTheCommandHas(t *testing.T) {
	err := fmt.Errorf("model.h5: %w", savedmodels.ErrScalingUnknown)
	if strings.Contains(err.Error(), "--") || !strings.HasSuffix(withAdvice(predictCommand(), err).Error(), "--set preprocess.rescale=1/255") {
		t.Errorf("the library says %q, and predict %q", err, withAdvice(predictCommand(), err))
	}
	if got := withAdvice(envCommand(), err); got.Error() != err.Error() {
		t.Errorf("a command without --set says %q", got)
	}
}
