package spec

import "testing"

func TestIntervalsHaveOneSpelling(t *testing.T) {
	for text, want := range map[string]string{"6h": "6h", " 360M\n": "6h", "1h30m": "90m", "60s": "1m", "1d": "", "90s": "", "0": "", "-1h": "", "": ""} {
		if got, err := ParseInterval(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
	}
}
