package lifecycle

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

func TestAMachineThatIsUpAndWrongFailsEarly(t *testing.T) {
	const download = `{"ignition":{"version":"3.4.0"},"storage":{"files":[{"path":"/opt/a","contents":{"source":"https://example.com/a"}}]}}`
	for _, c := range []struct {
		name, cause string
		early       bool
		spoil       func(*server)
	}{
		{"it refuses our key", "accepted none of our keys", true, func(s *server) { s.refusal = sshconn.ErrAuthentication }},
		{"it runs no sshd", "connection refused", true, func(s *server) { s.refusal = syscall.ECONNREFUSED }},
		{"its script fails", "jq: not found", true, func(s *server) { s.refusal = &sshconn.ExitError{Stderr: "jq: not found"} }},
		{"its kubelet fails", "kubelet.service does not stay up", true, func(s *server) { s.stoppedUnit = "kubelet.service does not stay up" }},
		{"it is silent", "timed out", false, func(s *server) { s.refusal = errors.New("no route to host") }},
		{"it may still be downloading", "timed out", false, func(s *server) {
			s.refusal, s.IgnitionSnippets = syscall.ECONNREFUSED, []string{download}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			simulate(t, 0, func(o *operator) {
				o.must(o.apply())
				w1 := o.servers["w1"]
				c.spoil(w1)
				o.taint("w1")
				o.fails(o.applyPlan([]string{"w1"}), c.cause)
				if up := time.Since(w1.os.since); up < 2*time.Minute != c.early {
					o.t.Errorf("the apply failed %s after the machine was up", up)
				}
			})
		})
	}
}
