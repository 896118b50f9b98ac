package etcd

import (
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// sketch makes a member of each letter: Healthy, Down, Running without a
// quorum, or Learner. Their ids count from 1.
func sketch(letters string) Members {
	var ms Members
	for i, letter := range letters {
		ms = append(ms, Member{
			ID: uint64(i + 1), Name: fmt.Sprint("c", i+1),
			Learner: letter == 'L', Healthy: letter == 'H' || letter == 'L', Running: letter != 'D',
		})
	}
	return ms
}

func TestStoppingAndRemovingTheFirstMember(t *testing.T) {
	for _, c := range []struct {
		name, members string
		stop, remove  error
	}{
		{"alone", "H", ErrTooFew, ErrLastMember},
		{"alone and down", "D", nil, ErrLastMember},
		{"one of two", "HH", ErrTooFew, nil},
		{"the dead one of two", "DR", nil, ErrQuorum},
		{"one of three", "HHH", nil, nil},
		{"a healthy one while another is down", "HHD", ErrQuorum, ErrQuorum},
		{"the dead one of three", "DHH", nil, nil},
		{"one that is cut off", "RHH", nil, nil},
		{"during an election", "RRD", ErrQuorum, ErrQuorum},
		{"one of four, another down", "HHHD", ErrQuorum, nil},
		{"one of five, another down", "HHHHD", nil, nil},
		{"a learner", "LH", nil, nil},
		{"a learner makes no quorum", "HHDL", ErrQuorum, ErrQuorum},
		{"no such member", "", nil, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			ms := sketch(c.members)
			if err := ms.CanStop(1); !errors.Is(err, c.stop) {
				t.Errorf("CanStop: got %v, want %v", err, c.stop)
			}
			if err := ms.CanRemove(1); !errors.Is(err, c.remove) {
				t.Errorf("CanRemove: got %v, want %v", err, c.remove)
			}
		})
	}
}

func TestQuorumAndMargin(t *testing.T) {
	type facts struct {
		quorum, withoutFirst bool
		margin               int
	}
	for letters, want := range map[string]facts{
		"": {false, false, -1}, "L": {false, false, -1}, "RDD": {false, false, -2},
		"H": {true, false, 0}, "HH": {true, false, 0}, "HHL": {true, false, 0}, "LH": {true, true, 0},
		"HHH": {true, true, 1}, "HHD": {true, false, 0}, "DHH": {true, true, 0}, "HDD": {true, false, 0},
		"HHHD": {true, false, 0}, "HHHHH": {true, true, 2},
	} {
		ms := sketch(letters)
		if got := (facts{ms.HasQuorum(), ms.HasQuorumWithout(1), ms.Margin()}); got != want {
			t.Errorf("%q: got %+v, want %+v", letters, got, want)
		}
	}
}

func TestARefusalNamesWhatToRepair(t *testing.T) {
	if err := sketch("HHD").CanStop(1); err == nil || !strings.HasSuffix(err.Error(), "first repair c3") {
		t.Errorf("got %v", err)
	}
}

func TestAStepIsAllowedExactlyWhenAMajoritySurvivesIt(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		check(t, seed.Set("1"))
	}
	majority := func(letters string) bool {
		return strings.Count(letters, "H") > strings.Count(letters, "D")+strings.Count(letters, "R")
	}
	rapid.Check(t, func(t *rapid.T) {
		letters := rapid.StringMatching(`H{1,5}D{0,3}R{0,2}L?`).Draw(t, "members")
		ms := sketch(letters)
		for i, m := range ms {
			before, after := letters[:i], letters[i+1:]
			harmless := letters[i] == 'D' || letters[i] == 'L'
			want := harmless || (ms.Voters() >= 3 && majority(before+"D"+after))
			if err := ms.CanStop(m.ID); (err == nil) != want {
				t.Fatalf("CanStop(%s) = %v", m, err)
			}
			if err := ms.CanRemove(m.ID); (err == nil) != (majority(letters) && majority(before+after)) {
				t.Fatalf("CanRemove(%s) = %v", m, err)
			}
		}
	})
}

func TestFind(t *testing.T) {
	ms := Members{
		{ID: 1, PeerURLs: []string{"https://192.0.2.10:2380"}},
		{ID: 2, Name: "b", PeerURLs: []string{"https://[2001:db8:0::2]:2380"}},
	}
	for _, c := range []struct {
		title, name, ip string
		want            uint64
	}{
		{"unstarted, by address", "a", "192.0.2.10", 1},
		{"the name wins", "b", "192.0.2.10", 2},
		{"IPv6 in another spelling", "x", "2001:db8::2", 2},
		{"a prefix is not the address", "x", "192.0.2.1", 0},
		{"no name is not a name", "", "192.0.2.99", 0},
	} {
		if m, ok := ms.Find(c.name, netip.MustParseAddr(c.ip)); m.ID != c.want || ok != (c.want != 0) {
			t.Errorf("%s: got %v, %v", c.title, m, ok)
		}
	}
}
