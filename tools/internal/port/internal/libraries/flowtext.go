package libraries

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// Placeholder stands where a value could not be ported.
const Placeholder = "FILL_IN"

func PlainName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

var (
	plainText   = regexp.MustCompile(`^[A-Za-z_/][\w./-]*$`)
	specialText = regexp.MustCompile(`^(?i:true|false|null|yes|no|on|off|y|n)$`)
)

// FlowText writes a value as YAML on one line.
func FlowText(v python.Value) string {
	budget := python.MaxItems * 10
	var write func(v python.Value) string
	write = func(v python.Value) string {
		if budget--; budget < 0 {
			return Placeholder
		}
		switch v := v.(type) {
		case nil:
			return "null"
		case bool, int:
			return fmt.Sprint(v)
		case float64:
			if inverse := 1 / v; math.Abs(inverse-255) < 1e-9 || math.Abs(inverse-127.5) < 1e-9 {
				return fmt.Sprintf("1/%.4g", inverse)
			}
			return strconv.FormatFloat(v, 'g', 12, 64)
		case string:
			if plainText.MatchString(v) && !specialText.MatchString(v) {
				return v
			}
			return strconv.Quote(strings.ToValidUTF8(v, "?"))
		case *python.List:
			return "[" + strings.Join(python.Each(v.Items, write), ", ") + "]"
		case *python.Dict:
			if v == nil {
				return "null"
			}
			return "{" + strings.Join(python.Each(v.Keys, func(key python.Value) string { return write(key) + ": " + write(v.Get(key)) }), ", ") + "}"
		}
		return Placeholder
	}
	return write(v)
}
