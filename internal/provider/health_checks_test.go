package provider

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const healthChecks = `[
	{ api_version = "ceph.rook.io/v1", kind = "CephCluster", namespace = "rook-ceph", name = "main", field = "status.ceph.health", values = ["HEALTH_WARN", "HEALTH_OK"] },
	{ api_version = "v1", kind = "Node", condition = "Ready", stable_for = "0s", timeout = "90m" },
]`

func TestHealthChecksReachEveryNodeWithNoReboot(t *testing.T) {
	w := newWorkspace(t, "terraform")
	declare := func(checks string) {
		w.configure(clusterBlock(attrs{"health_checks": checks}), controller(), sshWorker())
	}
	declare("")
	w.apply()
	w.expect("create lab", "provision n1", "provision rented")
	declare("[]")
	w.apply().has("1 to change")

	declare(healthChecks)
	w.apply().has("3 to change").lacks("reboot")
	w.expect("update n1", "update rented")
	want := []spec.HealthCheck{{
		APIVersion: "ceph.rook.io/v1", Kind: "CephCluster", Namespace: "rook-ceph", Name: "main",
		Field: "{.status.ceph.health}", Values: []string{"HEALTH_OK", "HEALTH_WARN"}, StableFor: time.Minute, Timeout: 30 * time.Minute,
	}, {APIVersion: "v1", Kind: "Node", Condition: "Ready", Timeout: 90 * time.Minute}}
	if diff := cmp.Diff(want, w.site.request("n1").Cluster.HealthChecks); diff != "" {
		t.Errorf("checks (-want +got):\n%s", diff)
	}

	declare("")
	w.apply()
	w.expect("update n1", "update rented")
	w.stateLacks(`\"format\":2`)
}

func TestBadHealthChecksAreReportedAtOnce(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(gate(1), clusterBlock(attrs{"health_checks": `[
		{ namespace = "A", name = "a/b", condition = "a=b", field = ".a[", values = [null], stable_for = "-1s", timeout = "0s" },
		null,
		{ api_version = "v1", kind = "Pod" },
		{ api_version = "v1", kind = "Pod", condition = "Ready", field = ".a" },
		{ api_version = "v1", kind = "Pod", field = ".a", values = [] },
		{ api_version = "v1", kind = "Pod", condition = "Ready", values = ["False"] },
		{ api_version = "v1", kind = "Pod", condition = "Ready", timeout = "1m" },
		{ api_version = "v1", kind = "Pod", field = ".a", values = [` + later(`"a"`) + `] },
	]`}), namedCluster("many", attrs{"health_checks": `[for i in range(33) : { api_version = "v1", kind = "Pod", condition = "Ready" }]`}))
	out := w.fail("validate").lacks("Invalid health_checks[7]").has(
		"Invalid health_checks[1] with", "does not say what must hold", "and not both", "field needs values", "values are for a field",
		"longer than stable_for", "there are 33 health checks")
	for _, name := range []string{"api_version", "kind", "namespace", "name", "condition", "field", "values[0]", "stable_for", "timeout"} {
		out.has("Invalid health_checks[0]." + name + " with")
	}
}
