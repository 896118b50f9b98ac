package spec

import (
	"fmt"
	"strings"
	"time"
)

// ParseInterval takes a duration of whole minutes, such as 90m or 6h.
func ParseInterval(s string) (string, error) {
	d, err := time.ParseDuration(strings.ToLower(word(s)))
	if err != nil || d < time.Minute || d%time.Minute != 0 {
		return "", fmt.Errorf("%q is not an interval; give whole minutes or hours, like 30m or 24h", s)
	}
	if d%time.Hour == 0 {
		return fmt.Sprintf("%dh", d/time.Hour), nil
	}
	return fmt.Sprintf("%dm", d/time.Minute), nil
}

// CheckSnapshotsKept refuses a number that could fill the partition.
func CheckSnapshotsKept(n int) error {
	if n < 0 || n > MaxSnapshotsKept {
		return fmt.Errorf("%d snapshots cannot be kept; give from 1 to %d, or 0 to take none", n, MaxSnapshotsKept)
	}
	return nil
}

// ParseTimeout takes a positive duration, such as 90s or 1h30m.
func ParseTimeout(s string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(word(s)))
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a timeout; give a positive duration with its unit, like 10m", s)
	}
	return d, nil
}

// ParseLifetime takes that of a join token.
func ParseLifetime(s string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(word(s)))
	if err != nil || d < 10*time.Second || d > 24*time.Hour {
		return 0, fmt.Errorf("%q is not a token's lifetime; give a duration from 10s to 24h, like 30m", s)
	}
	return d, nil
}
