//go:build linux

package acceptance

import (
	"archive/zip"
	"encoding/base64"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

func TestAccLiveSecrets(t *testing.T) {
	s := newScenario(t, "terraform", lab.Machines("c1", "w1"))
	s.serve()
	s.use("kubeconfig.tf")
	s.Env = append(s.Env, "TF_LOG=TRACE", "TF_LOG_PROVIDER=TRACE", "SSH_AUTH_SOCK=")
	s.SSHPrivateKey = s.Rack.SSHPrivateKey
	s.SecretFiles = map[string]map[string]string{"w1": {"/etc/canary": "canary-in-a-secret-file"}}
	s.Nodes["w1"].SecretsVersion = 1

	places := map[string]string{"the plan's output": s.succeed("plan", "-out=first.tfplan")}
	places["the apply's output"] = s.succeed("apply", "first.tfplan")
	s.Env = append(s.Env, "SSH_AUTH_SOCK="+lab.AgentSocket)
	s.equal("the secret file", s.on("w1", "cat /etc/canary"), "canary-in-a-secret-file")
	s.equal("Nodes, by the ephemeral kubeconfig", s.kubectl("--kubeconfig=from-ephemeral", "get", "nodes", "-o", "name"), "node/c1\nnode/w1")

	s.stage("a new BMC password reboots nothing", func() {
		untouched := s.untouched("c1", "w1")
		s.OtherLogins = map[string]login{"default": {Username: "admin", Password: "canary-rotated"}}
		s.succeed("plan", "-detailed-exitcode", "-out=second.tfplan")
		untouched()
	})

	for _, name := range []string{"c1", "w1"} {
		for _, route := range []string{"ipxe", "ignition"} {
			places[name+"'s "+route] = s.run("curl", "--silent", "--fail", "http://10.77.0.2:8080/"+route+"?mac="+s.machine(name).MAC())
		}
		places[name+"'s boot files"] = s.on(name, "cat /proc/cmdline /etc/liveboot/* /var/liveboot/bin/* /persist/record.json")
	}
	for _, plan := range []string{"first.tfplan", "second.tfplan"} {
		places[plan] = unzip(t, s.path(plan))
	}
	for _, path := range []string{s.path("terraform.tfstate"), s.path("terraform.log"), s.ServerDir() + ".log"} {
		places[path] = s.read(path)
	}
	s.must(filepath.WalkDir(s.ServerDir(), func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".json") {
			places[path] = s.read(path)
		}
		return err
	}))
	s.mentions(places[s.path("terraform.log")], "[TRACE] provider.terraform-provider-liveboot")

	const keyLine = `sed -n 3p `
	canaries := map[string]string{
		"the BMC password":        s.Rack.BMCPassword,
		"the new BMC password":    "canary-rotated",
		"the secret file":         "canary-in-a-secret-file",
		"the SSH key":             strings.Split(s.Rack.SSHPrivateKey, "\n")[4],
		"the boot server's token": strings.TrimSpace(s.read(filepath.Join(s.ServerDir(), "token"))),
		"the CA's key":            s.on("c1", keyLine+"/etc/kubernetes/pki/ca.key"),
		"the administrator's key": s.on("c1", "awk '/client-key-data/ {print $2}' /etc/kubernetes/admin.conf | base64 -d | "+keyLine),
		"the host key":            s.on("w1", "sed -n 5p /etc/ssh/ssh_host_ed25519_key"),
	}
	for what, canary := range canaries {
		if len(canary) < 12 {
			t.Fatalf("%s is too short to look for: %q", what, canary)
		}
		for where, content := range places {
			for _, form := range encodings(canary) {
				if strings.Contains(content, form) {
					t.Errorf("%s is in %s", what, where)
				}
			}
		}
	}
}

// encodings returns the text as it is, in a URL, and in base64 at each alignment.
func encodings(text string) []string {
	forms := []string{text, url.PathEscape(text)}
	for skip := range 3 {
		whole := text[skip:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
	}
	return forms
}

// unzip returns all that an archive holds. A plan file is one.
func unzip(t *testing.T, path string) string {
	t.Helper()
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	var all []byte
	for _, entry := range archive.File {
		content, err := fs.ReadFile(archive, entry.Name)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, content...)
	}
	return string(all)
}
