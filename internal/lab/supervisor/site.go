//go:build linux

package supervisor

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"text/template"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

var (
	//go:embed network.sh
	networkScript string
	//go:embed dnsmasq.conf.tmpl
	dnsmasqConfig string
	//go:embed lan.conf.tmpl
	bmcConfig string
	//go:embed bmc.emu
	bmcCommands []byte
)

func startNetwork(ctx context.Context, plan lab.Plan, log *os.File) error {
	args := []string{"-c", networkScript, "network.sh", lab.Dir}
	for _, m := range plan.Machines {
		args = append(args, m.BMCAddress())
	}
	if output, err := exec.CommandContext(ctx, "bash", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}

	path := filepath.Join(lab.Dir, "dnsmasq.conf")
	err := render(path, dnsmasqConfig, struct {
		lab.Plan
		Dir string
	}{plan, lab.Dir})
	if err != nil {
		return err
	}
	_, err = startAtSite(ctx, log, "dnsmasq", "--no-daemon", "--conf-file="+path)
	return err
}

func startBMC(ctx context.Context, m lab.Machine, password string, log *os.File) (*os.Process, error) {
	config, commands := filepath.Join(m.Dir(), "lan.conf"), filepath.Join(m.Dir(), "bmc.emu")
	err := render(config, bmcConfig, struct {
		lab.Machine
		Program, Username, Password string
	}{m, "/proc/1/exe", lab.BMCUsername, password})
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(commands, bmcCommands, 0o600); err != nil {
		return nil, err
	}
	return startAtSite(ctx, log, "ipmi_sim", "-n", "-c", config, "-f", commands, "-s", m.Dir())
}

// startAtSite starts a daemon on the site's router. It ends with the rack.
func startAtSite(ctx context.Context, log *os.File, name string, args ...string) (*os.Process, error) {
	if _, err := exec.LookPath(name); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, "ip", append([]string{"netns", "exec", "site", name}, args...)...)
	cmd.Stdout, cmd.Stderr = log, log
	err := cmd.Start()
	return cmd.Process, err
}

func render[T any](path, text string, data T) error {
	var out bytes.Buffer
	if err := template.Must(template.New(path).Parse(text)).Execute(&out, data); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o600)
}
