package port

import "slices"

// statistic is the mean or the standard deviation of some images.
type statistic struct {
	deviation bool
	of        *images
	axes      string
}

func statisticOf(x *images, name string, args *dict, n *node) value {
	if len(args.without("a", "axis", "keepdims", "dtype").keys) > 0 {
		return unknown{n}
	}
	return statistic{name == "std", x.copy(), flowText(args.get("axis"))}
}

// standardized subtracts a mean, or divides centred images by a standard deviation.
func (x *images) standardized(operator string, s statistic, n *node) *images {
	kind := map[bool]string{true: "samplewise", false: "featurewise"}[s.of.single]
	centres := !s.deviation && operator == "-" && len(x.normalizing.keys) == 0 && s.of.offset == x.offset
	scales := s.deviation && operator == "/" && slices.Equal(x.normalizing.keys, []value{kind + "_center"})
	if !centres && !scales || s.of.scale != x.scale || s.of.mode != x.mode || s.of.share == 0 || s.of.single && s.axes != "null" {
		return x.failed(n)
	}
	c := x.copy()
	c.normalizing, c.offset = x.normalizing.without(), 0
	c.normalizing.set(kind+map[bool]string{true: "_center", false: "_std_normalization"}[centres], true)
	overAll := slices.Contains([]string{"null", "[0, 1, 2, 3]"}, s.axes)
	if !s.of.single && s.axes != "[0, 1, 2]" && (!overAll || x.channels != 1) && centres && len(c.problems) < maxRemarks {
		c.problems = append(c.problems, remarkf(n, "the mean in %s is not one for each channel, as featurewise_center's is; accept that, or state preprocess.mean and std", n.excerpt()))
	}
	return c
}
