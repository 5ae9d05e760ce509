package roman

import "testing"

func TestFormat(t *testing.T) {
	if got := Format(1994); got != "MCMXCIV" {
		t.Errorf("Format(1994) = %q, want MCMXCIV", got)
	}
}

func TestParse(t *testing.T) {
	if got := Parse("MCMXCIV"); got != 1994 {
		t.Errorf(`Parse("MCMXCIV") = %d, want 1994`, got)
	}
}
