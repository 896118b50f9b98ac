package spec

import (
	"testing"
	"time"
)

func TestIntervalsHaveOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"6h": "6h", " 360M\n": "6h", "1h30m": "90m", "60s": "1m",
		"1d": "24h", "1D12h": "36h", "1.5d": "36h", "0.1d": "144m", "2w": "336h", "d": "", "1.2.3d": "", "1day": "", "999999w": "",
		"90s": "", "0": "", "-1h": "", "": "",
	} {
		if got, err := ParseInterval(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestEveryDurationTakesDays(t *testing.T) {
	for name, parse := range map[string]func(string) (time.Duration, error){"timeout": ParseTimeout, "lifetime": ParseLifetime, "stable_for": ParseStableFor} {
		if got, err := parse("1d"); got != 24*time.Hour || err != nil {
			t.Errorf("as a %s, 1d gave %s, %v", name, got, err)
		}
	}
}
