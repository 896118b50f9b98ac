package fields

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

// eachKubeadm runs a test for the kubeadm on PATH and each kubeadm-1.NN beside it.
func eachKubeadm(t *testing.T, test func(t *testing.T, kubeadm, version string)) {
	first := testenv.Tool(t, "kubeadm")
	others, err := filepath.Glob(filepath.Join(filepath.Dir(first), "kubeadm-1.[0-9][0-9]"))
	if err != nil {
		t.Fatal(err)
	}
	for _, kubeadm := range append(others, first) {
		out, err := exec.CommandContext(t.Context(), kubeadm, "version", "--output=short").Output()
		if err != nil {
			t.Fatal(err)
		}
		version := strings.TrimPrefix(strings.TrimSpace(string(out)), "v")
		t.Run(version, func(t *testing.T) { test(t, kubeadm, version) })
	}
}

// sample has every field of every version, each with a value of its type.
func (f *field) sample() string {
	switch f.form {
	case "list":
		return "[" + f.members["*"].sample() + "]"
	case "map":
		return `{"a":` + f.members["*"].sample() + "}"
	case "object":
		var members []string
		for name, member := range f.members {
			// These are texts of a set form.
			if name != "token" && name != "expires" && name != "timeAdded" {
				members = append(members, `"`+name+`":`+member.sample())
			}
		}
		return "{" + strings.Join(members, ",") + "}"
	case "string", "quantity":
		return `"1"`
	case "duration", "interval":
		return `"1s"`
	case "bool":
		return "true"
	}
	return "1"
}

var (
	unknownToKubeadm = regexp.MustCompile(`unknown field \\?"([^"\\]+)`)
	unknownToUs      = regexp.MustCompile(`has (?:no field )?([^ ;]+)`)
)

func names(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

// kubeadm has the kubelet's and kube-proxy's types too. It judges values only after it has read them.
func TestKubeadmLacksTheSameFields(t *testing.T) {
	eachKubeadm(t, func(t *testing.T, kubeadm, version string) {
		for kind, root := range kinds().members {
			// The misspelt field shows that kubeadm got as far as the names.
			patch := spec.Patch{Kind: kind, JSON: root.sample()}.With("misspelt", json.RawMessage("1"))
			document, err := yaml.JSONToYAML([]byte(patch.With("apiVersion", json.RawMessage(`"`+spec.APIVersion(kind)+`"`)).Document()))
			if err != nil {
				t.Fatal(err)
			}
			if !strings.HasPrefix(spec.APIVersion(kind), "kubeadm") {
				document = append(document, "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nlocalAPIEndpoint: {advertiseAddress: 192.0.2.1}\n"+
					"---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v"+version+"\n"...)
			}
			path := filepath.Join(t.TempDir(), "kubeadm.yaml")
			if err := os.WriteFile(path, document, 0o600); err != nil {
				t.Fatal(err)
			}
			out, _ := exec.CommandContext(t.Context(), kubeadm, "config", "validate", "--config", path).CombinedOutput()
			var ours string
			for _, err := range Check([]spec.Patch{patch}, version) {
				ours += err.Error() + "\n"
			}
			if diff := cmp.Diff(names(unknownToKubeadm, string(out)), names(unknownToUs, ours)); diff != "" || strings.Contains(ours, "must be") {
				t.Errorf("%s (-kubeadm +ours):\n%s\n%s\n%s", kind, diff, out, ours)
			}
		}
	})
}

func TestAllThatKubeadmPrintsIsAccepted(t *testing.T) {
	eachKubeadm(t, func(t *testing.T, kubeadm, version string) {
		var patches []spec.Patch
		for _, args := range []string{"init-defaults --component-configs KubeletConfiguration,KubeProxyConfiguration", "join-defaults"} {
			out, err := exec.CommandContext(t.Context(), kubeadm, strings.Fields("config print "+args)...).Output()
			if err != nil {
				t.Fatal(err)
			}
			for document := range strings.SplitSeq(string(out), "---\n") {
				var members mapping
				if err := yaml.Unmarshal([]byte(document), &members); err != nil {
					t.Fatal(err)
				}
				kind := strings.Trim(string(members["kind"]), `"`)
				delete(members, "kind")
				delete(members, "apiVersion")
				text, err := json.Marshal(members)
				if err != nil {
					t.Fatal(err)
				}
				patches = append(patches, spec.Patch{Kind: kind, JSON: string(text)})
			}
		}
		if problems := Check(patches, version); len(problems) > 0 || len(patches) != len(kinds().members) {
			t.Errorf("%d documents gave %v", len(patches), problems)
		}
	})
}
