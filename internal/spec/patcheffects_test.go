package spec

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
)

// clusterPatches takes the fields of one patch to a line.
func clusterPatches(t *testing.T, lines string) (patches []Patch) {
	t.Helper()
	for line := range strings.Lines(lines) {
		parsed, err := ParsePatches("kind: ClusterConfiguration\n" + line)
		if err != nil {
			t.Fatal(err)
		}
		patches = append(patches, parsed...)
	}
	return patches
}

func wantOutcome(t *testing.T, input string, err error, refusal string) {
	t.Helper()
	if refusal != "" {
		wantError(t, input, err, refusal)
	} else if err != nil {
		t.Errorf("%s: %v", input, err)
	}
}

func TestNamedListsMergeByName(t *testing.T) {
	// In a list, a=1 is an entry and -a deletes one.
	list := func(short string) string {
		if short == "null" {
			return short
		}
		entries := []map[string]string{}
		for word := range strings.FieldsSeq(short) {
			if name, value, sets := strings.Cut(word, "="); sets {
				entries = append(entries, map[string]string{"name": name, "value": value})
			} else {
				entries = append(entries, map[string]string{"name": name[1:], "$patch": "delete"})
			}
		}
		return string(marshal(entries))
	}
	for lists, want := range map[string]string{
		"a=1 | b=2":                  "a=1 b=2",
		"a=1 b=2 | c=3 a=4":          "a=4 b=2 c=3",
		"a=1 b=2 | b=2 a=1":          "b=2 a=1",
		"a=1 a=2 | b=3":              "a=1 a=2 b=3",
		"a=1 b=2 a=3 | a=4 a=5":      "a=4 a=5 b=2",
		"a=1 b=2 a=3 | -a":           "b=2",
		"a=1 | -a":                   "",
		"a=1 | -a | a=2":             "a=2",
		"a=1 | ":                     "",
		"a=1 |null| b=2":             "b=2",
		"a=1 d=4 | b=2 | c=3 -b a=5": "a=5 d=4 c=3",
	} {
		for _, named := range NamedLists {
			var patches []Patch
			for short := range strings.SplitSeq(lists, "|") {
				patches = append(patches, Patch{Kind: named.Kind}.With(named.Path, []byte(list(short))), Patch{named.Kind, `{"other":1}`})
			}
			if got := MergePatches(patches, named.Kind).Field(named.Path); string(got) != list(want) || checkDeletions(patches) != nil {
				t.Errorf("%s in %s gave %s, %v", lists, named.Path, got, checkDeletions(patches))
			}
		}
	}
	patches := clusterPatches(t, "scheduler: {extraArgs: [{name: a}]}\nscheduler: null\nscheduler: {extraArgs: [{name: b}]}")
	if got := MergePatches(patches, ClusterConfiguration).JSON; got != `{"scheduler":{"extraArgs":[{"name":"b"}]}}` {
		t.Errorf("a list outlived the mapping above it: %s", got)
	}
}

func TestFlagsThatCannotWork(t *testing.T) {
	flag := func(fields string) string { return "apiServer: {extraArgs: [{" + fields + "}]}\n" }
	off := flag("name: anonymous-auth, value: 'false'")
	for text, refusal := range map[string]string{
		off:                                      "authentication-config",
		off + flag("name: v, value: '2'"):        "authentication-config",
		flag("name: anonymous_auth, value: '0'"): "authentication-config",
		off + flag("name: anonymous-auth, value: 'true'"):  "",
		off + flag("name: anonymous-auth, $patch: delete"): "",
		flag("name: profiling, $patch: delete"):            "no patch before it",
	} {
		wantOutcome(t, text, errors.Join(CheckPatches(clusterPatches(t, text), "1.35.1")...), refusal)
	}
}

