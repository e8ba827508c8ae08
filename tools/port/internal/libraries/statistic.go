package libraries

import (
	"slices"

	"github.com/staghorn-ml/staghorn/tools/port/internal/python"
)

// statistic is the mean or the standard deviation of some images.
type statistic struct {
	deviation bool
	of        *Images
	axes      string
}

func statisticOf(x *Images, name string, args *python.Dict, n *python.Node) python.Value {
	if len(args.Without("a", "axis", "keepdims", "dtype").Keys) > 0 {
		return python.Unknown{Origin: n}
	}
	return statistic{name == "std", x.copy(), FlowText(args.Get("axis"))}
}

// standardized subtracts a mean, or divides centred images by a standard deviation.
func (x *Images) standardized(operator string, s statistic, n *python.Node) *Images {
	kind := map[bool]string{true: "samplewise", false: "featurewise"}[s.of.single]
	centres := !s.deviation && operator == "-" && len(x.Normalizing.Keys) == 0 && s.of.Offset == x.Offset
	scales := s.deviation && operator == "/" && slices.Equal(x.Normalizing.Keys, []python.Value{kind + "_center"})
	if !centres && !scales || s.of.Scale != x.Scale || s.of.Mode != x.Mode || s.of.Share == 0 || s.of.single && s.axes != "null" {
		return x.failed(n)
	}
	c := x.copy()
	c.Normalizing, c.Offset = x.Normalizing.Without(), 0
	c.Normalizing.Set(kind+map[bool]string{true: "_center", false: "_std_normalization"}[centres], true)
	overAll := slices.Contains([]string{"null", "[0, 1, 2, 3]"}, s.axes)
	if !s.of.single && s.axes != "[0, 1, 2]" && (!overAll || x.Channels != 1) && centres && len(c.Problems) < maxRemarks {
		c.Problems = append(c.Problems, python.Remarkf(n, "the mean in %s is not one for each channel, as featurewise_center's is; accept that, or state preprocess.mean and std", n.Excerpt()))
	}
	return c
}
