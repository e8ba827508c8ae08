package sheet

import (
	"testing"

	"pgregory.net/rapid"
)

func TestFormulasStayTextAndNumbersStayNumbers(t *testing.T) {
	got := string(Encode([][]string{{Text("=1+1"), "@SUM(A1)", Text("\t-A1"), "-1e-05"}, {"a,b", `say "x"`, "", "it's"}}))
	want := "'=1+1,'@SUM(A1),'\t-A1,-1e-05\n\"a,b\",\"say \"\"x\"\"\",,it's\n"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOriginalUndoesText(t *testing.T) {
	texts := rapid.StringOfN(rapid.RuneFrom([]rune("'=+-@ \t1a")), 0, 5, -1)
	for seed := range 2000 {
		text := texts.Example(seed)
		if cell := Text(text); Original(cell) != text || isFormula(cell) {
			t.Fatalf("%q became the cell %q, read back as %q", text, cell, Original(cell))
		}
	}
}
