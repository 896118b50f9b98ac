package spec

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

// readers take the start of a text that is good for them.
var readers = map[string]struct {
	start string
	read  func(string) error
}{
	"patch":          {"kind: KubeletConfiguration\n", func(s string) error { return failure(ParsePatches(s)) }},
	"kubelet_config": {"maxPods: 5\n", func(s string) error { return failure(ParseKubeletConfig(s)) }},
	"static pod":     {pod, func(s string) error { return failure(ParseStaticPod(s)) }},
	"Hiera values":   {"ntp: true\n", func(s string) error { return failure(ParseHieraValues(s)) }},
}

func TestYAMLIsReadWholeOrRefused(t *testing.T) {
	repeated := func(item string, n int) string { return "[" + strings.Repeat(item+",", n) + "]\n" }
	for name, r := range readers {
		t.Run(name, func(t *testing.T) {
			asJSON, err := yaml.YAMLToJSON([]byte(r.start))
			if err != nil {
				t.Fatal(err)
			}
			for _, good := range []string{r.start, "%YAML 1.1\n---\n" + r.start, r.start + "...\n", string(asJSON)} {
				if err := r.read(good); err != nil {
					t.Errorf("%q: %v", good, err)
				}
			}
			for text, want := range map[string]string{
				"  " + strings.ReplaceAll(r.start, "\n", "\n  ") + "\nb: canary\n":    "indent all its top-level keys alike",
				string(asJSON) + "\n" + string(asJSON):                                "--- between documents",
				r.start + "...\nb: canary\n":                                          "text follows the end of a document",
				r.start + "b: 1\nb: canary\n":                                         `"b" is there twice`,
				"{\"b\": 1,\n\"b\": \"canary\"}":                                      `line 2: the key "b"`,
				r.start + "b: !canary x\n":                                            "has a tag",
				r.start + "b: !!int canary\n":                                         "does not fit its tag",
				r.start + "b: {{ canary }}\n":                                         "quote it",
				"```yaml\n" + r.start + "```\n":                                       "Line 1 has a Markdown fence",
				r.start + "b:\u00a01\nc: 2\n":                                         "no-break space",
				r.start + "b:\n\u00a0\u00a0c: 2\n":                                    "no-break space",
				r.start + "b:\n\tc: 2\n":                                              "with a tab",
				r.start + "b: .inf\n":                                                 "not finite",
				r.start + "b: {<<: canary}\n":                                         "takes a mapping",
				r.start + "b: &b [*b]\n":                                              "inside its own anchor",
				r.start + "b: &b {<<: *b}\n":                                          "inside its own anchor",
				r.start + "b: " + strings.Repeat("[", 101) + strings.Repeat("]", 101): "limit of 100 levels",

				r.start + "a: &a " + strings.Repeat("x", 50000) + "\nb: &b " + repeated("*a", 500) + "c: " + repeated("*b", 80): "aliases written out",
				r.start + "a: &a {}\nb: &b {<<: " + repeated("*a", 2000) + "}\nc: {<<: " + repeated("*b", 2000) + "}":           "aliases written out",
			} {
				wantError(t, text, r.read(text), want)
			}
		})
	}
}

func TestATextThatWasOnceCutShortStillGivesWhatWasStored(t *testing.T) {
	for _, parse := range []func(string) (string, error){ParseHieraValues, ParseKubeletConfig} {
		if got, err := parse(" maxPods: 1\nb: 2\n"); got != `{"maxPods":1}` || err == nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

var scalars = strings.Fields(`y Y n N yes Yes yEs NO on OFF true True tRUE false ~ null Null nULL 0 -0 +1 007 0089 0644 0o644 0x1F -0x1f 0b11 1_000
	1.0 1. .5 -1.50 1e3 1.5e3 1.5e+3 1.0e+21 1234e56 9007199254740993 18446744073709551616 1.2.3 10Mi . - = '1' "yes" !!str_1 !!float_1 a<b é`)

// assignments has one key for each value.
func assignments(values []string) (text string) {
	for i, value := range values {
		if value == "-" {
			value = ""
		}
		text += fmt.Sprintf("k%02d: %s\n", i, strings.NewReplacer("str_", "str ", "float_", "float ").Replace(value))
	}
	return text
}

// Stored patches keep their text, and so their digests, only while this holds.
func TestValuesAreReadAsKubernetesReadsThem(t *testing.T) {
	text := assignments(append(scalars, "2001-02-03", "12:30", "80,443", "<<", "!!binary aGk=", "!!bool yes", "|\n  a\n  b", ">-\n  a\n  b"))
	for _, text := range []string{text, `{"a": [1.0, 1e3, 1e30, -0, 18446744073709551615, "1", "yes", "<&>", null, true], "<<": {}}`} {
		want, err := yaml.YAMLToJSONStrict([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := yamlDocuments(text); err != nil || string(got[0]) != string(want) {
			t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
		}
	}
}

func TestHieraValuesAreReadAsRubyReadsThem(t *testing.T) {
	text := assignments(scalars) + "n: key\nbase: &base {x: 1, z: 1}\nmerged: {<<: *base, x: 2}\nmany: {<<: [{x: 3}, *base]}\n"
	got, err := ParseHieraValues(text)
	if err != nil {
		t.Fatal(err)
	}
	const script = `ours = JSON.parse(ARGV[1])
		YAML.safe_load(ARGV[0], aliases: true).each { |key, value| puts "#{key}: #{ours[key].inspect}, not #{value.inspect}" unless value.eql?(ours[key]) }`
	out, err := exec.CommandContext(t.Context(), testenv.Tool(t, "ruby"), "-Eutf-8", "-ryaml", "-rjson", "-e", script, text, got).CombinedOutput()
	if err != nil || len(out) > 0 {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestHieraValuesHaveOneNormalForm(t *testing.T) {
	checkForms(t, ParseHieraValues, forms{good: map[string][]string{
		`{"a":"y","b":"n","c":1.0,"d":"0089","n":1}`:   {"{a: y, b: n, c: 1.0, d: 0089, n: 1}"},
		`{"a":{"x":1},"b":{"x":2}}`:                    {"{a: &a {x: 1}, b: {<<: *a, x: 2}}", "{a: &a {x: 1}, b: {x: 2, <<: *a}}"},
		`{"a":"x/y😀"}`:                                 {`{"a": "x\/y\ud83d\ude00"}`, "{\n\t\"a\"\n:\"x/y😀\"}"},
		"{\"a\":\"\u007f\u0085\"}":                     {`"a": "\x7F\N"`},
		`{"a":"12:30","b":"80,443","c":"2001-02-03"}`:  {"a: 12:30\nb: 80,443\nc: 2001-02-03"},
		`{"` + strings.Repeat("k", 2000) + `":1000.0}`: {`{"` + strings.Repeat("k", 2000) + `": 1e3}`},
	}})
}

func TestHieraValuesThatAreStoredCanBeReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "values")
		stored, err := ParseHieraValues(string(marshal(want)))
		if err != nil {
			t.Fatal(err)
		}
		var got map[string]string
		if again, err := ParseHieraValues(stored); err != nil || again != stored || json.Unmarshal([]byte(stored), &got) != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%q became %q, %v", stored, again, err)
		}
	})
}

func TestAStaticPodMustMeanTheSameToTheKubelet(t *testing.T) {
	checkForms(t, ParseStaticPod, forms{bad: map[string]string{
		"{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a}]}}": "for JSON",
		"---\n# a template that gave nothing\n---\n" + pod:                                  "empty document",
		strings.Replace(pod, "name: vip", "name: vip\n  labels: {on: a}", 1):                "quote keys",
	}})
}
