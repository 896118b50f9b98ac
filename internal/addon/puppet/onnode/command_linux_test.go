package onnode

import (
	"strings"
	"testing"
)

func TestFirstComplaint(t *testing.T) {
	for _, c := range []struct{ log, prefix, want string }{
		{"", "", ""},
		{"hint: a\nwarning: b\nWarning: c\n\nno host key\r\nfatal: d\n", "", "no host key"},
		{"Notice: a\nError: Facter: b\n  Error: c\nError: d\nError: e\n", "Error: ", "Error: d"},
		{"Notice: a\n", "Error: ", ""},
		{strings.Repeat("a", 399) + "éb", "", strings.Repeat("a", 399) + "\uFFFD"},
	} {
		if got := firstComplaint(c.log, c.prefix); got != c.want {
			t.Errorf("%q gave %q; want %q", c.log, got, c.want)
		}
	}
}
