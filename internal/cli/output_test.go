package cli

import "testing"

func TestEveryByteIsJudgedAtEveryPlace(t *testing.T) {
	for place := range 11 {
		for value := range 256 {
			text := []byte(" ~ ~ ~ ~ ~ ")
			text[place] = byte(value)
			if want := ' ' <= value && value <= '~'; isPrintableASCII(string(text)) != want {
				t.Errorf("%q: want %t", text, want)
			}
		}
	}
}
