package bootserver

import "testing"

func TestAURLWithoutAPortHasThatOfServe(t *testing.T) {
	for text, want := range map[string]string{
		"https://192.0.2.5": "https://192.0.2.5:8443", "boot.example.com/\n": "https://boot.example.com:8443", "https://[2001:db8::5]:": "https://[2001:db8::5]:8443",
		"https://192.0.2.5:443": "https://192.0.2.5:443",
	} {
		if got, err := parseURL(text); got != want || err != nil {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
	}
}
