//go:build linux

// Package onnode is the agent's subcommand kubelet. Each command can be cut short and run again.
package onnode

import (
	"context"
	"errors"
	"log"
	"os"
	"strings"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

var errUsage = errors.New(`usage:
  kubelet prepare DEFAULT...  write these of memory, shutdown and certificate for the kubelet's next start
  kubelet expire              drop a serving certificate that is about to expire
  kubelet approve             approve the declared nodes' requests for serving certificates, for an hour`)

// Main takes the arguments that follow "kubelet".
func Main(args []string) error {
	k := kubelet{
		dir:      "/var/lib/kubelet",
		dropIn:   "/run/liveboot-kubelet/defaults.conf",
		flags:    strings.Fields(os.Getenv("KUBELET_KUBEADM_ARGS") + " " + os.Getenv("KUBELET_EXTRA_ARGS")),
		live:     self.IsLive(),
		runsPods: sys.ContainersRun,
	}
	switch {
	case len(args) > 0 && args[0] == "prepare":
		written, err := k.prepare(args[1:])
		if written.ShutdownGracePeriod != "" {
			err = errors.Join(err, allowShutdownDelay())
		}
		return err
	case len(args) == 1 && args[0] == "expire":
		if dropped, err := k.dropExpiring(time.Now()); err != nil || !dropped {
			return err
		}
		return sys.Do("systemctl", "try-restart", "kubelet.service")
	case len(args) == 1 && args[0] == "approve":
		ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
		defer cancel()
		approver{
			kubeconfig: nodeapi.AdminKubeconfig, settings: SettingsPath, serverCertificate: nodeapi.PKI + "apiserver.crt",
			log: log.New(os.Stderr, "", 0),
		}.run(ctx)
		return nil
	}
	return errUsage
}
