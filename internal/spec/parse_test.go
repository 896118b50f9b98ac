package spec

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

// forms lists, for each normal form, the spellings that give it, and for each
// bad input, a part of the error.
type forms struct {
	good map[string][]string
	bad  map[string]string
}

func checkForms[T any](t *testing.T, parse func(string) (T, error), f forms) {
	t.Helper()
	for want, spellings := range f.good {
		for _, s := range append(spellings, want) {
			if got, err := parse(s); err != nil || fmt.Sprint(got) != want {
				t.Errorf("%q gave %q, %v; want %q", s, fmt.Sprint(got), err, want)
			}
		}
	}
	for s, want := range f.bad {
		wantError(t, s, failure(parse(s)), want)
	}
}

// wantError also checks that the error keeps the word "canary" to itself.
func wantError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") {
		t.Errorf("%.200q gave error %v; want one with %q, and no secret", input, err, want)
	}
}

func TestEverySpellingOfAMACIsOneMachine(t *testing.T) {
	checkForms(t, ParseMAC, forms{
		good: map[string][]string{"52:54:00:0a:bc:de": {
			"52:54:00:0A:BC:DE", "52-54-00-0a-bc-de", "5254.000a.bcde", "5254-000A-BCDE", "5254000ABCDE",
			"525400-0abcde", "52:54:0:a:bc:de", "52 54 00 0a bc de", "\ufeff52:54:00:0a:bc:de\r\n",
		}},
		bad: map[string]string{
			"": "not a MAC", "52:54:00:0a:bc": "not a MAC", "52:54:00:0a:bc:de:01:02": "not a MAC", "52:54:00:0a:bc:dg": "not a MAC",
			"01:00:5e:00:00:01": "multicast", "ff:ff:ff:ff:ff:ff": "multicast", "00:00:00:00:00:00": "all-zero",
		},
	})
}

func TestNames(t *testing.T) {
	checkForms(t, ParseName, forms{
		good: map[string][]string{"node-1.lab": {"Node-1.LAB", " node-1.lab\n"}, strings.Repeat("a", 63): nil},
		bad:  map[string]string{"": "cannot be", "a_b": "cannot be", "-a": "cannot be", "a\nb": "cannot be", strings.Repeat("a", 64): "up to 63"},
	})
	checkForms(t, ParseClusterID, forms{good: map[string][]string{"0af3": {"0AF3\n"}}, bad: map[string]string{"": "id", "a/b": "id"}})
	checkForms(t, ParseRole, forms{good: map[string][]string{"worker": {"Worker"}}, bad: map[string]string{"master": "controller, worker"}})
}

func TestAddresses(t *testing.T) {
	checkForms(t, ParseAddress, forms{
		good: map[string][]string{
			"192.0.2.1": {" 192.0.2.1\r\n", "::ffff:192.0.2.1"}, "2001:db8::1": {"[2001:DB8:0::1]"}, "n1.example.com": {"N1.Example.com."},
		},
		bad: map[string]string{
			"": "not an IP", "192.0.2.010": "leading zeros", "192.0.2.256": "not an IP", "192.0.2.1/24": "prefix length", "n1:22": "no port",
			"0.0.0.0": "unicast", "224.0.0.1": "unicast", "fe80::1%eth0": "zone", "core:canary@n1": "user name", strings.Repeat("a", 64): "not an IP",
		},
	})
	checkForms(t, ParseEndpoint, forms{
		good: map[string][]string{
			"k8s.example.com:6443": {"k8s.example.com", "https://k8s.example.com", "HTTPS://K8S.example.com:6443/"},
			"192.0.2.1:443":        {"https://192.0.2.1:443/"},
			"[2001:db8::1]:6443":   {"2001:db8::1", "https://[2001:db8::1]/"},
		},
		bad: map[string]string{"http://k8s": "https://", "k8s/api": "path", "k8s:0": "port", "k8s:65536": "port", "k8s:": "port", "https://u:canary@k8s": "login"},
	})
	checkForms(t, ParseMirror, forms{
		good: map[string][]string{"https://m.example.com/Flatcar": {"HTTPS://M.example.com/Flatcar/\n"}, "http://[2001:db8::1]:8080": nil, "http://m/a%22b%20c": {`http://m/a"b c`}},
		bad:  map[string]string{"m.example.com": "http or https", "ftp://m": "http or https", "https://u:canary@m": "login", "https://m/?token=canary": "query", "http://m:0": "port"},
	})
	checkForms(t, ParseRegistry, forms{
		good: map[string][]string{"docker.io": {"https://Docker.io/"}, "r.example.com:5000": nil, AnyRegistry: {"*"}},
		bad:  map[string]string{"docker.io/library": "path", "..": "not an IP"},
	})
}

func TestRanges(t *testing.T) {
	checkForms(t, ParsePodCIDR, forms{
		good: map[string][]string{DefaultPodCIDR: {" 10.244.0.0/16\n"}, "fd00::/56": {"FD00:0::/56"}},
		bad:  map[string]string{"10.244.0.0": "not an address range", "10.244.0.1/16": "10.244.0.0/16?", "10.244.0.0/25": "/8 to /24"},
	})
	checkForms(t, ParseServiceCIDR, forms{good: map[string][]string{DefaultServiceCIDR: nil}, bad: map[string]string{"10.0.0.0/8": "/12 to /28"}})
	pods := netip.MustParsePrefix("10.96.0.0/16")
	wantError(t, "overlap", CheckCIDRs(pods, netip.MustParsePrefix(DefaultServiceCIDR)), "overlap")
	wantError(t, "families", CheckCIDRs(pods, netip.MustParsePrefix("fd00::/112")), "IP versions")
}

