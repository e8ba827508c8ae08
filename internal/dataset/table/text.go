package table

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/staghorn-ml/staghorn/internal/dataset/files"
)

// UsualEncoding is that of text which is not Unicode, unless another is stated: Excel's plain CSV in western Europe and the Americas.
const UsualEncoding = "windows-1252"

// Encoding returns the encoding with a name such as gbk, shift_jis or cp850.
func Encoding(name string) (encoding.Encoding, error) {
	if found, err := htmlindex.Get(name); err == nil {
		return found, nil
	}
	if found, _ := ianaindex.IANA.Encoding(name); found != nil {
		return found, nil
	}
	return nil, fmt.Errorf("must be the name of an encoding, such as gbk, shift_jis or cp850, got %q", name)
}

// ReadText returns a text file as UTF-8 without a byte-order mark, with each line ended by \n.
// If the file is not Unicode, it is read in the named encoding, and isLegacy is true.
func ReadText(path, legacy string) (text string, isLegacy bool, err error) {
	content, err := files.Read(path)
	if err != nil {
		return "", false, err
	}
	fallback := encoding.Nop
	if isLegacy = !utf8.Valid(content) && !hasUTF16Mark(content); isLegacy {
		if line, number := notWestern(content); legacy == "" && line != nil {
			return "", false, fmt.Errorf("line %d: %.80q is not UTF-8; save the file as CSV UTF-8, or name its encoding, as in data.encoding: gbk", number, line)
		}
		if fallback, err = Encoding(cmp.Or(legacy, UsualEncoding)); err != nil {
			return "", false, err
		}
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(fallback.NewDecoder()), content)
	return lineEnds.Replace(string(content)), isLegacy, err
}

// notWestern returns the first line that is not UTF-8, if [UsualEncoding] would garble the text: part of
// it is UTF-8, or it has three bytes in a row that are not ASCII.
func notWestern(content []byte) (line []byte, number int) {
	run, garbled := 0, false
	for _, letter := range string(content) {
		if run++; letter < utf8.RuneSelf {
			run = 0
		}
		garbled = garbled || run == 3 || run > 0 && letter != utf8.RuneError
	}
	for line := range bytes.Lines(content) {
		if number++; garbled && !utf8.Valid(line) {
			return bytes.TrimSpace(line), number
		}
	}
	return nil, 0
}

func hasUTF16Mark(content []byte) bool {
	mark := string(content[:min(2, len(content))])
	return mark == "\xff\xfe" || mark == "\xfe\xff"
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
