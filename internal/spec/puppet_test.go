package spec

import (
	"strings"
	"testing"
)

// checkPuppetParser takes an empty want to mean a refusal.
func checkPuppetParser(t *testing.T, parse func(string) (string, error), cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		got, err := parse(text)
		if got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
		if err != nil && strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the error quotes a secret: %v", err)
		}
		if again, _ := parse(want); want != "" && again != want {
			t.Errorf("%q changed again, to %q", want, again)
		}
	}
}

func TestParseGitRepository(t *testing.T) {
	cases := map[string]string{" HTTPS://example.com/Site.git\n": "https://example.com/Site.git"}
	for _, good := range []string{
		"http://192.0.2.1:8080/site.git", "git://example.com/site", "ssh://git@[2001:db8::1]:2222/~ops/site.git",
		"git@example.com:ops/site.git", "example.com:/srv/site", "git@[2001:db8::1]:site", "https://example.com/My%20Site/_git/site",
	} {
		cases[good] = good
	}
	for _, bad := range []string{
		"", "/srv/site", "example.com/site", "file:///srv/site", "ext::helper", "https://example.com", "git@example.com:", "https://example.com/a b",
		"--upload-pack=x:y", "-host:site", "ssh://-host/site", "ssh://-user@example.com/site", "git@example.com:-site", "git@example.com:a\nb",
		"https://me:s3cret@example.com/site", "https://s3cret@example.com/site", "ssh://me:s3cret@example.com/site",
		"me:s3cret@example.com:site", "me:s3cret@example.com/site", "https://example.com/site?token=s3cret", "https://me:12/s3cret@example.com/site",
	} {
		cases[bad] = ""
	}
	checkPuppetParser(t, ParseGitRepository, cases)
}

func TestParseGitTag(t *testing.T) {
	checkPuppetParser(t, ParseGitTag, map[string]string{
		"v1.4.0+site\n": "v1.4.0+site", "refs/tags/release/7": "release/7",
		"": "", "-v1": "", "v1..2": "", "v1^{}": "", "v*": "", "a b": "", "a:b": "", "v1.lock": "", "v1.": "", "a/.b": "", "HEAD": "", "refs/heads/main": "",
	})
}

func TestParsePuppetManifest(t *testing.T) {
	checkPuppetParser(t, ParsePuppetManifest, map[string]string{
		"./manifests/": "manifests", "manifests//site.pp\n": "manifests/site.pp", ".": ".",
		"": "", "/etc/site.pp": "", "../site.pp": "", "a/../../b": "", `manifests\site.pp`: "", "*.pp": "",
	})
}

func TestParseHieraValues(t *testing.T) {
	checkPuppetParser(t, ParseHieraValues, map[string]string{
		"\"b::c\": [1, 2.5]\r\na: {z: null, x: true}\r\n": `{"a":{"x":true,"z":null},"b::c":[1,2.5]}`,
		`{"b": 9007199254740993, "a": "%{x}"}`:            `{"a":"%{x}","b":9007199254740993}`,
		"# nothing":                                       "{}",
		"- a":                                             "",
		"text":                                            "",
		"a: 1\na: 2":                                      "",
		"a: 1\n---\nb: 2":                                 "",
		"key: -----BEGIN PRIVATE KEY----- s3cret":        "",
		"a: " + strings.Repeat("x", MaxHieraValuesBytes): "",
	})
}

func TestPuppetValidate(t *testing.T) {
	for _, good := range []Puppet{{}, {Repository: "git@example.com:site", Tag: "v1", Manifest: DefaultPuppetManifest, Interval: DefaultPuppetInterval}} {
		if err := good.Validate(); err != nil {
			t.Errorf("%+v: %v", good, err)
		}
	}
	err := Puppet{Interval: "240m", Values: "[]"}.Validate()
	for _, attribute := range []string{"repository", "tag", "manifest", "interval", "values"} {
		if err == nil || !strings.Contains(err.Error(), attribute+": ") {
			t.Errorf("nothing is said of %s in: %v", attribute, err)
		}
	}
}
