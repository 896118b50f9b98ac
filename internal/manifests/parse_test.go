package manifests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const canary = "hunter2canary"

func configMap(name, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  word: %s\n", name, value)
}

func secret(name, value string) string {
	return strings.NewReplacer("ConfigMap", "Secret", "\ndata:", "\nstringData:").Replace(configMap(name, value))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), canary) {
			t.Errorf("got error %v, want one with %q and no secret", err, phrase)
		}
	}
}

func TestAManifestIsTheSameHoweverItWasSaved(t *testing.T) {
	const want = `{"apiVersion":"v1","data":{"word":"one"},"kind":"ConfigMap","metadata":{"name":"a"}}`
	clean := configMap("a", "one")
	for _, text := range []string{
		clean, want, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean),
		"---\n# Source: empty.yaml\n" + clean + "---\n",
		`{"apiVersion": "v1", "kind": "List", "items": [` + want + `]}`,
		clean + "---\napiVersion: v1\nkind: List\nitems:\n",
		strings.Replace(clean, "  name: a\n", "  name: a\n  uid: x\n  resourceVersion: '7'\n  creationTimestamp: null\n  annotations:\n", 1) + "status: {}\n",
	} {
		r := Reader{Namespace: "default"}
		if err := r.Read(text, false); err != nil || len(r.Objects) != 1 {
			t.Fatalf("%q gives %v, %v", text, r.Objects, err)
		}
		got, err := r.Objects[0].body.MarshalJSON()
		check(t, err)
		same(t, strings.TrimSpace(string(got)), want)
		same(t, r.Objects[0].Ref, Ref{Kind: "ConfigMap", Namespace: "default", Name: "a"})
	}
}

func TestWhatCannotBeAppliedIsRefused(t *testing.T) {
	var many strings.Builder
	for i := range MaxObjects + 1 {
		many.WriteString(configMap(fmt.Sprint("n", i), "x"))
	}
	for text, want := range map[string]string{
		"kube-flannel.yml": "as file() reads it",
		"{apiVersion: v1, kind: Pod, metadata: {name: a}}\n{}": "--- between documents",
		"404: Not Found": "needs an apiVersion and a kind",
		configMap("a", "x") + configMap("a", "y"):                            "document 2: ConfigMap default/a is declared twice",
		configMap("123", "x"):                                                "quote one that looks like a number",
		configMap("a\n  namespace: 7", "x"):                                  "not text",
		configMap("a/b", "x"):                                                "has a /",
		configMap("a", "x") + "  word: y\n":                                  `"word"`,
		secret("a", canary):                                                  "move it to secret_manifests_wo",
		secret("a\n  annotations: {helm.sh/hook: test}", canary):             "move it to secret_manifests_wo",
		many.String():                                                        "the limit is 2000",
		"#" + strings.Repeat("x", MaxBytes):                                  "limit of 16 MiB",
		"apiVersion: v1\nkind: List\nitems: [7]\n":                           "must be objects",
		"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n": "kubectl kustomize",
		configMap("liveboot-manifests-a\n  namespace: kube-system", "x"):     "kept for inventories",
	} {
		wantError(t, (&Reader{Namespace: "default"}).Read(text, false), want)
	}
}

func TestALargeChartIsReadToItsEnd(t *testing.T) {
	var chart strings.Builder
	for i := range 6 {
		chart.WriteString(configMap(fmt.Sprint("n", i), strings.Repeat("x", 900_000)))
	}
	// Prometheus's definitions have this value, which YAML 1.1 gives a type of its own.
	chart.WriteString(configMap("last", "="))
	r := Reader{Namespace: "default"}
	check(t, r.Read(chart.String(), false))
	same(t, fmt.Sprint(r.Objects[6].body.Object["data"]), "map[word:=]")
}

func TestAnErrorInASecretTextQuotesNothing(t *testing.T) {
	for text, want := range map[string]string{
		canary:                      "not a Kubernetes object",
		secret("a", "*"+canary):     "not valid YAML",
		secret("a", canary+": b"):   "line ",
		secret("a", "["+canary+"]"): "must map keys to text",
		strings.Replace(secret("a", canary), "stringData", "data", 1): "not base64",
	} {
		wantError(t, (&Reader{Namespace: "default"}).Read(text, true), want)
	}
}

func TestOnlyTheHooksOfAnInstallAreKept(t *testing.T) {
	r := Reader{Namespace: "default"}
	for _, hook := range []string{"pre-delete", "test", "post-install,post-upgrade"} {
		check(t, r.Read(configMap(hook[:4]+"\n  annotations: {helm.sh/hook: '"+hook+"'}", "x"), false))
	}
	same(t, fmt.Sprint(r.Objects, r.Hooks), "[ConfigMap default/post] [ConfigMap default/pre- ConfigMap default/test]")
}
