package metrics

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"

	"github.com/staghorn-ml/staghorn/internal/sheet"
)

// Logs holds one epoch's figures under Keras' names: loss, accuracy, val_loss, val_accuracy, and so
// on, with learning_rate and seconds.
type Logs map[string]float64

// History holds the Logs of each epoch, from the first.
type History []Logs

var fixedColumns = []string{"loss", "accuracy", "val_loss", "val_accuracy", "learning_rate", "seconds"}

// Columns returns the names in the order of history.csv, after epoch.
func (h History) Columns() []string {
	var others []string
	for _, logs := range h {
		for name := range logs {
			if !slices.Contains(fixedColumns, name) && !slices.Contains(others, name) {
				others = append(others, name)
			}
		}
	}
	slices.Sort(others)
	return slices.Concat(fixedColumns, others)
}

// CSV returns history.csv. Epochs count from 1, and a figure that was not measured is empty.
func (h History) CSV() []byte {
	columns := h.Columns()
	rows := [][]string{append([]string{"epoch"}, columns...)}
	for epoch, logs := range h {
		row := []string{strconv.Itoa(epoch + 1)}
		for _, name := range columns {
			cell := ""
			if value, measured := logs[name]; measured {
				cell = strconv.FormatFloat(value, 'g', -1, 32)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return sheet.Encode(rows)
}

// ParseHistory reads what [History.CSV] wrote.
func ParseHistory(file []byte) (History, error) {
	rows, err := csv.NewReader(bytes.NewReader(file)).ReadAll()
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	var history History
	for _, row := range rows[1:] {
		logs := Logs{}
		for i, cell := range row {
			if i == 0 || cell == "" {
				continue
			}
			if logs[rows[0][i]], err = strconv.ParseFloat(cell, 64); err != nil {
				return nil, fmt.Errorf("%s of epoch %s must be a number, got %q", rows[0][i], row[0], cell)
			}
		}
		history = append(history, logs)
	}
	return history, nil
}
