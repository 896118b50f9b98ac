//go:build linux

// Package demo starts a rack that then stays, with a cluster in it or without,
// for a person to try things on.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/template"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

var (
	//go:embed apply.sh
	apply string
	//go:embed hello.yaml
	hello string
	//go:embed next-steps.txt.tmpl
	nextSteps string
)

// Options name what the demo shows.
type Options struct {
	Provider string
	Example  string
}

// Run starts a rack, and applies the example with a network plugin and a pod.
func Run(ctx context.Context, options Options, out io.Writer) error {
	started := time.Now()
	plan := lab.Plan{Machines: lab.Machines("c1", "w1", "w2")}
	fmt.Fprintln(out, "==> Starting a rack of three machines, all switched off")
	w, err := start(ctx, plan, options.Provider, out, func(w *lab.Workspace) (string, error) {
		return w.Dir, errors.Join(w.UseQuickstart(options.Example, 1), addManifests(w.Dir))
	})
	if err != nil {
		return err
	}
	if err := bringUp(ctx, w, out); err != nil {
		return fmt.Errorf("%w\nThe rack is still up, with its logs in %s; make demo-down removes it", err, lab.Dir)
	}
	return template.Must(template.New("").Parse(nextSteps)).Execute(out, struct {
		Took   time.Duration
		Worker lab.Machine
	}{time.Since(started).Round(time.Second), plan.Machines[1]})
}

func addManifests(dir string) (err error) {
	for name, content := range map[string]string{
		"pod-network.yaml":      lab.PodNetwork,
		"hello.yaml":            hello,
		"manifests.auto.tfvars": "network_plugin = \"pod-network.yaml\"\nworkloads      = [\"hello.yaml\"]\n",
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return err
}

func bringUp(ctx context.Context, w *lab.Workspace, out io.Writer) error {
	for _, step := range []struct{ title, command string }{
		{"", "terraform init >/dev/null"},
		{"terraform apply", apply},
		{"", "terraform output -raw kubeconfig >kubeconfig"},
		{"kubectl get nodes", "kubectl get nodes"},
		{"kubectl get pods", "kubectl get pods -o wide"},
	} {
		if step.title != "" {
			fmt.Fprintln(out, "\n==>", step.title)
		}
		cmd := w.Command(ctx, "bash", "-o", "pipefail", "-c", step.command)
		cmd.Stdout, cmd.Stderr = out, out
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", step.command, err)
		}
	}
	return nil
}