func TestEtcdStaysOnItsPort(t *testing.T) {
	for _, name := range []string{"listen-client-urls", "advertise-client-urls"} {
		flag := func(fields string) string {
			return "etcd: {local: {extraArgs: [{name: " + name + ", " + fields + "}]}}\n"
		}
		moved := flag("value: 'https://0.0.0.0:2479'")
		for text, refusal := range map[string]string{
			moved:                                  "port 2379",
			flag("value: 'https://0.0.0.0:23790'"): "port 2379",
			flag("value: 'https://127.0.0.1:2379,https://[::1]:2379,https://localhost:2379'"): "loopback",
			flag("value: ''"):                                            "port 2379",
			flag("value: 'https://[::]:2379'"):                           "",
			flag("value: 'http://127.0.0.1:2479, https://0.0.0.0:2379'"): "",
			moved + flag("value: 'https://0.0.0.0:2379'"):                "",
			moved + flag("$patch: delete"):                               "",
		} {
			wantOutcome(t, text, errors.Join(CheckPatches(clusterPatches(t, text), "1.35.1")...), refusal)
		}
	}
}

func TestKubeProxyNeedsAModeThatItHas(t *testing.T) {
	for mode, refusal := range map[string]string{`"nftables"`: "", `""`: "", "null": "", `"IPVS"`: "lower case"} {
		wantOutcome(t, mode, errors.Join(CheckPatches([]Patch{{KubeProxyConfiguration, `{"mode":` + mode + `}`}}, "1.35.1")...), refusal)
	}
}

func TestEveryNodeNeedsARangeForItsPods(t *testing.T) {
	flag := func(name, value string) string {
		return "controllerManager: {extraArgs: [{name: " + name + ", value: '" + value + "'}]}"
	}
	for _, tc := range []struct {
		cidr, patch string
		nodes       int
		refusal     string
	}{
		{"198.51.100.0/24", "", 1, ""},
		{"198.51.100.0/24", "", 3, "room for 1,"},
		{"198.51.100.0/24", flag("node-cidr-mask-size", "26"), 4, ""},
		{"198.51.100.0/24", flag("node-cidr-mask-size-ipv4", "26"), 5, "room for 4,"},
		{"198.51.100.0/24", flag("node-cidr-mask-size", "23"), 1, "between 24 and 32"},
		{"198.51.100.0/24", flag("allocate-node-cidrs", "false"), 9, ""},
		{"10.0.0.0/8", flag("node-cidr-mask-size", "25"), 1, "between 8 and 24"},
		{DefaultPodCIDR, "", 256, ""},
		{DefaultPodCIDR, "", 257, "room for 256,"},
		{"fd00::/64", "", 2, "takes a /64"},
		{"fd00::/64", flag("node-cidr-mask-size-ipv6", "80"), 2, ""},
	} {
		c := Cluster{PodCIDR: netip.MustParsePrefix(tc.cidr), KubeadmPatches: clusterPatches(t, tc.patch)}
		wantOutcome(t, tc.cidr+" "+tc.patch, c.CheckPodRanges(tc.nodes), tc.refusal)
	}
}

func TestEditsThatARunningClusterDoesNotFollow(t *testing.T) {
	for _, tc := range []struct{ from, to, want, withUpgrade string }{
		{"", "dns: {imageRepository: a}", "dns.imageRepository", ""},
		{"dns: {imageTag: a}", "", "dns.imageTag", ""},
		{"", "dns: {disabled: true}", "dns.disabled", ""},
		{"", "networking: {dnsDomain: a}", "networking.dnsDomain", "networking.dnsDomain"},
		{"", "caCertificateValidityPeriod: 1h", "caCertificateValidityPeriod", "caCertificateValidityPeriod"},
		{"", "imageRepository: a", "imageRepository", ""},
		{"", "networking: {dnsDomain: cluster.local}\ndns: {disabled: false}", "", ""},
		{"dns: {imageTag: a}", "dns: {imageTag: b}\ndns: {imageTag: a}\netcd: {local: {serverCertSANs: [a]}}", "", ""},
	} {
		for upgrades, want := range map[bool]string{false: tc.want, true: tc.withUpgrade} {
			var got string
			for _, edit := range IdleEdits(clusterPatches(t, tc.from), clusterPatches(t, tc.to), upgrades) {
				got += edit.Field
			}
			if got != want {
				t.Errorf("from %q to %q, upgrading %t: got %q, want %q", tc.from, tc.to, upgrades, got, want)
			}
		}
	}
}
