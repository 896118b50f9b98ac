package onnode

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestSurplus(t *testing.T) {
	for name, c := range map[string]struct {
		keep           int
		every          time.Duration
		taken, dropped []int
	}{
		"none":                      {1, time.Hour, nil, nil},
		"no more than are kept":     {3, time.Hour, []int{0, 1, 2}, nil},
		"on schedule":               {2, time.Hour, []int{0, 60, 120}, []int{0}},
		"one extra stays":           {2, time.Hour, []int{0, 60, 70}, nil},
		"the early one goes":        {2, time.Hour, []int{0, 60, 70, 80}, []int{70}},
		"all came early":            {2, time.Hour, []int{0, 1, 2, 3, 4}, []int{1, 2}},
		"fewer are kept than were":  {2, time.Hour, []int{0, 60, 120, 180, 240}, []int{0, 60, 120}},
		"one kept":                  {1, time.Hour, []int{0, 1, 2}, []int{0, 1}},
		"no schedule":               {2, 0, []int{0, 1, 2, 3}, []int{0, 1}},
		"a reach of many centuries": {3, 2_000_000 * time.Hour, []int{0, 1, 2, 3}, nil},
	} {
		var times []time.Time
		for _, minute := range c.taken {
			times = append(times, time.Unix(int64(minute)*60, 0))
		}
		var dropped []int
		for _, at := range (series{keep: c.keep, every: c.every}).surplus(times) {
			dropped = append(dropped, int(at.Unix()/60))
		}
		if !slices.Equal(dropped, c.dropped) {
			t.Errorf("%s: dropped %v, want %v", name, dropped, c.dropped)
		}
	}
}

func TestPruningLeavesAllOtherFiles(t *testing.T) {
	const oldest = "upgrade-20300101T000001Z.db"
	dir := t.TempDir()
	names := []string{
		oldest, "upgrade-20300101T000002Z.db", "scheduled-20200101T000000Z.db", "20200101T000000Z.db",
		"upgrade-20200101T000000Z.db.saved", "upgrade-20209999T000000Z.db", "upgrade-by-hand.db",
	}
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := (series{kind: "upgrade", keep: 1}).prune(dir); err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); (err != nil) != (name == oldest) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestBadArgumentsNameNoSeries(t *testing.T) {
	for _, args := range []string{"", "a", "a 0", "a -1", "a many", "a 3 daily", "a 3 -1h", "a 3 1h more", "../a 3"} {
		if s, err := parseSeries(strings.Fields(args)); !errors.Is(err, errUsage) {
			t.Errorf("%q gave %+v, %v", args, s, err)
		}
	}
}
