package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/keras"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

// flagAdvice says how the command's flags mend an error of the library, which names only config keys.
var flagAdvice = []struct {
	cause        error
	flag, advice string
}{
	{savedmodels.ErrScalingUnknown, "set", "as in --set preprocess.rescale=1/255"},
	{savedmodels.ErrOutputsUnknown, "set", "as in --set outputs=probabilities"},
	{keras.ErrOpenSize, "set", "as in --set preprocess.target_size=224"},
	{tf.ErrOutOfMemory, "device", "or see --device"},
}

// withAdvice adds to an error the flag that mends it, if the command has that flag.
func withAdvice(command *cobra.Command, err error) error {
	if mistake, is := errors.AsType[*schema.Error](err); is && schema.InOverride(mistake) {
		return errors.New(strings.Replace(err.Error(), "override: ", "--set: ", 1))
	}
	for _, known := range flagAdvice {
		if errors.Is(err, known.cause) && command.Flags().Lookup(known.flag) != nil {
			err = fmt.Errorf("%w, %s", err, known.advice)
		}
	}
	if mistake, is := errors.AsType[*schema.Error](err); is && mistake.File == "" && mistake.Line > 0 {
		// The config is one that Staghorn chose, so the user has no file in which to find the line.
		return errors.New(strings.Replace(err.Error(), fmt.Sprintf("line %d: ", mistake.Line), "", 1))
	}
	return err
}
