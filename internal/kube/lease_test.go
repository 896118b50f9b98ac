package kube

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func testLease(t *testing.T, p *controlPlane) {
	leases := p.api.CoordinationV1().Leases("kube-system")
	put := func(l Lease) (Lease, coordinationv1.LeaseSpec) {
		t.Helper()
		written, err := p.PutLease(t.Context(), l)
		check(t, err)
		same(t, written.Version == l.Version, false)
		l.Version = written.Version
		same(t, written, l)
		read, err := p.Lease(t.Context())
		check(t, err)
		same(t, read, l)
		stored, err := leases.Get(t.Context(), "liveboot", metav1.GetOptions{})
		check(t, err)
		return written, stored.Spec
	}
	conflicts := func(l Lease) {
		t.Helper()
		if _, err := p.PutLease(t.Context(), l); !errors.Is(err, ErrConflict) {
			t.Errorf("writing %+v gave %v", l, err)
		}
	}

	absent, err := p.Lease(t.Context())
	check(t, err)
	same(t, absent, Lease{})
	first, acquired := put(Lease{Holder: "alice on a laptop", Nodes: []string{"w1", "w2"}, Duration: time.Minute})
	conflicts(Lease{Holder: "bob"})
	second, renewed := put(first)
	same(t, renewed.AcquireTime, acquired.AcquireTime)
	same(t, *renewed.LeaseTransitions, 0)
	conflicts(first)

	free, _ := put(Lease{Version: second.Version})
	third, taken := put(Lease{Holder: "bob", Duration: time.Second, Version: free.Version})
	same(t, taken.AcquireTime, taken.RenewTime)
	same(t, *taken.LeaseTransitions, 1)

	third.Duration = time.Millisecond
	third, err = p.PutLease(t.Context(), third)
	check(t, err)
	same(t, third.Duration, time.Second)

	check(t, leases.Delete(t.Context(), "liveboot", metav1.DeleteOptions{}))
	conflicts(third)
}

func testLeaseRace(t *testing.T, p *controlPlane) {
	// The first round creates the object, and the second updates it.
	for range 2 {
		seen, err := p.Lease(t.Context())
		check(t, err)
		var group sync.WaitGroup
		winners := make(chan string, 4)
		for _, holder := range []string{"a", "b", "c", "d"} {
			group.Go(func() {
				if _, err := p.PutLease(t.Context(), Lease{Holder: holder, Version: seen.Version}); err == nil {
					winners <- holder
				} else if !errors.Is(err, ErrConflict) {
					t.Error(err)
				}
			})
		}
		group.Wait()
		if len(winners) != 1 {
			t.Fatalf("%d writers won", len(winners))
		}
		now, err := p.Lease(t.Context())
		check(t, err)
		same(t, now.Holder, <-winners)
	}
}

func testFull(t *testing.T, p *controlPlane) {
	p.addNode(t, "last", corev1.ConditionTrue)
	alarm, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.etcdURL+"/v3/maintenance/alarm", strings.NewReader(`{"action": "ACTIVATE", "alarm": "NOSPACE"}`))
	check(t, err)
	answer, err := http.DefaultClient.Do(alarm)
	check(t, err)
	check(t, answer.Body.Close())

	check(t, p.Ready(t.Context()))
	lease, err := p.Lease(t.Context())
	check(t, err)
	lease.Holder = "us"
	if _, err := p.PutLease(t.Context(), lease); !errors.Is(err, ErrFull) {
		t.Errorf("got %v", err)
	}
	check(t, p.DeleteNode(t.Context(), "last"))
}
