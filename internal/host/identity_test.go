package host

import (
	"testing"
	"time"
)

func TestSkewIsWhatASlowAnswerCannotExplain(t *testing.T) {
	asked := time.Unix(1000, 5e8)
	for theirs, want := range map[int64]time.Duration{400: -10 * time.Minute, 1000: 0, 1200: 0, 1300: 0, 1360: time.Minute} {
		if got := skew(time.Unix(theirs, 0), asked, time.Unix(1300, 0)); got != want {
			t.Errorf("a clock at %d has the skew %s, want %s", theirs, got, want)
		}
	}
}
