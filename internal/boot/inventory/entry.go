package inventory

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/flatcar"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

const (
	// MaxIgnitionBytes bounds an entry's Ignition config.
	MaxIgnitionBytes = 16 << 20
	// MaxKernelArgsBytes leaves room, in the 2048 bytes that Linux reads, for
	// what the boot server and iPXE add.
	MaxKernelArgsBytes = 1800
)

// Entry says what one machine boots. Anyone on the network can read it.
type Entry struct {
	MAC spec.MAC `json:"mac"`
	// OtherMACs are further ports from which the machine may boot.
	OtherMACs []spec.MAC `json:"other_macs,omitempty"`
	ClusterID string     `json:"cluster_id"`
	Name      string     `json:"name"`
	// Generation sorts later for each new resource that takes the machine.
	Generation string `json:"generation"`
	// BootDigest identifies the settings that the entry was made from.
	BootDigest string          `json:"boot_digest"`
	Release    flatcar.Release `json:"release"`
	KernelArgs []string        `json:"kernel_args"`
	Ignition   []byte          `json:"ignition"`
	// IgnitionInInitrd has iPXE load the config, so that Linux needs no
	// network until Ignition has set one up.
	IgnitionInInitrd bool `json:"ignition_in_initrd,omitempty"`
}

var (
	normalMAC = regexp.MustCompile(`^[0-9a-f]{2}(:[0-9a-f]{2}){5}$`)
	plainWord = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+_-]{0,63}$`)
)

// Validate refuses an entry that could not boot, or whose text iPXE would take
// for syntax. iPXE has no quoting, so such text cannot be escaped.
func (e Entry) Validate() error {
	var problems []error
	for _, mac := range e.macs() {
		problems = append(problems, checkMAC(mac))
	}
	if e.ClusterID == "" || e.Name == "" {
		problems = append(problems, errors.New("it needs a cluster id and a name"))
	}
	if !plainWord.MatchString(e.Release.Version) {
		problems = append(problems, fmt.Errorf("%q is not an OS version", e.Release.Version))
	}
	for _, arg := range e.KernelArgs {
		if fault := kernelArgFault(arg); fault != "" {
			problems = append(problems, fmt.Errorf("the kernel argument %q %s", arg, fault))
		}
	}
	if n := len(strings.Join(e.KernelArgs, " ")); n > MaxKernelArgsBytes {
		problems = append(problems, fmt.Errorf("the kernel arguments take %d bytes, and the limit is %d", n, MaxKernelArgsBytes))
	}
	if n := len(e.Ignition); n > MaxIgnitionBytes {
		problems = append(problems, fmt.Errorf("the Ignition config takes %d bytes, and the limit is %d", n, MaxIgnitionBytes))
	} else if !json.Valid(e.Ignition) {
		problems = append(problems, errors.New("the Ignition config is not JSON"))
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("the boot entry of %q is refused: %w", e.Name, err)
	}
	return nil
}

func kernelArgFault(arg string) string {
	key, _, _ := strings.Cut(arg, "=")
	switch {
	case arg == "":
		return "is empty"
	case strings.ContainsFunc(arg, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "holds a space, or a character that is not printable ASCII"
	case strings.Contains(arg, "${"), strings.HasPrefix(arg, "#"), strings.HasSuffix(arg, `\`),
		arg == "||", arg == "&&", arg == ";":
		return "would be syntax in an iPXE script"
	case slices.Contains([]string{"initrd", "ignition.config.url", "flatcar.config.url", "coreos.config.url"}, key):
		return "is the boot server's to set"
	}
	return ""
}

func checkMAC(mac spec.MAC) error {
	if !normalMAC.MatchString(string(mac)) {
		return fmt.Errorf("%q is not a MAC address in lower case with colons", mac)
	}
	return nil
}

func (e Entry) macs() []spec.MAC { return append([]spec.MAC{e.MAC}, e.OtherMACs...) }
