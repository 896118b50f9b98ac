package status

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

var boot = []string{"DHCP", "loader", "script", "kernel", "initrd", "Ignition"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// timeline ends some time before noon. Its first stage takes 1.5 s, its second 3 s, and so on.
func timeline(ago time.Duration, stages ...string) []Event {
	events := make([]Event, len(stages))
	at := noon.Add(-ago)
	for i, stage := range slices.Backward(stages) {
		events[i] = Event{stage, at}
		at = at.Add(-time.Duration(i) * 1500 * time.Millisecond)
	}
	return events
}

// fleet has node1 to node500. Every hundredth is stalled, those that end in 5
// are booting, those that end in 7 are waiting, and the rest have booted.
func fleet() Report {
	r := Report{At: noon}
	for n := 1; n <= 500; n++ {
		m := Machine{Name: fmt.Sprint("node", n), MAC: fmt.Sprintf("52:54:00:ab:%02x:%02x", n/256, n%256), OSVersion: "4593.2.5"}
		switch {
		case n%100 == 0:
			m.State, m.Timeline, m.Advice = Stalled, timeline(5*time.Minute, boot[:2]...), "Check the cable."
		case n%10 == 5:
			m.State, m.Timeline = Booting, timeline(4*time.Second, boot[:4]...)
		case n%10 == 7:
			m.State = Waiting
		default:
			m.State, m.Timeline, m.Address = Booted, timeline(time.Hour, boot...), fmt.Sprintf("10.0.%d.%d", n/256, n%256)
		}
		r.Machines = append(r.Machines, m)
	}
	slices.SortFunc(r.Machines, func(a, b Machine) int { return strings.Compare(a.Name, b.Name) })
	return r
}

func named(r Report, name string) *Machine {
	return &r.Machines[slices.IndexFunc(r.Machines, func(m Machine) bool { return m.Name == name })]
}

func reporting(r Report) http.Handler {
	return Handler(func(context.Context) (Report, error) { return r, nil })
}

// site is a server with the page under /status/, whose handler a test can change.
type site struct {
	*httptest.Server
	handler atomic.Pointer[http.Handler]
}

func newSite(t *testing.T, r Report) *site {
	s := &site{}
	s.serve(reporting(r))
	mux := http.NewServeMux()
	mux.Handle("/status/", http.StripPrefix("/status", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		(*s.handler.Load()).ServeHTTP(w, r)
	})))
	s.Server = httptest.NewServer(mux)
	t.Cleanup(s.Close)
	return s
}

func (s *site) serve(h http.Handler) { s.handler.Store(&h) }
