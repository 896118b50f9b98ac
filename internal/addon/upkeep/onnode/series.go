//go:build linux

package onnode

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// stampLayout makes names sort by time.
const stampLayout = "20060102T150405Z"

// A series is the snapshots of one kind.
type series struct {
	kind string
	keep int
	// every is zero for those that have no schedule.
	every time.Duration
}

// parseSeries takes KIND KEEP [EVERY].
func parseSeries(args []string) (s series, err error) {
	if len(args) != 2 && len(args) != 3 {
		return series{}, errUsage
	}
	s.kind = args[0]
	if s.keep, err = strconv.Atoi(args[1]); err == nil && len(args) == 3 {
		s.every, err = time.ParseDuration(args[2])
	}
	if err != nil || s.kind == "" || strings.Contains(s.kind, "/") || s.keep < 1 || s.every < 0 {
		return series{}, errUsage
	}
	return s, nil
}

func (s series) name(at time.Time) string { return s.kind + "-" + at.UTC().Format(stampLayout) + ".db" }

// prune removes only files that have the names of the series.
func (s series) prune(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var times []time.Time
	for _, entry := range entries {
		at, err := time.Parse(stampLayout+".db", strings.TrimPrefix(entry.Name(), s.kind+"-"))
		if err == nil && s.name(at) == entry.Name() {
			times = append(times, at)
		}
	}
	for _, at := range s.surplus(times) {
		if err := os.Remove(filepath.Join(dir, s.name(at))); err != nil {
			return err
		}
	}
	return nil
}

// surplus picks from rising times so as to leave s.keep of them. Boots and updates take extra
// snapshots, and then it leaves one more, so that the oldest need not go before its time.
func (s series) surplus(times []time.Time) (dropped []time.Time) {
	// This is the least that lies between two on schedule, as a timer is not exact.
	gap := s.every - 30*time.Second
	for times = slices.Clone(times); len(times) > s.keep; {
		drop := 0
		// The others would not reach back far enough without the oldest.
		if times[len(times)-1].Sub(times[1]).Seconds() < float64(s.keep-1)*gap.Seconds() {
			if len(times) == s.keep+1 {
				break
			}
			// With so many in so short a time, one that is not the latest came early.
			for drop = 1; times[drop].Sub(times[drop-1]) >= gap; drop++ {
			}
		}
		dropped = append(dropped, times[drop])
		times = slices.Delete(times, drop, drop+1)
	}
	return dropped
}
