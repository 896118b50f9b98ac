//go:build linux

package onnode

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// allowShutdownDelay raises logind's limit of 5 seconds. The kubelet would too, but older ones read the
// limit back before logind has reloaded it, and then give up. A live node would run that risk at each boot.
func allowShutdownDelay() error {
	answer, err := sys.Run("busctl", "--timeout=5", "get-property",
		"org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager", "InhibitDelayMaxUSec")
	if err != nil {
		return fmt.Errorf("logind does not answer, so a shutdown may not wait for the pods: %w", err)
	}
	limit, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(answer), "t "), 10, 64)
	if err != nil || limit >= uint64(shutdownPeriod.Microseconds()) {
		return err
	}
	// The name sorts before that of the kubelet's own file, which a user's longer period goes into.
	settings := fmt.Sprintf("[Login]\nInhibitDelayMaxSec=%s\n", shutdownPeriod)
	if err := sys.WriteFile("/run/systemd/logind.conf.d/90-liveboot.conf", settings, 0o644); err != nil {
		return err
	}
	return sys.Do("systemctl", "kill", "--signal", "HUP", "systemd-logind.service")
}
