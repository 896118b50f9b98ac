//go:build linux

// Package supervisor is the running rack: its network, its mirror, a BMC for
// each machine, and the machines' power.
package supervisor

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/rpc"
	"os"
	"path/filepath"
	"syscall"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/container"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/image"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/vm"
)

// config is what the keeper sends to the supervisor.
type config struct {
	Plan   lab.Plan
	Images image.Set
	PID    int
}

// Run is the first process in the rack's namespaces. It ends by being killed.
func Run(ctx context.Context, in io.Reader, out io.Writer) error {
	if os.Getpid() != 1 {
		return errors.New("only the rack's keeper may start the supervisor")
	}
	var cfg config
	if err := json.NewDecoder(in).Decode(&cfg); err != nil {
		return err
	}
	if err := syscall.Mount("proc", "/proc", "proc", 0, ""); err != nil {
		return err
	}
	logFile, err := os.Create(lab.LogFile)
	if err != nil {
		return err
	}
	rack, err := assemble(ctx, cfg, logFile)
	if err != nil {
		return err
	}

	control := rpc.NewServer()
	if err := control.Register(rack); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", lab.ControlSocket)
	if err != nil {
		return err
	}
	go control.Accept(listener)
	for _, m := range cfg.Plan.Machines {
		if rack.machines[m.Name].bmc, err = startBMC(ctx, m, rack.info.BMCPassword, logFile); err != nil {
			return fmt.Errorf("starting the BMC of %s: %w", m.Name, err)
		}
	}
	fmt.Fprintln(out, lab.ReadyLine)
	<-ctx.Done()
	return nil
}

func assemble(ctx context.Context, cfg config, logFile *os.File) (*Rack, error) {
	log := slog.New(slog.NewTextHandler(logFile, nil))
	signingKey, err := os.ReadFile(cfg.Images.SigningKey)
	if err != nil {
		return nil, err
	}
	rack := &Rack{
		machines: map[string]*chassis{},
		info: lab.Info{
			Plan:        cfg.Plan,
			PID:         cfg.PID,
			Path:        os.Getenv("PATH"),
			BMCPassword: rand.Text()[:16],
			SigningKey:  string(signingKey),
		},
	}
	if cfg.Plan.RealFlatcar {
		rack.info.SigningKey = ""
	}
	if rack.info.SSHPublicKey, rack.info.SSHPrivateKey, err = startAgent(ctx); err != nil {
		return nil, fmt.Errorf("starting the SSH agent: %w", err)
	}
	if err := startNetwork(ctx, cfg.Plan, logFile); err != nil {
		return nil, fmt.Errorf("starting the network: %w", err)
	}
	if err := startMirror(ctx, cfg.Images, cfg.Plan.RealFlatcar, log); err != nil {
		return nil, fmt.Errorf("starting the mirror: %w", err)
	}
	if err := rack.startPrivateRegistry(ctx, log); err != nil {
		return nil, fmt.Errorf("starting the private registry: %w", err)
	}
	if err := os.Symlink(filepath.Join(cfg.Images.Cloud, "tree"), lab.CloudImage); err != nil {
		return nil, err
	}
	for _, m := range cfg.Plan.Machines {
		hardware, err := build(ctx, m, cfg.Plan.RealFlatcar)
		if err != nil {
			return nil, fmt.Errorf("building %s: %w", m.Name, err)
		}
		rack.machines[m.Name] = newChassis(m, hardware, log.With("machine", m.Name))
	}
	if err := rack.startRedfish(ctx, log); err != nil {
		return nil, fmt.Errorf("starting Redfish: %w", err)
	}
	return rack, nil
}

func build(ctx context.Context, m lab.Machine, kvm bool) (hardware, error) {
	for _, d := range m.Disks {
		err := errors.Join(os.MkdirAll(filepath.Dir(d.File()), 0o700), os.WriteFile(d.File(), nil, 0o600), os.Truncate(d.File(), d.Size))
		if err != nil {
			return nil, err
		}
	}
	if m.Firmware != "" {
		return vm.New(m, kvm)
	}
	return container.New(ctx, m)
}
