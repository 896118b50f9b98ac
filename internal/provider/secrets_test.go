package provider

import (
	"archive/zip"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/pem"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func TestSecretsStayOutOfStatePlanAndLog(t *testing.T) {
	log := filepath.Join(t.TempDir(), "trace.log")
	for _, name := range append(sdkLogLevels, "TF_LOG") {
		t.Setenv(name, "trace")
	}
	t.Setenv("TF_LOG_PATH", log)
	w := newWorkspace(t, "terraform")

	key, err := ssh.MarshalPrivateKeyWithPassphrase(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), "", []byte("canary-passphrase"))
	if err != nil {
		t.Fatal(err)
	}
	keyText := string(pem.EncodeToMemory(key))
	var variables string
	for name, value := range map[string]string{"key": keyText, "passphrase": "canary-passphrase", "password": "canary-password", "token": serverToken, "file": "canary-file"} {
		t.Setenv("TF_VAR_"+name, value)
		variables += block(`variable "`+name+`"`, attrs{"ephemeral": "true"})
	}
	config := func(version string) string {
		return variables + clusterBlock() + controller(attrs{"secret_files_wo": `{ "/etc/secret" = var.file }`, "secret_files_wo_version": version}) +
			block(`provider "liveboot"`, attrs{
				"ssh":             "{ private_key = var.key, passphrase = var.passphrase }",
				"bmc_credentials": `{ default = { username = "admin", password = var.password } }`,
				"boot_server":     `{ url = "https://boot.example.com", token = var.token }`,
			}) + `
			ephemeral "liveboot_kubeconfig" "admin" {
			  cluster    = liveboot_cluster.main.spec
			  depends_on = [liveboot_controller.n1]
			  lifecycle {
			    postcondition {
			      condition     = self.host == "https://k8s.example.com:6443" && endswith(self.client_key, "-admin-key")
			      error_message = "Not the cluster's credential."
			    }
			  }
			}`
	}
	w.configure(config("1"))
	w.apply()
	w.expect("create lab", "provision n1")

	t.Setenv("TF_VAR_password", "canary-rotated")
	t.Setenv("TF_VAR_file", "canary-second-file")
	w.run("plan", "-detailed-exitcode")
	w.configure(config("2"))
	shown := w.apply().lacks("update reboots", "may reboot")
	w.expect("update n1")
	if got := w.site.request("n1").Secrets; len(got) != 1 || got[0].Content != "canary-second-file" {
		t.Errorf("Update got the secrets %v", got)
	}

	places := map[string]string{"output": shown.text, "state": w.read("terraform.tfstate"), "plan": unzip(t, filepath.Join(w.dir, "saved.tfplan"))}
	logPath, err := filepath.Rel(w.dir, log)
	if err != nil {
		t.Fatal(err)
	}
	places["log"] = w.read(logPath)
	if !strings.Contains(places["log"], "recorded provision") {
		t.Error("the site's own lines are not in the log")
	}
	keyLine := strings.Split(keyText, "\n")[3]
	for _, secret := range []string{"canary-", "CANARY", keyLine, base64.StdEncoding.EncodeToString([]byte("canary"))} {
		for place, text := range places {
			if strings.Contains(text, secret) {
				t.Errorf("the %s holds %s", place, secret)
			}
		}
	}
}

func unzip(t *testing.T, name string) string {
	t.Helper()
	archive, err := zip.OpenReader(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = archive.Close() })
	var all []byte
	for _, f := range archive.File {
		content, err := fs.ReadFile(archive, f.Name)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, content...)
	}
	return string(all)
}
