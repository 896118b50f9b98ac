package ignition

import (
	"encoding/json"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_4/types"
	"pgregory.net/rapid"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestMain(m *testing.M) {
	// -rapid.seed on the command line still wins, since m.Run parses it later.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// awkward has a meaning in a shell, a unit, a URL, JSON, TOML or iPXE.
var awkward = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"a", "b", "0", "-", ".", "/", ",", "=", "+", "%", "%41", "%n", "$", "$(a)", "${a}", "`", "'", `"`, `\`,
	"[", "]", "{{.}}", "<", "&", "&&", "|", "||", ";", "#", "?", " ", "\t", "\n", "\r", "\x00", "é", "\u2028",
}), 0, 4), func(parts []string) string { return strings.Join(parts, "") })

// typed returns the normal form of prefix and some awkward text, or of prefix
// alone where the parser refuses that.
func typed(t *rapid.T, prefix string, parse func(string) (string, error)) string {
	value, err := parse(prefix + awkward.Draw(t, prefix))
	if err != nil {
		value, err = parse(prefix)
		check(t, err)
	}
	return value
}

func fileContents(t failer, config types.Config) map[string]string {
	files := map[string]string{}
	for _, f := range config.Storage.Files {
		files[f.Path] = content(t, f.Contents)
	}
	return files
}

func TestUserTextStaysText(t *testing.T) {
	oneWord := regexp.MustCompile(`^[a-z0-9.-]+$`)
	tomlHeader := regexp.MustCompile(`^\[host\."([^"\\\x00-\x20]+)"\]\ncapabilities = .*\n$`)
	syntax := regexp.MustCompile(`[^!-~]|\$\{|\|\||&&|[;#"'\\]`)

	rapid.Check(t, func(t *rapid.T) {
		c, n := plain()
		n.Name = typed(t, "node", spec.ParseName)
		n.PersistDisk = typed(t, "/dev/disk", spec.ParseDisk)
		n.KernelArgs = []string{typed(t, "arg", spec.ParseKernelArg)}
		c.NTPServers = []string{typed(t, "ntp", spec.ParseNTPServer)}
		registry, mirror := typed(t, "registry", spec.ParseRegistry), typed(t, "https://mirror/p", spec.ParseMirror)
		c.Mirrors.Registries = map[string]string{registry: mirror}
		files := fileContents(t, parsed(t, c, n))

		if got := files["/etc/hostname"]; got != n.Name+"\n" || !oneWord.MatchString(n.Name) {
			t.Fatalf("host name %q", got)
		}
		if got := files["/etc/systemd/timesyncd.conf.d/10-liveboot.conf"]; got != "[Time]\nNTP="+c.NTPServers[0]+"\n" || !oneWord.MatchString(c.NTPServers[0]) {
			t.Fatalf("time servers %q", got)
		}
		hosts := files["/etc/containerd/certs.d/"+registry+"/hosts.toml"]
		if match := tomlHeader.FindStringSubmatch(hosts); match == nil || match[1] != mirror || !oneWord.MatchString(registry) {
			t.Fatalf("hosts.toml of %q: %q", registry, hosts)
		}
		var node nodeapi.Config
		check(t, json.Unmarshal([]byte(files["/etc/liveboot/node.json"]), &node))
		if node.Disk != n.PersistDisk || node.Name != n.Name || files[persist.ProgramPath] != string(persist.Script()) {
			t.Fatalf("the script or its settings changed: %+v", node)
		}
		for _, arg := range KernelArgs(c, n) {
			if syntax.MatchString(arg) {
				t.Fatalf("kernel argument %q", arg)
			}
		}
	})
}
