// Package roman writes and reads Roman numerals. An example for Casebook: its bug is left in on purpose.
package roman

import "strings"

var symbols = []struct {
	text  string
	value int
}{
	{"M", 1000}, {"CM", 900}, {"D", 500}, {"CD", 400}, {"C", 100}, {"XC", 90},
	{"L", 50}, {"XL", 40}, {"X", 10}, {"IX", 9}, {"V", 5}, {"IV", 4}, {"I", 1},
}

// Format writes a number from 1 to 3999.
func Format(number int) string {
	var numeral strings.Builder
	for _, symbol := range symbols {
		for ; number >= symbol.value; number -= symbol.value {
			numeral.WriteString(symbol.text)
		}
	}
	return numeral.String()
}

// Parse is the inverse of Format.
func Parse(numeral string) int {
	number := 0
	for _, symbol := range symbols {
		if strings.HasPrefix(numeral, symbol.text) {
			number += symbol.value
			numeral = numeral[len(symbol.text):]
		}
	}
	return number
}
