package main

import (
	"strings"
	"testing"
)

func TestAHostNameMakesALabelOrIsRefused(t *testing.T) {
	for host, want := range map[string]string{
		"shop-0042": "shop-0042", "TILL_7.east.example.com": "till-7", "_pos_": "pos", "0042": "0042",
		"localhost.localdomain": "", "": "", "店": "", strings.Repeat("a", 64): "",
	} {
		if got, err := labelOfHost(host); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q and %v, want %q", host, got, err, want)
		}
	}
}
