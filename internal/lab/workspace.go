//go:build linux

package lab

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/image"
)

// PodNetwork is the manifest of the rack's network plugin.
//
//go:embed pod-network.yaml
var PodNetwork string

//go:embed kubeadm-patches.yaml
var kubeadmPatches string

//go:embed cgroup-v1-patches.yaml
var cgroupV1Patches string

// Workspace is an operator's working directory in the rack.
type Workspace struct {
	Rack *Rack
	Dir  string
	// Env is added to the environment of every command.
	Env []string
}

// Site holds the settings that a cluster needs to run in the rack, under the
// names of liveboot_cluster's attributes. An air-gapped site sets the same ones.
type Site struct {
	KubernetesVersion string   `json:"kubernetes_version"`
	OSVersion         string   `json:"os_version"`
	OSSigningKey      string   `json:"os_signing_key,omitempty"`
	SSHAuthorizedKeys []string `json:"ssh_authorized_keys"`
	KubeadmPatches    []string `json:"kubeadm_patches"`
	Mirrors           Mirrors  `json:"mirrors"`
}

// Mirrors are the addresses of the rack's mirror.
type Mirrors struct {
	OS         string            `json:"os"`
	Extensions string            `json:"extensions"`
	Packages   string            `json:"packages,omitempty"`
	Registries map[string]string `json:"registries"`
}

// Site returns the rack's settings.
func (r *Rack) Site() Site {
	const mirror = "http://" + OperatorAddress
	patches := kubeadmPatches
	if _, err := os.Stat("/sys/fs/cgroup/cgroup.controllers"); err != nil {
		patches += cgroupV1Patches
	}
	return Site{
		KubernetesVersion: image.KubernetesVersion,
		OSVersion:         image.OSVersion,
		OSSigningKey:      r.SigningKey,
		SSHAuthorizedKeys: []string{r.SSHPublicKey},
		KubeadmPatches:    []string{patches},
		Mirrors: Mirrors{
			OS:         mirror + "/flatcar",
			Extensions: mirror + "/extensions",
			Registries: map[string]string{"registry.k8s.io": mirror},
		},
	}
}

// Workspace makes a directory in which Terraform and OpenTofu find the
// provider at the given path, and the BMCs' login.
func (r *Rack) Workspace(name, provider string) (*Workspace, error) {
	w := &Workspace{Rack: r, Dir: filepath.Join(Dir, name)}
	w.Env = []string{
		"CHECKPOINT_DISABLE=1",
		"KUBECONFIG=" + filepath.Join(w.Dir, "kubeconfig"),
		"LIVEBOOT_BMC_USERNAME=" + BMCUsername,
		"LIVEBOOT_BMC_PASSWORD=" + r.BMCPassword,
		"IPMI_PASSWORD=" + r.BMCPassword,
	}
	return w, w.UseProvider(provider)
}

// PluginDir is where Terraform and OpenTofu look for the workspace's provider.
func (w *Workspace) PluginDir() string { return filepath.Join(w.Dir, "terraform.d/plugins") }

// UseProvider offers the provider at the given path, in place of any other.
func (w *Workspace) UseProvider(provider string) error {
	if err := os.RemoveAll(w.PluginDir()); err != nil {
		return err
	}
	for _, registry := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		dir := filepath.Join(w.PluginDir(), registry, "liveboot/liveboot/0.2.0", "linux_"+runtime.GOARCH)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if err := os.Symlink(provider, filepath.Join(dir, "terraform-provider-liveboot_v0.2.0")); err != nil {
			return err
		}
	}
	return nil
}

// Command prepares a program to run in the workspace.
func (w *Workspace) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := w.Rack.Command(ctx, w.Dir, name, args...)
	cmd.Env = append(cmd.Env, w.Env...)
	return cmd
}

// WriteVariables sets the configuration's input variables.
func WriteVariables[T any](w *Workspace, variables T) error {
	encoded, err := json.MarshalIndent(variables, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(w.Dir, "terraform.tfvars.json"), encoded, 0o600)
}

// ServerDir is the directory of the workspace's standing boot server.
func (w *Workspace) ServerDir() string { return w.Dir + "-server" }

// Serve starts a standing boot server, which runs until ctx ends or the rack
// does, and points the provider to it.
func (w *Workspace) Serve(ctx context.Context, provider string) error {
	log, err := os.OpenFile(w.ServerDir()+".log", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	server := w.Command(ctx, provider, "serve", "--directory", w.ServerDir())
	server.Stdout, server.Stderr = log, log
	if err := server.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Wait() }()

	const api = "https://" + OperatorAddress + ":8443"
	overdue := time.After(time.Minute)
	for w.Command(ctx, "curl", "--silent", "--fail", "--insecure", api+"/healthz").Run() != nil {
		select {
		case err := <-ended:
			output, _ := os.ReadFile(log.Name())
			return errors.Join(fmt.Errorf("the boot server stopped: %s", output), err)
		case <-overdue:
			return errors.New("the boot server does not answer at " + api)
		case <-time.After(100 * time.Millisecond):
		}
	}
	token, err := os.ReadFile(filepath.Join(w.ServerDir(), "token"))
	w.Env = append(w.Env, "LIVEBOOT_SERVER_URL="+api, "LIVEBOOT_SERVER_TOKEN="+strings.TrimSpace(string(token)))
	return err
}
