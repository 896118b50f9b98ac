package spec

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestAHealthCheckNamesItsObjects(t *testing.T) {
	for want, h := range map[string]HealthCheck{
		"CephCluster rook-ceph/main":      {Kind: "CephCluster", Namespace: "rook-ceph", Name: "main"},
		"every Volume in longhorn-system": {Kind: "Volume", Namespace: "longhorn-system"},
		"Node n1":                         {Kind: "Node", Name: "n1"},
		"every Node":                      {Kind: "Node"},
	} {
		if h.String() != want {
			t.Errorf("got %q, want %q", h, want)
		}
	}
}

func TestAFieldIsOneJSONPath(t *testing.T) {
	checkForms(t, ParseField, forms{
		good: map[string][]string{
			"{.status.ceph.health}":                           {".status.ceph.health", "status.ceph.health", "{status.ceph.health}", "{ .status.ceph.health }\n", "$.status.ceph.health"},
			`{.status.conditions[?(@.type=="Ready")].reason}`: {`status.conditions[?(@.type=="Ready")].reason`},
			`{.metadata.labels.example\.com/state}`:           nil,
			"{.status.replicas[*].mode}":                      nil,
			"{['status'].phase}":                              {"['status'].phase"},
		},
		bad: map[string]string{
			"": "a name is empty", "{}": "a name is empty", ".status.": "a name is empty", ".a[": "unterminated", "{.a": "JSONPath",
			"{.a}{.b}": "more than one", ".a}": "more than one", ".phase Ready": "more than a path", `.a[?(@.b="c")]`: "no operator =",
			strings.Repeat(".a", MaxPathBytes): "the limit",
		},
	})
}

func TestAHealthCheckNamesWhatKubernetesCouldHold(t *testing.T) {
	checkForms(t, ParseAPIVersion, forms{
		good: map[string][]string{"v1": {" v1\n"}, "longhorn.io/v1beta2": nil},
		bad:  map[string]string{"": "apiVersion", "apps": "apiVersion", "ceph.rook.io": "apiVersion", "a/b/c": "apiVersion", "/v1": "apiVersion"},
	})
	checkForms(t, ParseKind, forms{good: map[string][]string{"CephCluster": nil}, bad: map[string]string{"": "kind", "volumes.longhorn.io": "kind"}})
	checkForms(t, ParseNamespace, forms{good: map[string][]string{"rook-ceph": nil}, bad: map[string]string{"": "leave it out", "a.b": "namespace"}})
	checkForms(t, ParseObjectName, forms{good: map[string][]string{"system:node": nil}, bad: map[string]string{"*": "every object", "a/b": "name", "..": "name"}})
	checkForms(t, ParseConditionType, forms{good: map[string][]string{"example.com/Ready": nil}, bad: map[string]string{"Ready=True": "type alone"}})
	checkForms(t, ParseStableFor, forms{good: map[string][]string{"0s": {"0"}, "1m30s": {"90S"}}, bad: map[string]string{"-1s": "duration", "5": "unit"}})
}

func TestOnlyASpecWithHealthChecksHasFormat2(t *testing.T) {
	// Never write this file anew: it is what release 0.1.0 encoded.
	stored, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	text := strings.TrimSpace(string(stored))
	c, err := DecodeCluster(text)
	if err != nil || c.Encode() != text {
		t.Fatalf("format 1 came back as %s, %v", c.Encode(), err)
	}

	c.HealthChecks = []HealthCheck{
		{APIVersion: "v1", Kind: "Pod", Namespace: "db", Field: "{.status.phase}", Values: []string{"Running"}, StableFor: time.Minute, Timeout: time.Hour},
	}
	if got, err := DecodeCluster(c.Encode()); err != nil || !reflect.DeepEqual(got, c) || !strings.HasPrefix(c.Encode(), `{"format":2,`) {
		t.Errorf("%s came back as %+v, %v", c.Encode(), got, err)
	}
	edited := func(from, to string) string { return strings.Replace(c.Encode(), from, to, 1) }
	checkForms(t, DecodeCluster, forms{bad: map[string]string{
		edited("{.status.phase}", ".status.phase"): "should be written",
		edited(`["Running"]`, "[]"):                "field needs values",
		edited(`"db"`, `"../db"`):                  "not a namespace",
	}})
}
