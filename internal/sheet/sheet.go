// Package sheet writes CSV files in which a spreadsheet takes no cell for a formula.
package sheet

import (
	"bytes"
	"encoding/csv"
	"strconv"
	"strings"
)

// Encode returns rows as CSV. Pass users' text through [Text], so that [Original] can restore it;
// a formula that was not is defused all the same.
func Encode(rows [][]string) []byte {
	var file bytes.Buffer
	writer := csv.NewWriter(&file)
	var cells []string
	for _, row := range rows {
		cells = cells[:0]
		for _, cell := range row {
			if isFormula(cell) {
				cell = Text(cell)
			}
			cells = append(cells, cell)
		}
		_ = writer.Write(cells) // a bytes.Buffer takes every write
	}
	writer.Flush()
	return file.Bytes()
}

// Text returns the cell for a user's text: the text itself, or an apostrophe and the text where a
// spreadsheet would compute it.
func Text(userText string) string {
	if isFormula(strings.TrimLeft(userText, "'")) {
		return "'" + userText
	}
	return userText
}

// Original is the inverse of [Text].
func Original(cell string) string {
	if isFormula(strings.TrimLeft(cell, "'")) {
		return strings.TrimPrefix(cell, "'")
	}
	return cell
}

func isFormula(cell string) bool {
	cell = strings.TrimLeft(cell, " \t\r\n")
	if cell == "" || !strings.ContainsRune("=+-@", rune(cell[0])) {
		return false
	}
	_, err := strconv.ParseFloat(cell, 64)
	return err != nil
}