func TestANodesAddressMustFitItsCluster(t *testing.T) {
	c := testCluster()
	wantError(t, "unlisted controller", c.CheckAddress(Controller, "192.0.2.99"), "add it there")
	wantError(t, "listed worker", c.CheckAddress(Worker, "192.0.2.11"), "cannot be a worker's")
	wantError(t, "among pods", c.CheckOutsideCIDRs("10.244.1.1"), "pod_cidr")
	wantError(t, "among services", c.CheckOutsideCIDRs("10.100.1.1"), "service_cidr")
	wantError(t, "twice", failure(ParseControllerAddresses([]string{"N1", "n1."})), "twice")
	wantError(t, "none", failure(ParseControllerAddresses(nil)), "needs a controller")
	for _, err := range []error{c.CheckAddress(Controller, "192.0.2.11"), c.CheckAddress(Worker, "w1"), c.CheckOutsideCIDRs("w1")} {
		if err != nil {
			t.Error(err)
		}
	}
}

func TestVersions(t *testing.T) {
	checkForms(t, ParseKubernetesVersion, forms{
		good: map[string][]string{"1.34.3": {"v1.34.3", "V1.34.3\n"}, "1.31.0": nil},
		bad:  map[string]string{"1.34": "three numbers", "stable": "three numbers", "1.30.9": "1.31.0", "2.31.0": "not supported"},
	})
	checkForms(t, ParseOSVersion, forms{
		good: map[string][]string{"4593.2.5": {"v4593.2.5"}},
		bad:  map[string]string{"current": "any reboot", "current-2024": "any reboot", "4593": "three numbers", "../1.2.3": "three numbers"},
	})
	checkForms(t, ParseOSChannel, forms{good: map[string][]string{"lts": {"LTS", "flatcar-lts"}}, bad: map[string]string{"edge": "stable, beta"}})
}

func TestHardware(t *testing.T) {
	checkForms(t, ParseArchitecture, forms{good: map[string][]string{"amd64": {"x86_64", "AMD64"}, "arm64": {"aarch64"}}, bad: map[string]string{"i386": "amd64, arm64"}})
	checkForms(t, ParseBootMode, forms{good: map[string][]string{"uefi": {"EFI"}, "legacy": {"BIOS"}}, bad: map[string]string{"": "uefi, legacy"}})
	checkForms(t, ParseDisk, forms{
		good: map[string][]string{"/dev/sda": {"/dev//sda\n"}, "/dev/disk/by-path/pci-0000:00:1f.2-ata-1": nil},
		bad:  map[string]string{"sda": "under /dev", "/dev/": "under /dev", "/dev/../etc/x": "under /dev", "/dev/sda /dev/sdb": "under /dev", "": "under /dev"},
	})
}

func TestKernelArguments(t *testing.T) {
	checkForms(t, ParseKernelArg, forms{
		good: map[string][]string{
			"console=ttyS0,115200n8": {" console=ttyS0,115200n8\n"}, "rootflags=size=80%": nil, "flatcar.autologin": nil,
			"ip=192.0.2.5::192.0.2.1:24:on:eth0:none": nil,
		},
		bad: map[string]string{
			"": "empty", "a b": "white space", "a\nboot": "white space", "é": "ASCII", "--": "start with a name",
			"a=${mac}": "syntax", "||": "syntax", "&&": "syntax", "a;b": "syntax", "#a": "syntax", `a\`: "syntax", `a="b`: "syntax",
			"initrd=x": "cannot be set", "ignition.config.url=x": "cannot be set", "flatcar.config.url=x": "cannot be set",
			"coreos.config.url=x": "cannot be set", "flatcar.first-boot": "cannot be set", "systemd.machine_id=0": "cannot be set", "root=/dev/sda": "cannot be set",
			"ip=dhcp": "client id", "ip=eth0:dhcp": "client id", "ip=:::::eth0:dhcp": "client id", "ip=dhcp,dhcp6": "client id",
		},
	})
	full := []string{strings.Repeat("a", MaxKernelArgsBytes-2), "b"}
	if _, err := ParseKernelArgs(full); err != nil {
		t.Error(err)
	}
	wantError(t, "one too many", failure(ParseKernelArgs(append(full, "c"))), "limit is 1024")
	both := failure(ParseKernelArgs([]string{"root=a", "initrd=b"}))
	wantError(t, "first of two", both, "root")
	wantError(t, "second of two", both, "initrd")
}

func TestLabelsAndTaints(t *testing.T) {
	checkForms(t, ParseTaint, forms{
		good: map[string][]string{"example.com/gpu=yes:NoSchedule": {"example.com/gpu=yes:noschedule\n"}, "a:NoExecute": {"a=:NoExecute"}},
		bad:  map[string]string{"a=b": "key=value:Effect", "a=b:Never": "NoSchedule", "=b:NoSchedule": "key", "a=b c:NoSchedule": "value"},
	})
	taints, err := ParseTaints([]string{"b:NoSchedule", "a:NoSchedule", "b:NoExecute", "a:NoSchedule"})
	if got, want := fmt.Sprint(taints), "[a:NoSchedule b:NoExecute b:NoSchedule]"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	wantError(t, "two values", failure(ParseTaints([]string{"a=1:NoSchedule", "a=2:NoSchedule"})), "keep one")
	if err := CheckLabel("node-role.kubernetes.io/storage", ""); err != nil {
		t.Error(err)
	}
	wantError(t, "key", CheckLabel("a b", ""), "key")
	wantError(t, "value", CheckLabel("a", "b/c"), "value")
	wantError(t, "kubelet's", CheckLabel("kubernetes.io/hostname", "a"), "kubelet sets")
}
