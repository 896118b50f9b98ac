package etcd

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"
)

func TestCanRun(t *testing.T) {
	for _, c := range []struct{ name, running, target, refusal string }{
		{"a later patch release", "3.6.6,3.6.6,3.6.6", "3.6.8-0", ""},
		{"an earlier one, with a member down", "3.6.11,,3.6.11", "3.6", ""},
		{"3.7 from the default of Kubernetes 1.36", "3.6.8,3.6.8,3.6.8", "3.7", "until every member runs 3.6.11 or later, and c1 runs 3.6.8"},
		{"3.7 with one member behind", "3.6.11,3.6.12,3.6.10", "3.7", "c3 runs 3.6.10"},
		{"3.7 from 3.6.11", "3.6.11,3.6.11,3.6.11", "3.7", ""},
		{"3.6 from an early 3.5", "3.5.21", "3.6", "3.5.26"},
		{"3.6 from a late one", "3.5.26", "3.6", ""},
		{"a skipped minor", "3.5.30", "v3.7.0", "skips no minor version"},
		{"a member whose version is unknown", "3.6.11,,3.6.11", "3.7", "the version of c2 is unknown"},
		{"on, with the member that is down being mended", "3.7.0,,3.6.11", "3.7", ""},
		{"on, where an earlier run has begun without the check", "3.6.5,3.5.21,3.5.21", "3.6", ""},
		{"back from half way", "3.7.0,3.6.11,3.6.11", "3.6.11-0", ""},
		{"back from the end", "3.7.0,3.7.0,3.7.0", "3.6.11-0", "cannot go back to 3.6"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var members Members
			for i, running := range strings.Split(c.running, ",") {
				members = append(members, Member{Name: fmt.Sprint("c", i+1), Version: running})
			}
			err := members.CanRun(version.MustParseGeneric(c.target))
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %v, want %q", err, c.refusal)
			}
		})
	}
}
