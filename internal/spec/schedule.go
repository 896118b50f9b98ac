package spec

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	daysOrWeeks = regexp.MustCompile(`[0-9.]+[dw]`)
	hoursIn     = map[byte]float64{'d': 24, 'w': 7 * 24}
)

// parseDuration adds d for 24 hours, and w for seven days, to Go's units.
func parseDuration(s string) (time.Duration, error) {
	return time.ParseDuration(daysOrWeeks.ReplaceAllStringFunc(strings.ToLower(word(s)), func(part string) string {
		count, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		return fmt.Sprintf("%fh", count*hoursIn[part[len(part)-1]])
	}))
}

// ParseInterval takes a duration of whole minutes, such as 90m, 6h or 1d.
func ParseInterval(s string) (string, error) {
	d, err := parseDuration(s)
	if err != nil || d < time.Minute || d%time.Minute != 0 {
		return "", fmt.Errorf("%q is not an interval; give whole minutes, hours or days, like 30m, 6h or 1d", s)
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
	d, err := parseDuration(s)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a timeout; give a positive duration with its unit, like 90s, 10m, 2h or 1d", s)
	}
	return d, nil
}

// ParseLifetime takes that of a join token.
func ParseLifetime(s string) (time.Duration, error) {
	d, err := parseDuration(s)
	if err != nil || d < 10*time.Second || d > 24*time.Hour {
		return 0, fmt.Errorf("%q is not a token's lifetime; give a duration from 10s to 24h, like 30m", s)
	}
	return d, nil
}
