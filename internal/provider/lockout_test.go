package provider

import (
	"crypto/ed25519"
	"encoding/pem"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func TestAnEditOfTheKeysCannotLockTheProviderOut(t *testing.T) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	file, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		t.Fatal(err)
	}
	public, err := ssh.NewPublicKey(private.Public())
	if err != nil {
		t.Fatal(err)
	}
	w := newWorkspace(t, "terraform")
	w.site.change(func() { w.site.checksKeys = true })
	w.write("id", string(pem.EncodeToMemory(file)))
	w.write("id.pub", string(ssh.MarshalAuthorizedKey(public)))
	authorize := func(round int, keys string) {
		w.configure(block(`provider "liveboot"`, attrs{"ssh": `{ private_key = file("id") }`}), gate(round), clusterBlock(attrs{"ssh_authorized_keys": keys}))
	}
	const refusal, others = "would lock the provider out", `["` + publicKey + `"]`
	authorize(1, `[file("id.pub")]`)
	w.apply()

	authorize(1, others)
	w.fail("plan").has(refusal, ssh.FingerprintSHA256(public))
	authorize(2, later(others))
	w.fail("apply", "-auto-approve").has(refusal)
	if strings.Contains(w.read("terraform.tfstate"), publicKey) {
		t.Error("the refused keys are in state")
	}
	authorize(2, `[file("id.pub"), "`+publicKey+`"]`)
	w.apply().has("1 to change")
}

func TestWhatWouldSilentlyFailIsRefusedUnlessStored(t *testing.T) {
	w := newWorkspace(t, "terraform")
	good := clusterBlock(attrs{"ssh_authorized_keys": `["no-pty ` + publicKey + `"]`}) + worker(2, attrs{"ignition_snippets": "[" + snippet + "]"})
	spoil := strings.NewReplacer("no-pty", "alice:", "/etc/motd", "/etc/containerd/config.toml").Replace
	w.configure(good)
	w.apply()

	w.configure(strings.ReplaceAll(good, "no-pty", "alice:"))
	w.fail("plan").has("Invalid ssh_authorized_keys", "not an option that sshd knows")
	w.configure(strings.ReplaceAll(good, "/etc/motd", "/etc/containerd/config.toml"))
	w.fail("plan").has("Invalid ignition_snippets", "containerd_config")

	w.configure(spoil(good))
	w.write("terraform.tfstate", spoil(w.read("terraform.tfstate")))
	w.run("plan", "-detailed-exitcode").has("not an option that sshd knows", "containerd_config")
	w.run("destroy", "-auto-approve")
}
